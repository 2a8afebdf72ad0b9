//! A directive or routine in the terms of `offload-plugin.h`.

use super::context::Context;
use super::types::{EventPair, Reason};
use frontend::plugin::host::{self, ConstructKind, Language, OpenConstruct};
use gcc_abi::source;
use std::sync::atomic::Ordering;

/// Whether any plugin hears OpenACC.
#[inline]
pub(crate) fn has_plugins() -> bool {
    host::is_heard(Language::OpenAcc)
}

/// A construct that plugins have been told of.
pub(super) struct Announced {
    construct: OpenConstruct,
    /// The id of the one around it; a `wait` clause is inside its directive.
    outer: u64,
}

impl Context {
    /// `None` if no plugin hears the device.
    #[inline(never)]
    pub(super) fn plugin_call(&self) -> Option<host::Call> {
        let mut call = host::Call::new(&self.device.plugins, || host::location_of_call(self.site.return_address))?;
        if self.queue_index.is_some() {
            (call.mode, call.async_value) = (self.queued_mode, self.async_value.0);
        }
        call.construct_id = self.construct_id.load(Ordering::Relaxed);
        call.kernel = self.kernel.and_then(|address| source::position(address).symbol).into();
        Some(call)
    }

    /// Plugins get no constructs for the steps of a compute construct, which acc_prof reports as implicit ones.
    #[inline(never)]
    pub(super) fn announce(&self, pair: EventPair, reason: Reason) -> Option<Announced> {
        let (kind, name) = match (pair, reason) {
            (EventPair::ComputeConstruct, Reason::Explicit) => (ConstructKind::Compute, "compute"),
            (EventPair::ComputeConstruct, Reason::Implicit) => (ConstructKind::Replay, "graph replay"),
            (EventPair::EnterData, Reason::Explicit) => (ConstructKind::EnterData, self.construct.entry_name()),
            (EventPair::ExitData, Reason::Explicit) => (ConstructKind::ExitData, self.construct.exit_name()),
            (EventPair::Update, Reason::Explicit) => (ConstructKind::Update, "update"),
            (EventPair::Wait, Reason::Explicit) => (ConstructKind::Wait, "wait"),
            _ => return None,
        };
        let mut call = self.plugin_call()?;
        let construct = call.begin_construct(kind, name);
        Some(Announced { construct, outer: self.construct_id.swap(call.construct_id, Ordering::Relaxed) })
    }

    #[inline(never)]
    pub(super) fn announce_end(&self, Announced { construct, outer }: Announced) {
        self.construct_id.store(outer, Ordering::Relaxed);
        construct.end();
    }
}

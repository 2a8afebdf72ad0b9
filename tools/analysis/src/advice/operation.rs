//! An operation that is to be analysed, with what later events say about it.

use super::waste::{Cost, Source};
use offload_trace::{Activity, Event, Flags, NameId};

/// The outermost call that a thread is in.
#[derive(Clone, Copy)]
pub(super) struct Construct {
    pub(super) serial: u64,
    pub(super) is_replay: bool,
    /// Whether its thread goes on before its work is done.
    pub(super) is_deferred: bool,
    pub(super) has_operations: bool,
}

pub(super) struct Operation {
    pub(super) event: Event,
    pub(super) root: Activity,
    pub(super) construct: Construct,
    pub(super) thread: u32,
    /// The serial number of its call.
    pub(super) serial: u64,
    /// How many hidden stretches came before it.
    pub(super) pauses: u64,
    pub(super) time_ns: Option<u64>,
    /// False if it was unfinished, or is not known to have run.
    pub(super) is_done: bool,
    pub(super) hash: Option<u64>,
    /// The hash of the bytes that it overwrote or released.
    pub(super) replaced: Option<u64>,
}

impl Operation {
    pub(super) fn is_complete(&self) -> bool {
        self.time_ns.is_some() && (self.hash.is_some() || !self.event.flags.contains(Flags::HASHED))
    }

    pub(super) fn source(&self) -> Source {
        let Event { language, site, name, bytes, .. } = self.event;
        Source { language, root: self.root, site, name, size: if name == NameId::NONE { bytes } else { 0 } }
    }

    pub(super) fn cost(&self) -> Cost {
        let (bytes, time_ns) = (self.event.bytes, self.time_ns.unwrap_or(0));
        Cost { source: self.source(), serial: self.serial, bytes, time_ns, is_deferred: self.construct.is_deferred }
    }
}

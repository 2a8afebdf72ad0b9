//! An operation that is to be analysed, with what later events say about it.

use super::waste::{Cost, Source};
use offload_trace::{Activity, Event, Flags, NameId};

pub(super) struct Operation {
    pub(super) event: Event,
    pub(super) root: Activity,
    /// The serial number of its call.
    pub(super) serial: u64,
    pub(super) time_ns: Option<u64>,
    pub(super) hash: Option<u64>,
}

impl Operation {
    pub(super) fn is_complete(&self) -> bool {
        self.time_ns.is_some() && (self.hash.is_some() || !self.event.flags.contains(Flags::HASHED))
    }

    pub(super) fn cost(&self) -> Cost {
        let Event { language, site, name, bytes, .. } = self.event;
        let size = if name == NameId::NONE { bytes } else { 0 };
        let source = Source { language, root: self.root, site, name, size };
        Cost { source, bytes, time_ns: self.time_ns.unwrap_or(0) }
    }
}

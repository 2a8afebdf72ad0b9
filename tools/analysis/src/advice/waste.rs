//! The ways in which an operation can be wasted, and their sums.

use offload_trace::{Activity, Language, NameId, SiteId};
use rustc_hash::FxHashMap;

/// Beyond this many sums, unnamed data is no longer told apart by its size.
const MAX_SUMS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Waste {
    /// It has the same bytes as the upload before it.
    DuplicateUpload,
    /// It has the same bytes as the download before it.
    DuplicateDownload,
    /// It gives the device the bytes that came from there.
    ReturningUpload,
    /// It gives the host the bytes that came from there.
    ReturningDownload,
    /// The same data had memory before, and gave it back.
    RepeatedAllocation,
    /// No kernel ran while it lasted.
    UnusedAllocation,
    /// Other bytes took its place before any kernel ran.
    OverwrittenUpload,
    /// No kernel ran between it and the end of its memory.
    AbandonedUpload,
}

/// The construct and variable that an operation is counted under.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Source {
    pub(crate) language: Language,
    /// The construct, or for a routine the operation itself.
    pub(crate) root: Activity,
    pub(crate) site: SiteId,
    pub(crate) name: NameId,
    /// The size of data that has no name.
    pub(crate) size: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub(super) source: Source,
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
}

pub(crate) struct Sum {
    pub(crate) calls: u64,
    pub(crate) bytes: u64,
    pub(crate) time_ns: u64,
    /// The place of the operation that made the first of them needless, if one did.
    pub(crate) other: SiteId,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) sums: FxHashMap<(Waste, Source), Sum>,
    /// Whether some history was dropped to save memory.
    pub(crate) is_incomplete: bool,
}

impl Findings {
    pub(super) fn add(&mut self, waste: Waste, cost: Cost, other: SiteId) {
        let Cost { mut source, bytes, time_ns } = cost;
        if self.sums.len() >= MAX_SUMS {
            source.size = 0;
        }
        let sum = self.sums.entry((waste, source)).or_insert(Sum { calls: 0, bytes: 0, time_ns: 0, other });
        sum.calls += 1;
        (sum.bytes, sum.time_ns) = (sum.bytes.saturating_add(bytes), sum.time_ns.saturating_add(time_ns));
    }
}

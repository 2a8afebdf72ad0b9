//! The ways in which an operation can be wasted, and their sums.

use super::data::Datum;
use crate::report::Serials;
use offload_trace::{Activity, Language, NameId, SiteId};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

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

impl Source {
    /// Whether it comes from a data clause, which acts only if the data is absent or its last reference ends.
    pub(crate) fn is_clause(self) -> bool {
        matches!(self.root, Activity::Compute | Activity::EnterData | Activity::ExitData)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub(super) source: Source,
    pub(super) serial: u64,
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
    pub(super) is_deferred: bool,
}

/// How it is known that nothing wrote a transfer's destination since it last had the same bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    Seen,
    Assumed,
}

/// Why a transfer is waste.
#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub(super) evidence: Evidence,
    /// It fills new memory, so it can go only if the old memory is kept.
    pub(super) is_refill: bool,
}

#[derive(Default)]
pub(crate) struct Sum {
    pub(crate) calls: u64,
    pub(crate) bytes: u64,
    pub(crate) time_ns: u64,
    /// The size of the largest.
    pub(crate) largest: u64,
    /// How many are uploads that fill new memory.
    pub(crate) refills: u64,
    /// How many are needed after all if something wrote their destination.
    pub(crate) assumed: u64,
    /// The place of the operation that made the first of them needless, if one did.
    pub(crate) other: SiteId,
    /// Empty unless they are wanted.
    pub(crate) serials: Serials,
    pub(super) is_deferred: bool,
}

/// What a process may have done that its findings do not show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    Hidden,
    CutShort,
    Graphs,
    /// It was not recorded for advice, or lacks events.
    Unanalysed,
}

/// How many transfers could not be compared with the one before, by the reason.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Unjudged {
    pub(crate) without_hash: u64,
    /// The first of its range since a pause.
    pub(crate) after_pause: u64,
    pub(crate) unfinished: u64,
    pub(crate) replayed: u64,
}

impl std::ops::AddAssign for Unjudged {
    fn add_assign(&mut self, other: Self) {
        self.without_hash += other.without_hash;
        self.after_pause += other.after_pause;
        self.unfinished += other.unfinished;
        self.replayed += other.replayed;
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) sums: FxHashMap<(Waste, Source), Sum>,
    /// The number and bytes of all transfers and allocations, wasted or not.
    pub(crate) totals: FxHashMap<(Activity, Source), (u64, u64)>,
    /// How often each construct or routine was called.
    pub(crate) calls: FxHashMap<(Activity, SiteId), u64>,
    /// The compute constructs that were seen to run on the host.
    pub(crate) on_host: FxHashSet<SiteId>,
    pub(crate) unjudged: Unjudged,
    pub(crate) kernels: u64,
    pub(crate) data: Vec<Datum>,
    pub(crate) gaps: Vec<Gap>,
    /// Whether some history was dropped to save memory.
    pub(crate) is_incomplete: bool,
    pub(super) wants_serials: bool,
}

impl Findings {
    pub(super) fn count(&mut self, activity: Activity, Cost { mut source, bytes, .. }: Cost) {
        if self.totals.len() >= MAX_SUMS {
            source.size = 0;
        }
        let total = self.totals.entry((activity, source)).or_default();
        *total = (total.0 + 1, total.1.saturating_add(bytes));
    }

    /// It has turned out to be the runtime's own doing, and not that of a list item.
    pub(super) fn uncount(&mut self, activity: Activity, Cost { source, bytes, .. }: Cost) {
        if let Some(total) = self.totals.get_mut(&(activity, source)) {
            *total = (total.0.saturating_sub(1), total.1.saturating_sub(bytes));
        }
    }

    pub(super) fn add(&mut self, waste: Waste, cost: Cost, other: SiteId) -> &mut Sum {
        let Cost { mut source, serial, bytes, time_ns, is_deferred } = cost;
        if self.totals.len() >= MAX_SUMS {
            source.size = 0;
        }
        let sum = self.sums.entry((waste, source)).or_insert_with(|| Sum { other, ..Sum::default() });
        sum.calls += 1;
        (sum.bytes, sum.time_ns) = (sum.bytes.saturating_add(bytes), sum.time_ns.saturating_add(time_ns));
        (sum.largest, sum.is_deferred) = (sum.largest.max(bytes), sum.is_deferred || is_deferred);
        if self.wants_serials {
            sum.serials.push(serial);
        }
        sum
    }

    pub(super) fn add_repeat(&mut self, waste: Waste, cost: Cost, other: SiteId, repeat: Repeat) {
        let sum = self.add(waste, cost, other);
        sum.refills += u64::from(repeat.is_refill);
        sum.assumed += u64::from(repeat.evidence == Evidence::Assumed);
    }
}

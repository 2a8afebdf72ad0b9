//! The times in which a device has nothing to do, by the constructs on either side.

use super::busy::{Busy, Stretch};
use crate::replay::{Call, Hidden};
use offload_trace::{Activity, Interval, Language, SiteId};
use rustc_hash::FxHashMap;

/// Beyond this many pairs of sides, further ones are counted together.
const MAX_PAIRS: usize = 1 << 16;

/// What is next to a gap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Side {
    /// The device's first or last event.
    Limit,
    Hidden(Hidden),
    Work(Language, Activity, SiteId),
    /// Work that was issued in a hidden stretch.
    OtherWork,
    /// Only after a gap: more work of the same call of the construct before it.
    SameCall,
    Other,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    pub(super) count: u64,
    pub(super) time_ns: u64,
    pub(super) longest: Interval,
}

/// A side, with the serial of its outermost call.
type Tag = (Side, u64);

pub(super) struct Gaps {
    covered: Busy<Tag>,
    /// The end of what is settled.
    last: (u64, Tag),
    sums: FxHashMap<(Side, Side), Gap>,
}

impl Gaps {
    /// For a device whose time starts at `start`, after `side`.
    pub(super) fn new(start: u64, side: Side) -> Self {
        Self { covered: Busy::default(), last: (start, (side, 0)), sums: FxHashMap::default() }
    }

    /// Calls end, and so are counted, after the work inside them.
    #[inline]
    pub(super) fn start_by(&mut self, start: u64) {
        if self.last.1.0 == Side::Limit {
            self.last.0 = self.last.0.min(start);
        }
    }

    #[inline]
    pub(super) fn work(&mut self, call: &Call, time: Interval) {
        self.covered.add(time, (Side::Work(call.event.language, call.root.0, call.root.1), call.root_serial));
    }

    pub(super) fn other_work(&mut self, time: Interval) {
        self.covered.add(time, (Side::OtherWork, 0));
    }

    pub(super) fn hide(&mut self, why: Hidden, time: Interval) {
        self.covered.add(time, (Side::Hidden(why), 0));
    }

    pub(super) fn settle(&mut self, time: u64) {
        self.covered.settle(time, |stretch| count(&mut self.sums, &mut self.last, stretch));
    }

    pub(super) fn finish(mut self, end: u64) -> FxHashMap<(Side, Side), Gap> {
        self.settle(u64::MAX);
        let limit = (Side::Limit, 0);
        count(
            &mut self.sums,
            &mut self.last,
            Stretch { time: Interval { start: end, end }, first: limit, last: limit },
        );
        self.sums
    }
}

/// Counts the gap between `last` and `next`, which then takes its place.
#[inline]
fn count(sums: &mut FxHashMap<(Side, Side), Gap>, last: &mut (u64, Tag), next: Stretch<Tag>) {
    let (start, before) = std::mem::replace(last, (next.time.end.max(last.0), next.last));
    let time = Interval { start, end: next.time.start };
    if time.duration() == 0 {
        return;
    }
    let is_same_call = before == next.first && matches!(before.0, Side::Work(..));
    let mut sides = (before.0, if is_same_call { Side::SameCall } else { next.first.0 });
    if sums.len() >= MAX_PAIRS && !sums.contains_key(&sides) {
        sides = (Side::Other, Side::Other);
    }
    let gap = sums.entry(sides).or_default();
    (gap.count, gap.time_ns) = (gap.count + 1, gap.time_ns.saturating_add(time.duration()));
    if time.duration() > gap.longest.duration() {
        gap.longest = time;
    }
}

//! How long a device had any work at all, when its queues' work overlaps and is reported out of order.

use offload_trace::Interval;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Busy {
    /// Sorted, and apart from each other.
    recent: VecDeque<Interval>,
    settled: u64,
}

impl Busy {
    #[inline]
    pub(super) fn add(&mut self, mut time: Interval) {
        if time.duration() == 0 {
            return;
        }
        if self.recent.back().is_none_or(|last| last.end < time.start) {
            return self.recent.push_back(time);
        }
        let first = self.recent.partition_point(|known| known.end < time.start);
        let after = self.recent.partition_point(|known| known.start <= time.end);
        for touched in self.recent.drain(first..after) {
            time = Interval { start: time.start.min(touched.start), end: time.end.max(touched.end) };
        }
        self.recent.insert(first, time);
    }

    /// Sums up what ends before `time`, which nothing can overlap any more.
    pub(super) fn settle(&mut self, time: u64) {
        while let Some(old) = self.recent.pop_front_if(|old| old.end < time) {
            self.settled = self.settled.saturating_add(old.duration());
        }
    }

    pub(super) fn total(mut self) -> u64 {
        self.settle(u64::MAX);
        self.settled
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn it_counts_each_moment_once(spans in proptest::collection::vec((0..200u64, 0..30u64), 0..20)) {
        let mut busy = Busy::default();
        for (index, &(start, len)) in spans.iter().enumerate() {
            busy.settle(spans[index..].iter().map(|span| span.0).min().unwrap());
            busy.add(Interval { start, end: start + len });
        }
        let covered = (0..230).filter(|moment| spans.iter().any(|&(start, len)| (start..start + len).contains(moment)));
        assert_eq!(busy.total(), covered.count() as u64);
    }
}

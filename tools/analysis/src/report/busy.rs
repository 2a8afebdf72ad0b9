//! How long anything at all went on, when intervals overlap and are reported out of order.

use offload_trace::Interval;
use std::collections::VecDeque;

/// Intervals that touch, with the tags of the one that starts first and the one that ends last.
#[derive(Clone, Copy)]
pub(super) struct Stretch<T> {
    pub(super) time: Interval,
    pub(super) first: T,
    pub(super) last: T,
}

pub(super) struct Busy<T = ()> {
    /// Sorted, and apart from each other.
    recent: VecDeque<Stretch<T>>,
    settled: u64,
}

impl<T> Default for Busy<T> {
    fn default() -> Self {
        Self { recent: VecDeque::new(), settled: 0 }
    }
}

impl<T: Copy> Busy<T> {
    #[inline]
    pub(super) fn add(&mut self, time: Interval, tag: T) {
        if time.duration() == 0 {
            return;
        }
        let stretch = Stretch { time, first: tag, last: tag };
        match self.recent.back() {
            Some(last) if last.time.end >= time.start => self.merge(stretch),
            _ => self.recent.push_back(stretch),
        }
    }

    fn merge(&mut self, mut new: Stretch<T>) {
        // What it touches is nearly always at the end.
        let near = self.recent.iter().rev().take(8).position(|known| known.time.end < new.time.start);
        let search = || self.recent.partition_point(|known| known.time.end < new.time.start);
        let first = near.map_or_else(search, |behind| self.recent.len() - behind);
        let touched = self.recent.range(first..).take_while(|known| known.time.start <= new.time.end).count();
        for known in self.recent.drain(first..first + touched) {
            if known.time.start < new.time.start {
                (new.time.start, new.first) = (known.time.start, known.first);
            }
            if known.time.end > new.time.end {
                (new.time.end, new.last) = (known.time.end, known.last);
            }
        }
        self.recent.insert(first, new);
    }

    /// Sums up what ends before `time`, which nothing can overlap any more, and shows each stretch to `visit` in order.
    #[inline]
    pub(super) fn settle(&mut self, time: u64, mut visit: impl FnMut(Stretch<T>)) {
        while let Some(old) = self.recent.pop_front_if(|old| old.time.end < time) {
            self.settled = self.settled.saturating_add(old.time.duration());
            visit(old);
        }
    }

    pub(super) fn total(mut self) -> u64 {
        self.settle(u64::MAX, drop);
        self.settled
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn it_counts_each_moment_once(spans in proptest::collection::vec((0..400u64, 0..30u64), 0..40)) {
        let mut busy = Busy::default();
        for (index, &(start, len)) in spans.iter().enumerate() {
            busy.settle(spans[index..].iter().map(|span| span.0).min().unwrap(), |Stretch { time, first, last }| {
                let (first, last): (Interval, Interval) = (first, last);
                assert_eq!(time, Interval { start: first.start, end: last.end });
            });
            let time = Interval { start, end: start + len };
            busy.add(time, time);
        }
        let covered = (0..430).filter(|moment| spans.iter().any(|&(start, len)| (start..start + len).contains(moment)));
        assert_eq!(busy.total(), covered.count() as u64);
    }
}

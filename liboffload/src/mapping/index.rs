//! Finds disjoint, non-empty ranges by address.

use crate::HostRange;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A construct's own ranges come and go, and are quicker to scan for than to sort in. So the newest are kept apart.
const MAX_RECENT: usize = 16;

#[derive(Default)]
pub(super) struct RangeIndex<T> {
    recent: Vec<(HostRange, T)>,
    /// The others. Most items start where their range does, and need no search.
    by_start: FxHashMap<usize, T>,
    /// The same ones, each with its end.
    ordered: BTreeMap<usize, (usize, T)>,
}

impl<T: Copy> RangeIndex<T> {
    /// One of the ranges that `range` overlaps. An empty range stands for the byte at its address.
    #[inline]
    pub(super) fn find(&self, range: HostRange) -> Option<T> {
        match self.overlapping_recent(range).next() {
            None if !self.ordered.is_empty() => self.find_older(range),
            found => found,
        }
    }

    fn find_older(&self, range: HostRange) -> Option<T> {
        self.by_start.get(&range.start).copied().or_else(|| self.overlapping_older(range).next())
    }

    pub(super) fn overlapping(&self, range: HostRange) -> impl Iterator<Item = T> {
        self.overlapping_recent(range).chain(self.overlapping_older(range))
    }

    #[inline]
    fn overlapping_recent(&self, range: HostRange) -> impl Iterator<Item = T> {
        let last = last_byte(range);
        self.recent
            .iter()
            .filter(move |(own, _)| (own.start <= last) & (range.start < own.end))
            .map(|&(_, value)| value)
    }

    fn overlapping_older(&self, range: HostRange) -> impl Iterator<Item = T> {
        let earlier = self.ordered.range(..=last_byte(range)).rev();
        earlier.take_while(move |(_, (end, _))| *end > range.start).map(|(_, &(_, value))| value)
    }

    /// The first range that starts at or after `address`.
    pub(super) fn next_from(&self, address: usize) -> Option<T> {
        let recent =
            self.recent.iter().map(|&(range, value)| (range.start, value)).filter(|&(start, _)| start >= address);
        let older = self.ordered.range(address..).next().map(|(&start, &(_, value))| (start, value));
        recent.chain(older).min_by_key(|&(start, _)| start).map(|(_, value)| value)
    }

    /// In order of address.
    pub(super) fn all(&self) -> Vec<T> {
        let older = self.ordered.iter().map(|(&start, &(_, value))| (start, value));
        let mut all: Vec<_> = older.chain(self.recent.iter().map(|&(range, value)| (range.start, value))).collect();
        all.sort_by_key(|&(start, _)| start);
        all.into_iter().map(|(_, value)| value).collect()
    }

    #[inline]
    pub(super) fn insert(&mut self, range: HostRange, value: T) {
        if self.recent.len() == MAX_RECENT {
            self.settle();
        }
        self.recent.push((range, value));
    }

    fn settle(&mut self) {
        for (range, value) in self.recent.drain(..) {
            self.by_start.insert(range.start, value);
            self.ordered.insert(range.start, (range.end, value));
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, start: usize) {
        if let Some(position) = self.recent.iter().rposition(|(range, _)| range.start == start) {
            self.recent.swap_remove(position);
        } else {
            self.by_start.remove(&start);
            self.ordered.remove(&start);
        }
    }
}

#[inline]
fn last_byte(range: HostRange) -> usize {
    range.start + range.len().saturating_sub(1)
}

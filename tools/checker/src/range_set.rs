//! A set of offsets, kept as runs.

use std::collections::BTreeMap;
use std::ops::Range;

/// The end of each run by its start. Runs neither overlap nor touch.
#[derive(Clone, Default)]
pub(crate) struct RangeSet(BTreeMap<usize, usize>);

impl RangeSet {
    pub(crate) fn insert(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        self.remove(range.clone());
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        let start = before.map_or(range.start, |(&start, _)| start);
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        self.0.insert(start, end);
    }

    pub(crate) fn remove(&mut self, range: Range<usize>) {
        while let Some((&start, &end)) = self.0.range(..range.end).next_back()
            && end > range.start
            && !range.is_empty()
        {
            self.0.remove(&start);
            self.0.extend([(start, range.start), (range.end, end)].into_iter().filter(|(start, end)| start < end));
        }
    }

    /// The parts of `range` that are in the set, in order.
    pub(crate) fn within(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let runs = self.0.range(..start).next_back().into_iter().chain(self.0.range(start..end.max(start)));
        runs.map(move |(&first, &last)| first.max(start)..last.min(end)).filter(|part| !part.is_empty())
    }

    /// The length of the longest run that has `offset` or touches it.
    pub(crate) fn longest_beside(&self, offset: usize) -> usize {
        let near = self.0.range(..=offset + 1).rev().take_while(|&(_, &end)| end >= offset);
        near.map(|(start, end)| end - start).max().unwrap_or(0)
    }

    /// The parts of `range` that are not in the set, in order.
    pub(crate) fn gaps(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut start = range.start;
        let runs = self.within(range.clone()).chain(std::iter::once(range.end..range.end));
        runs.map(move |run| std::mem::replace(&mut start, run.end)..run.start).filter(|gap| !gap.is_empty())
    }

    pub(crate) fn covers(&self, range: Range<usize>) -> bool {
        self.within(range.clone()).next() == Some(range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_set_of_bits() {
        let (mut range_set, mut bits, mut random) = (RangeSet::default(), [false; 40], 1u64);
        let mut below = |limit: usize| {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (random >> 33) as usize % limit
        };
        for _ in 0..5000 {
            let (start, is_in) = (below(32), below(2) == 1);
            let range = start..start + below(9);
            bits[range.clone()].fill(is_in);
            if is_in {
                range_set.insert(range)
            } else {
                range_set.remove(range)
            }
            let start = below(32);
            let probe = start..start + 1 + below(8);
            assert!(range_set.within(probe.clone()).flatten().eq(probe.clone().filter(|&offset| bits[offset])));
            assert!(range_set.gaps(probe.clone()).flatten().eq(probe.clone().filter(|&offset| !bits[offset])));
            assert_eq!(range_set.covers(probe.clone()), !bits[probe].contains(&false));
        }
    }
}

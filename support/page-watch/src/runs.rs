//! A value for each of some ranges of addresses, in memory of a fixed size.

use arrayvec::ArrayVec;
use std::ops::Range;

/// Each watched run can split a mapping in three, and Linux lets a process have 65,530 of them.
const CAPACITY: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Run<T> {
    start: usize,
    end: usize,
    value: T,
}

/// Sorted. Runs do not overlap, and those that touch have different values.
pub(crate) struct Runs<T>(ArrayVec<Run<T>, CAPACITY>);

/// There is no room for another run, and nothing has changed.
#[derive(Debug)]
pub(crate) struct Full;

impl<T: Copy + PartialEq> Runs<T> {
    pub(crate) const fn new() -> Self {
        Self(ArrayVec::new_const())
    }

    pub(crate) fn is_half_full(&self) -> bool {
        self.0.len() >= CAPACITY / 2
    }

    /// The parts of runs that lie in `range`, in order.
    pub(crate) fn within(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, T)> {
        let from_first = self.0[self.0.partition_point(|run| run.end <= range.start)..].iter();
        let parts = from_first.map(move |run| (run.start.max(range.start)..run.end.min(range.end), run.value));
        parts.take_while(|(part, _)| !part.is_empty())
    }

    /// Gives `range` one value, or none.
    pub(crate) fn set(&mut self, range: Range<usize>, value: Option<T>) -> Result<(), Full> {
        if range.is_empty() {
            return Ok(());
        }
        let touched =
            self.0.partition_point(|run| run.end < range.start)..self.0.partition_point(|run| run.start <= range.end);
        let old = &self.0[touched.clone()];
        let before = old.first().map(|&run| Run { end: run.end.min(range.start), ..run });
        let after = old.last().map(|&run| Run { start: run.start.max(range.end), ..run });
        let middle = value.map(|value| Run { start: range.start, end: range.end, value });
        let mut new = ArrayVec::<Run<T>, 3>::new();
        for run in [before, middle, after].into_iter().flatten().filter(|run| run.start < run.end) {
            match new.last_mut() {
                Some(last) if (last.end, last.value) == (run.start, run.value) => last.end = run.end,
                _ => new.push(run),
            }
        }
        if self.0.len() - touched.len() + new.len() > CAPACITY {
            return Err(Full);
        }
        let kept = new.len().min(touched.len());
        self.0[touched.start..][..kept].copy_from_slice(&new[..kept]);
        self.0.drain(touched.start + kept..touched.end);
        for (index, &run) in (touched.start + kept..).zip(&new[kept..]) {
            self.0.insert(index, run);
        }
        Ok(())
    }

    /// Takes `range` out. If there is no room to split its run, all of that goes. Gives what went.
    pub(crate) fn remove(&mut self, range: Range<usize>) -> Range<usize> {
        if self.set(range.clone(), None).is_ok() {
            return range;
        }
        let run = self.0.remove(self.0.partition_point(|run| run.end <= range.start));
        run.start..run.end
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_an_array_and_keeps_runs_whole() {
        let (mut runs, mut values, mut random) = (Box::new(Runs::new()), [None; 40], 1u64);
        let mut below = |limit: usize| {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (random >> 33) as usize % limit
        };
        for _ in 0..5000 {
            let (start, value) = (below(32), below(3).checked_sub(1));
            let range = start..start + below(9);
            values[range.clone()].fill(value);
            runs.set(range, value).unwrap();
            let mut found = [None; 40];
            runs.within(0..40).for_each(|(part, value)| found[part].fill(Some(value)));
            assert_eq!(found, values);
            assert_eq!(runs.0.len(), values.chunk_by(|a, b| a == b).filter(|same| same[0].is_some()).count());
        }
    }

    #[test]
    fn without_room_to_split_a_run_all_of_it_goes() {
        let mut runs = Box::new(Runs::new());
        (0..CAPACITY).for_each(|index| runs.set(10 * index..10 * index + 5, Some(())).unwrap());
        assert!(runs.set(6..8, Some(())).is_err());
        assert_eq!(runs.remove(21..22), 20..25);
        assert_eq!(runs.within(15..30).count(), 0);
    }
}

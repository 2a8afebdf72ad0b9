//! Values by ranges of addresses that do not overlap.

use std::collections::BTreeMap;
use std::ops::Range;

pub(super) fn span(start: u64, bytes: u64) -> Range<u64> {
    start..start.saturating_add(bytes)
}

/// By each range's start, its end and value.
pub(super) struct Ranges<T>(BTreeMap<u64, (u64, T)>);

impl<T> Default for Ranges<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Ranges<T> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The last one that overlaps `range`.
    pub(super) fn find(&self, range: &Range<u64>) -> Option<(Range<u64>, &T)> {
        let (&start, (end, value)) = self.0.range(..range.end).next_back()?;
        (*end > range.start).then_some((start..*end, value))
    }

    /// The one that is exactly `range`.
    pub(super) fn get_mut(&mut self, range: &Range<u64>) -> Option<&mut T> {
        self.0.get_mut(&range.start).filter(|(end, _)| *end == range.end).map(|(_, value)| value)
    }

    /// Takes out all that overlap `range`.
    pub(super) fn take(&mut self, range: &Range<u64>) -> Vec<(Range<u64>, T)> {
        let next = || {
            let (found, _) = self.find(range)?;
            self.0.remove(&found.start).map(|(_, value)| (found, value))
        };
        std::iter::from_fn(next).collect()
    }

    /// Returns the entries that it overlaps, which are removed.
    pub(super) fn insert(&mut self, range: Range<u64>, value: T) -> Vec<(Range<u64>, T)> {
        let displaced = self.take(&range);
        self.0.insert(range.start, (range.end, value));
        displaced
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = T> + use<T> {
        std::mem::take(&mut self.0).into_values().map(|(_, value)| value)
    }

    /// Drops every second entry.
    pub(super) fn halve(&mut self) {
        let mut is_kept = false;
        self.0.retain(|_, _| {
            is_kept = !is_kept;
            is_kept
        });
    }
}

//! What a piece of queued work does to which host ranges' device copies.

use crate::HostRange;

/// Strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// The range is being created or removed, or is a pointer that is being written, so all other use must wait.
    Changes,
    /// It is being copied around the pointers that were attached by then, so attaching another must wait.
    Copies,
    /// It is in use, so removing it or detaching a pointer in it must wait.
    Uses,
}

impl Effect {
    pub(crate) fn and_stronger(self) -> impl Iterator<Item = Self> {
        [Self::Changes, Self::Copies, Self::Uses].into_iter().filter(move |&effect| effect <= self)
    }
}

/// Sorted. The ranges of one effect are disjoint.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Footprint(Vec<(Effect, HostRange)>);

impl Footprint {
    /// An empty range stands for the byte at its address.
    pub(crate) fn set(&mut self, effects: impl Iterator<Item = (Effect, HostRange)>) {
        let filled = |range: HostRange| HostRange { end: range.end.max(range.start.saturating_add(1)), ..range };
        self.0.clear();
        self.0.extend(effects.map(|(effect, range)| (effect, filled(range))));
        self.0.sort_unstable_by_key(|&(effect, range)| (effect, range.start));
        self.0.dedup_by(|(later_effect, later), (effect, earlier)| {
            let joins = later_effect == effect && later.start <= earlier.end;
            if joins {
                *earlier = earlier.hull(*later);
            }
            joins
        });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Effect, HostRange)> {
        self.0.iter().copied()
    }

    /// Whether both have the same effect on some byte.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (few, Self(many)) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.iter().any(|(effect, range)| {
            let next = many.partition_point(|&(its_effect, its)| (its_effect, its.end) <= (effect, range.start));
            many.get(next).is_some_and(|&(its_effect, its)| its_effect == effect && its.start < range.end)
        })
    }
}

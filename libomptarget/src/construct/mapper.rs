//! User-defined mappers, whose parts join the construct's own items.

use crate::clause::{Clause, MapType};
use crate::error::Result;
use liboffload::HostRange;
use smallvec::SmallVec;

/// Gives a mapper's parts the modifiers of their list item, and merges neighbours, before it passes them to `add`.
pub(super) struct Expansion<Add> {
    add: Add,
    /// The list item's.
    map_type: MapType,
    range: HostRange,
    merging: Merging,
    /// For each map type, the neighbouring parts of the array so far, which make one item and one copy.
    runs: SmallVec<[Clause; 4]>,
    /// A mapper cannot be stopped, so the first failure is kept.
    outcome: Result<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Merging {
    Off,
    /// It is on if the first part is the whole array, since all its elements are then in one mapped range.
    IfArrayComesFirst,
    On,
}

impl<Add: FnMut(&Clause) -> Result<()>> Expansion<Add> {
    /// For the list item with this map type and range.
    pub(super) fn new(map_type: MapType, range: HostRange, merging: Merging, add: Add) -> Self {
        Self { add, map_type, range, merging, runs: SmallVec::new(), outcome: Ok(()) }
    }

    /// OpenMP 5.2, 5.8.8: the list item's modifiers apply to its parts. The mapper has dealt with `to` and `from`.
    pub(super) fn push(&mut self, part: &mut Clause) {
        const INHERITED: MapType =
            MapType::ALWAYS.union(MapType::DELETE).union(MapType::CLOSE).union(MapType::HOLD).union(MapType::IMPLICIT);
        part.map_type.remove(MapType::USE_DEVICE | MapType::IMPLICIT);
        part.map_type |= self.map_type & INHERITED;
        let range = part.checked_range();
        let is_inside = range.is_some_and(|own| self.range.contains(own));
        if is_inside {
            part.map_type |= self.map_type & MapType::PRESENT;
        }
        match self.merging {
            Merging::On if is_inside && !part.map_type.contains(MapType::BASE_POINTER) => return self.merge(part),
            Merging::IfArrayComesFirst if range == Some(self.range) => self.merging = Merging::On,
            Merging::IfArrayComesFirst => self.merging = Merging::Off,
            Merging::On | Merging::Off => {}
        }
        self.pass_on(part);
    }

    pub(super) fn finish(mut self) -> Result<()> {
        for run in std::mem::take(&mut self.runs) {
            self.pass_on(&run);
        }
        self.outcome
    }

    fn merge(&mut self, part: &Clause) {
        match self.runs.iter_mut().find(|run| run.map_type == part.map_type) {
            Some(run) if run.begin + run.size as usize == part.begin => run.size += part.size,
            Some(run) => {
                let finished = std::mem::replace(run, *part);
                self.pass_on(&finished);
            }
            None => self.runs.push(*part),
        }
    }

    fn pass_on(&mut self, part: &Clause) {
        if self.outcome.is_ok()
            && let Err(error) = (self.add)(part)
        {
            self.outcome = Err(error);
        }
    }
}

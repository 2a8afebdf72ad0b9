//! User-defined mappers, whose parts join the construct's own items.

use super::plan::{self, Planner};
use crate::abi::clauses::{Clause, MapType, Mapper};
use crate::error::Result;
use liboffload::HostRange;
use smallvec::SmallVec;

/// The handle that a mapper passes back with each part.
pub(crate) struct Expansion<'a, 'plan> {
    planner: &'a mut Planner<'plan>,
    whole: &'a Clause,
    range: HostRange,
    len: usize,
    /// Whether the first part was the whole array, so that all its elements are in one mapped range.
    can_join: bool,
    /// For each map type, the neighbouring parts of the array so far, which make one item and one copy.
    runs: SmallVec<[Clause; 4]>,
    outcome: Result<()>,
}

pub(super) fn expand(planner: &mut Planner<'_>, whole: &Clause, range: HostRange, mapper: Mapper) -> Result<()> {
    let mut expansion =
        Expansion { planner, whole, range, len: 0, can_join: false, runs: SmallVec::new(), outcome: Ok(()) };
    // SAFETY: the mapper came with this clause, and hands the expansion only to this library's entry points.
    unsafe { mapper((&raw mut expansion).cast(), whole.base, whole.begin, whole.size, whole.kind, whole.name) };
    std::mem::take(&mut expansion.runs).iter().for_each(|run| expansion.add(run));
    expansion.outcome
}

impl Expansion<'_, '_> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// clang combines only `to` and `from` with the list item's; OpenMP 5.2, 5.8.8 has the modifiers apply too.
    pub(crate) fn push(&mut self, mut part: Clause) {
        const INHERITED: MapType = MapType::ALWAYS.union(MapType::DELETE).union(MapType::CLOSE).union(MapType::HOLD);
        let whole = self.whole.kind;
        // clang marks a whole array as implicit, whatever the list item is.
        part.kind.set(MapType::IMPLICIT, whole.contains(MapType::IMPLICIT));
        part.kind.remove(MapType::RETURNED);
        part.kind |= whole & INHERITED;
        let range = plan::section(&part).ok();
        let is_inside = range.is_some_and(|own| self.range.contains(own));
        if is_inside {
            part.kind |= whole & MapType::PRESENT;
        }
        self.len += 1;
        if self.len == 1 {
            self.can_join = range == Some(self.range) && self.planner.is_entering();
        } else if self.can_join && is_inside && !part.kind.contains(MapType::POINTER_AND_OBJECT) {
            return self.join(part);
        }
        self.add(&part);
    }

    fn join(&mut self, part: Clause) {
        // Without the index of its struct.
        let kind = |clause: &Clause| clause.kind & MapType::all();
        match self.runs.iter_mut().find(|run| kind(run) == kind(&part)) {
            Some(run) if run.begin + run.size as usize == part.begin => run.size += part.size,
            Some(run) => {
                let finished = std::mem::replace(run, part);
                self.add(&finished);
            }
            None => self.runs.push(part),
        }
    }

    fn add(&mut self, part: &Clause) {
        if self.outcome.is_ok()
            && let Err(error) = self.planner.add(part)
        {
            self.outcome = Err(error);
        }
    }
}

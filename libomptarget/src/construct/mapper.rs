//! User-defined mappers, whose parts join the construct's own items.

use super::plan::{self, Planner};
use crate::abi::clauses::{Clause, MapType, Mapper};
use crate::error::Result;
use liboffload::HostRange;

/// The handle that a mapper passes back with each part.
pub(crate) struct Expansion<'a, 'plan> {
    planner: &'a mut Planner<'plan>,
    whole: &'a Clause,
    range: HostRange,
    len: usize,
    outcome: Result<()>,
}

pub(super) fn expand(planner: &mut Planner<'_>, whole: &Clause, range: HostRange, mapper: Mapper) -> Result<()> {
    let mut expansion = Expansion { planner, whole, range, len: 0, outcome: Ok(()) };
    // SAFETY: the mapper came with this clause, and hands the expansion only to this library's entry points.
    unsafe { mapper((&raw mut expansion).cast(), whole.base, whole.begin, whole.size, whole.kind, whole.name) };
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
        self.len += 1;
        // clang marks a whole array as implicit, whatever the list item is.
        part.kind.set(MapType::IMPLICIT, whole.contains(MapType::IMPLICIT));
        part.kind.remove(MapType::RETURNED);
        part.kind |= whole & INHERITED;
        if whole.contains(MapType::PRESENT) && plan::section(&part).is_ok_and(|own| self.range.contains(own)) {
            part.kind |= MapType::PRESENT;
        }
        if self.outcome.is_ok()
            && let Err(error) = self.planner.add(&part)
        {
            self.outcome = Err(error);
        }
    }
}

//! Fortran arrays whose elements may have gaps between them, or run backwards.
//!
//! For every array, gcc passes the first element's address, and the last stride times the last extent as the size. With
//! gaps that ends beyond the last element. A pointer's descriptor comes with it, and gives the true range. A dummy
//! argument's does not, so all that can be done for it is to recognise it as a slice of an array that is present.

use super::planner::{Attempt, Planner};
use super::{Phase, open_regions};
use crate::clause::{Clause, Kind, Motion};
use crate::diagnostics::{Error, Result, Warning};
use frontend::loader::is_in_loaded_object;
use gcc_abi::fortran::{self, Descriptor, Strides};
use host_process::thread::is_on_stack;
use liboffload::HostRange;

/// The bytes to act on for a data clause.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    Exact(HostRange),
    /// Some of the bytes are not the array's own, and must come back to the host as they were.
    WithGaps(HostRange),
}

impl Extent {
    pub(super) fn range(self) -> HostRange {
        match self {
            Self::Exact(range) | Self::WithGaps(range) => range,
        }
    }
}

/// Whether the clause that follows may change which bytes `clause` stands for, at a construct's first attempt.
#[inline]
pub(super) fn may_differ(clause: &Clause, next: &Clause) -> bool {
    match next.kind() {
        Kind::Descriptor => true,
        Kind::Pointer => clause.kind() == Kind::Data(Motion::OUT),
        _ => false,
    }
}

/// After gfortran 12, a `delete` of a pointer passes its descriptor like any other data.
pub(super) fn may_release_descriptor(clause: &Clause) -> bool {
    matches!(clause.kind(), Kind::Delete(_)) && Descriptor::is_size(clause.size())
}

impl Planner<'_> {
    #[inline]
    pub(super) fn extent(&self, index: usize) -> Result<Extent> {
        let clause = &self.clauses[index];
        let described = Clause::descriptor_of(self.clauses, index);
        let extent = match described.and_then(|array| self.hull(clause, array)) {
            Some(hull) => Extent::WithGaps(hull),
            None if clause.size().cast_signed() < 0 && self.is_dummy_array(index) => {
                Extent::Exact(self.reversed(clause)?)
            }
            None if self.may_overwrite_gaps(index) => Extent::WithGaps(clause.range()?),
            None => Extent::Exact(clause.range()?),
        };
        Ok(match self.attempt {
            Attempt::AsGiven => extent,
            _ => self.mapped_part(index, extent.range(), described.is_some()).map_or(extent, Extent::Exact),
        })
    }

    /// Whether it is a Fortran array without a descriptor to go by.
    fn is_dummy_array(&self, index: usize) -> bool {
        let address = self.clauses[index].address();
        let leads_here =
            |next: &Clause| next.kind() == Kind::Pointer && address != 0 && next.pointee().section == address;
        self.clauses.get(index + 1).is_some_and(|next| leads_here(next) || may_release_descriptor(next))
    }

    /// Whether a `copyout` may have gaps, which it would overwrite on the host. A wrong `true` costs only an upload.
    fn may_overwrite_gaps(&self, index: usize) -> bool {
        self.phase == Phase::Compute
            && self.clauses[index].kind() == Kind::Data(Motion::OUT)
            && self.is_dummy_array(index)
            && self.strides(&self.clauses[index]).may_have_gaps()
    }

    /// What the construct's scalars suggest about `array`.
    fn strides(&self, array: &Clause) -> Strides {
        // A dummy argument, which its hidden pointer follows, is no temporary.
        let is_temporary = |&(index, clause): &(usize, &Clause)| {
            matches!(clause.kind(), Kind::Data(_)) && self.clauses.get(index + 1).is_none_or(|next| !next.is_pointer())
        };
        let temporaries = self.clauses.iter().enumerate().filter(is_temporary);
        Strides::new(array.item(), temporaries.filter_map(|(_, clause)| self.word(clause)))
    }

    /// The range that has all the elements, or `None` if the clause is right as it is.
    fn hull(&self, clause: &Clause, array: Descriptor<'_>) -> Option<HostRange> {
        let span = array.component_span(clause.item().alignment).filter(|&span| self.is_component(array, span));
        if self.is_entering() && array.may_be_component(clause.item()) && self.is_absent(clause.address()) {
            self.warn(Warning::PerhapsComponents);
        }
        // An update can have a section with gaps, of any array.
        let has_gaps = span.is_some() || !array.is_contiguous() || self.phase == Phase::Update;
        array
            .section_hull(clause.item(), span.unwrap_or(array.element_bytes()))
            .filter(|_| has_gaps && clause.size() != 0)
    }

    /// Whether an array with a span is really one component of each element of another. An allocatable may have a span
    /// too, but is a heap block of its own.
    #[cold]
    fn is_component(&self, array: Descriptor<'_>, span: usize) -> bool {
        const HEAP_ALIGNMENT: usize = 16;
        if array.is_component() || !array.is_contiguous() || !array.data().is_multiple_of(HEAP_ALIGNMENT) {
            return true;
        }
        if is_on_stack(array.data()) || array.hull(span).is_some_and(is_in_loaded_object) {
            return true;
        }
        match self.mapped_around(array.data()) {
            Some(mapped) => array.hull(span).is_some_and(|hull| mapped.contains(hull)),
            None => {
                if self.is_entering() {
                    self.warn(Warning::PerhapsComponents);
                }
                false
            }
        }
    }

    /// Only the first element's place is known, which is enough to find the array that it is a slice of.
    #[cold]
    fn reversed(&self, clause: &Clause) -> Result<HostRange> {
        let is_usable = match (self.phase, clause.kind()) {
            (Phase::Update, _) => false,
            (Phase::Exit(_), _) | (_, Kind::NoCreate) => true,
            _ => self.mapped_around(clause.address()).is_some(),
        };
        HostRange::new(clause.address(), 1).filter(|_| is_usable).ok_or(Error::ReversedSlice(clause.address()))
    }

    /// The range to use for an array that is only partly present, if a correct program could have passed it so.
    #[cold]
    fn mapped_part(&self, index: usize, range: HostRange, is_described: bool) -> Option<HostRange> {
        let clause = &self.clauses[index];
        if self.target.lease.data().find(range).is_some() {
            return None;
        }
        // An update's section of a local array looks like one in C, where being partly present is a mistake.
        let may_be_fortran = || self.is_dummy_array(index) || self.phase == Phase::Update && fortran::is_loaded();
        let slice = || {
            let mapped = self.mapped_around(range.start()).filter(|_| !is_described && may_be_fortran())?;
            self.may_be_slice(clause, range, mapped)
                .then(|| HostRange::new(range.start(), mapped.end() - range.start()))?
        };
        // An array that is in a region's clause gets no implicit one, but gfortran gives it one for all its elements.
        let may_be_implicit = self.phase == Phase::Compute
            && self.has_pointers
            && self.attempt == Attempt::Slices
            && [Kind::Data(Motion::BOTH), Kind::Present].contains(&clause.kind());
        slice().or_else(|| {
            let section = open_regions::section_in(self.call.context.site, range).filter(|_| may_be_implicit)?;
            self.warn(Warning::OnlySection);
            Some(section)
        })
    }

    /// Whether `range` ends less than one stride beyond `mapped`, where it starts.
    fn may_be_slice(&self, clause: &Clause, range: HostRange, mapped: HostRange) -> bool {
        let (excess, longest) = (range.end() - mapped.end(), range.len().max(mapped.len()));
        // A slice with every column, such as a field without its halo, has the stride of the array itself.
        let column = greatest_common_divisor(range.len(), mapped.len());
        let has_every_column = excess < column.min(longest / 2);
        if self.phase != Phase::Compute {
            // Nothing is lost if this is wrong: there is no more to copy, and a kernel has its own check.
            return has_every_column || 2 * excess < range.len();
        }
        let strides = self.strides(clause);
        let is_column = |bytes: usize| bytes < longest && column.is_multiple_of(bytes);
        if has_every_column && strides.last_in_bytes().any(is_column) || strides.has_one_stepped_dimension() {
            return true;
        }
        let is_plausible = strides.last_in_bytes().any(|bytes| excess < bytes && bytes < range.len());
        if is_plausible && !strides.has_two_dimensions(excess) {
            self.warn(Warning::PerhapsSlice { bytes: range.len(), excess });
        }
        is_plausible
    }
}

fn greatest_common_divisor(first: usize, second: usize) -> usize {
    if second == 0 { first } else { greatest_common_divisor(second, first % second) }
}

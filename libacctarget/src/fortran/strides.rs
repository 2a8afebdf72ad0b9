//! What a compute construct's scalars suggest about a dummy array.
//!
//! A kernel gets each stride that is not constant, and the offset, which is minus their sum if the lower bounds are 1.
//! They are counted in elements, and look like any other 8-byte scalars.

use crate::clause::{Clause, Kind};
use smallvec::SmallVec;

pub(crate) struct Strides {
    scalars: SmallVec<[usize; 16]>,
    bytes: usize,
    /// The size of an element is a multiple of this.
    alignment: usize,
}

impl Strides {
    pub(crate) fn of(clauses: &[Clause], array: &Clause) -> Self {
        // A dummy argument's hidden pointer follows it, and its data may be on the device.
        let is_temporary = |&(index, own): &(usize, &Clause)| {
            matches!(own.kind, Kind::Data(_)) && clauses.get(index + 1).is_none_or(|next| !next.is_pointer())
        };
        let scalars = clauses.iter().enumerate().filter(is_temporary).filter_map(|(_, own)| own.word()).collect();
        Self { scalars, bytes: array.size, alignment: array.alignment }
    }

    /// Those that could be the last stride, if that is more than 1.
    fn last(&self) -> impl Iterator<Item = usize> {
        let divides =
            |stride: &usize| stride.checked_mul(self.alignment).is_some_and(|step| self.bytes.is_multiple_of(step));
        self.scalars.iter().copied().filter(|&stride| stride > 1).filter(divides)
    }

    /// The same in bytes, for elements as large as their alignment.
    pub(crate) fn last_in_bytes(&self) -> impl Iterator<Item = usize> {
        self.last().map(|stride| stride * self.alignment)
    }

    fn has_offset(&self, sum: usize) -> bool {
        self.scalars.contains(&sum.wrapping_neg())
    }

    pub(crate) fn has_one_stepped_dimension(&self) -> bool {
        self.last().any(|stride| self.has_offset(stride))
    }

    /// Whether it has an assumed shape of rank 2, with a last stride of more than `bytes`.
    pub(crate) fn has_two_dimensions(&self, bytes: usize) -> bool {
        let has_first = |last: usize| self.scalars.iter().any(|&first| self.has_offset(last.wrapping_add(first)));
        self.last().any(|last| last * self.alignment > bytes && has_first(last))
    }

    /// Only an assumed-shape array's first stride is passed, and that is most often 1.
    pub(crate) fn may_have_gaps(&self) -> bool {
        self.has_one_stepped_dimension()
            || self.has_two_dimensions(0)
            || self.last().next().is_some() && self.scalars.contains(&1)
    }
}

//! What a compute construct's scalars suggest about a dummy array.
//!
//! A kernel gets each stride that is not constant, and the offset, which is minus their sum if the lower bounds are 1.
//! They are counted in elements, and look like any other 8-byte scalars.

use crate::map::ListItem;
use smallvec::SmallVec;

/// The values that may be the strides and the offset of one array.
pub struct Strides {
    scalars: SmallVec<[usize; 16]>,
    bytes: usize,
    /// The size of an element is a multiple of this.
    alignment: usize,
}

impl Strides {
    /// `scalars` are the values of the construct's 8-byte scalars.
    pub fn new(array: ListItem, scalars: impl Iterator<Item = usize>) -> Self {
        Self { scalars: scalars.collect(), bytes: array.size, alignment: array.alignment }
    }

    /// Those that could be the last stride, if that is more than 1.
    fn last(&self) -> impl Iterator<Item = usize> {
        let divides =
            |stride: &usize| stride.checked_mul(self.alignment).is_some_and(|step| self.bytes.is_multiple_of(step));
        self.scalars.iter().copied().filter(|&stride| stride > 1).filter(divides)
    }

    /// The same in bytes, for elements as large as their alignment.
    pub fn last_in_bytes(&self) -> impl Iterator<Item = usize> {
        self.last().map(|stride| stride * self.alignment)
    }

    fn has_offset(&self, sum: usize) -> bool {
        self.scalars.contains(&sum.wrapping_neg())
    }

    /// Whether it has rank 1 and a stride of more than 1.
    pub fn has_one_stepped_dimension(&self) -> bool {
        self.last().any(|stride| self.has_offset(stride))
    }

    /// Whether it has an assumed shape of rank 2, with a last stride of more than `bytes`.
    pub fn has_two_dimensions(&self, bytes: usize) -> bool {
        let has_first = |last: usize| self.scalars.iter().any(|&first| self.has_offset(last.wrapping_add(first)));
        self.last().any(|last| last * self.alignment > bytes && has_first(last))
    }

    /// Whether it may be a slice with gaps. Only an assumed-shape array's first stride is passed, and that is most
    /// often 1.
    pub fn may_have_gaps(&self) -> bool {
        self.has_one_stepped_dimension()
            || self.has_two_dimensions(0)
            || self.last().next().is_some() && self.scalars.contains(&1)
    }
}

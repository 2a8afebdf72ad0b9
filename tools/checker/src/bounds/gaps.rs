//! Fortran's slices with gaps, for which gfortran passes a size that ends up to one stride too late.

use liboffload::Label;
use std::ops::Range;

pub(super) const HINT: &str = "if it is a slice with gaps, map the whole array first, or declare it contiguous";

/// Whether the item may be a whole array of gfortran's, and not a section with bounds of its own.
pub(super) fn are_possible(label: Label) -> bool {
    frontend::loader::has_library("libgfortran")
        && label.variable().is_none_or(|variable| !variable.name.ends_with([')', ']']))
}

/// Whether the section has whole columns of the array, but starts in the middle of one and so ends less than one too late.
pub(super) fn explain(section: &Range<usize>, array: &Range<usize>) -> bool {
    let (mut column, mut rest) = (array.len(), section.len());
    while rest != 0 {
        (column, rest) = (rest, column % rest);
    }
    section.start > array.start && section.end.saturating_sub(array.end) < column
}

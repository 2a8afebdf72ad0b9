//! Strided array sections in `target update`.
//!
//! clang 23 encodes them differently from earlier versions, and no call says which it is. Both leave out several things
//! that are needed, which are worked out here where they can be, and reported where not.

mod dimensions;
mod offset;

use super::error::AbiError;
use super::producer::Generation;
use crate::clause::{Clause, ClauseList};
use crate::runs::{Axis, Runs};
use dimensions::{Dimension, Shape};

/// The elements that a list item names.
#[derive(PartialEq, Eq)]
struct Section {
    start: usize,
    /// In bytes.
    element: usize,
    /// The count and stride of each dimension.
    axes: Vec<(usize, usize)>,
}

impl Section {
    /// Whether an array can have it: what an inner dimension spans must fit between two rows of the next.
    fn is_possible(&self) -> bool {
        self.axes.array_windows().all(|&[(_, outer_stride), (count, stride)]| {
            count.saturating_sub(1).saturating_mul(stride).saturating_add(self.element) <= outer_stride
        })
    }
}

/// The contiguous pieces of the section at `index`.
///
/// # Safety
/// The list must be clang's, and of `generation` if that is known.
pub(super) unsafe fn runs(
    clauses: &impl ClauseList,
    index: usize,
    generation: Option<Generation>,
    warn: impl Fn(AbiError),
) -> Result<Runs<1>, AbiError> {
    let clause = clauses.get(index);
    assert!(clause.is_strided);
    let label = clause.label;
    let parent = clause.parent.filter(|&parent| parent < clauses.len());
    if parent.is_some_and(|parent| clause.size == 0 || clauses.members(parent).count() > 1) {
        return Err(AbiError::StridedMember(label));
    }
    if clause.begin == 0 {
        return Err(AbiError::BadStrides(label));
    }
    // The base is the struct's, but the item for the struct starts at this section's first element.
    let item = Item { clause, start: parent.map(|parent| clauses.get(parent).begin) };
    let section = match generation {
        // SAFETY: the item points at that generation's dimensions, and no more than those are read.
        Some(generation) => item.read(generation, unsafe { dimensions::at(clause.begin) }, &warn),
        None => item.read_as_either(&warn)?,
    };
    let Section { start, element, axes } = section.ok_or(AbiError::BadStrides(label))?;
    if offset::last_subscripts(&label.variable().map(|variable| variable.name).unwrap_or_default()).len() > axes.len() {
        warn(AbiError::DroppedSubscript(label));
    }
    Ok(Runs::new([start], element, axes.into_iter().map(|(count, stride)| Axis { count, strides: [stride] }).collect()))
}

struct Item {
    clause: Clause,
    /// The address of the first element, if the list has it.
    start: Option<usize>,
}

impl Item {
    /// `None` if that generation cannot have made the item.
    fn read(
        &self,
        generation: Generation,
        array: impl Iterator<Item = Dimension>,
        warn: impl Fn(AbiError),
    ) -> Option<Section> {
        let Shape { dimensions, element } = Shape::parse(generation, self.clause.size.try_into().ok()?, array)?;
        let offset = || match generation {
            Generation::UpTo22 => offset::first_offset(&dimensions, element, self.clause.label, &warn),
            Generation::Clang23 => dimensions.iter().try_fold(0usize, |sum, each| sum.checked_add(each.offset)),
        };
        let start = self.start.or_else(|| Some(self.clause.object().wrapping_add(offset()?)))?;
        Some(Section { start, element, axes: dimensions.iter().map(|each| (each.count, each.stride)).collect() })
    }

    /// Serves if only one generation can have made the item, or if both would mean the same by it.
    #[cold]
    fn read_as_either(&self, warn: impl Fn(AbiError)) -> Result<Option<Section>, AbiError> {
        let unknown = AbiError::UnknownStrideForm(self.clause.label);
        let array = dimensions::with_what_follows(self.clause.begin).ok_or(unknown)?;
        let Some(new) = self.read(Generation::Clang23, array.iter().copied(), drop) else {
            return Ok(self.read(Generation::UpTo22, array.into_iter(), warn));
        };
        match self.read(Generation::UpTo22, array.iter().copied(), drop) {
            Some(old) if old != new => match (old.is_possible(), new.is_possible()) {
                (true, false) => Ok(self.read(Generation::UpTo22, array.into_iter(), warn)),
                (false, true) => Ok(Some(new)),
                _ => Err(unknown),
            },
            _ => Ok(Some(new)),
        }
    }
}

//! Strided array sections in `target update`.
//!
//! clang passes each dimension's first index, length and stride in bytes, and ends with one for the element. It
//! leaves out several things that are needed, which are worked out here where they can be, and reported where not.

use super::error::AbiError;
use crate::clause::{Clause, ClauseList};
use crate::runs::{Axis, Runs};
use liboffload::Label;

/// One dimension of a strided section, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
struct Dimension {
    /// The first index.
    offset: usize,
    count: usize,
    /// In bytes.
    stride: usize,
}

/// Far more than programs use; it only bounds the search for the last one.
const MAX_DIMENSIONS: usize = 64;

/// It bounds the search for a step that the sizes would allow.
const MAX_LIKELY_STEP: usize = 1024;

/// The contiguous pieces of the section at `index`.
///
/// # Safety
/// The list must be clang's.
pub(super) unsafe fn runs(
    clauses: &impl ClauseList,
    index: usize,
    warn: impl Fn(AbiError),
) -> Result<Runs<1>, AbiError> {
    let clause = clauses.get(index);
    assert!(clause.is_strided);
    let label = clause.label;
    let parent = clause.parent.filter(|&parent| parent < clauses.len());
    if parent.is_some_and(|parent| clause.size == 0 || clauses.members(parent).count() > 1) {
        return Err(AbiError::StridedMember(label));
    }
    // SAFETY: it is one of clang's strided items.
    let (dimensions, element) = unsafe { read_dimensions(&clause) }.ok_or(AbiError::BadStrides(label))?;
    let start = match parent {
        // The base is the struct's, but the item for the struct starts at this section's first element.
        Some(parent) => clauses.get(parent).begin,
        None => {
            let offset = first_offset(&dimensions, element, label, warn).ok_or(AbiError::BadStrides(label))?;
            clause.object().wrapping_add(offset)
        }
    };
    let axes = dimensions.iter().map(|dimension| Axis { count: dimension.count, strides: [dimension.stride] });
    Ok(Runs::new([start], element, axes.collect()))
}

/// Gives the element's size too. The clause's size is the number of dimensions if the last length is a constant, and
/// that length in bytes if not.
///
/// # Safety
/// The clause must be a strided one of clang's.
unsafe fn read_dimensions(clause: &Clause) -> Option<(Vec<Dimension>, usize)> {
    let size = usize::try_from(clause.size).ok().filter(|_| clause.begin != 0)?;
    let mut dimensions: Vec<Dimension> = Vec::new();
    while dimensions.len() < MAX_DIMENSIONS {
        // SAFETY: a strided clause points at its dimensions, and the last has not been read yet.
        let next = unsafe { std::ptr::with_exposed_provenance::<Dimension>(clause.begin).add(dimensions.len()).read() };
        let fits_size =
            |last: &Dimension| size == dimensions.len() + 1 || last.count.checked_mul(next.stride) == Some(size);
        if (next.offset, next.count) == (0, 1) && next.stride != 0 && dimensions.last().is_some_and(fits_size) {
            return Some((dimensions, next.stride));
        }
        dimensions.push(next);
    }
    None
}

/// How far the first element is from the base.
///
/// An index counts rows, but the stride is the row size times the step. So the step is needed, unless it is plain
/// from the sizes, and comes from the section's text.
fn first_offset(dimensions: &[Dimension], element: usize, label: Label, warn: impl Fn(AbiError)) -> Option<usize> {
    let name = label.variable().map(|variable| variable.name).unwrap_or_default();
    let subscripts = last_subscripts(&name);
    if subscripts.len() > dimensions.len() {
        warn(AbiError::DroppedSubscript(label));
    }
    // `row` is the least that a row of the dimension at hand can be.
    let (mut offset, mut row) = (0usize, element);
    for (depth, dimension) in dimensions.iter().rev().enumerate() {
        let could_step = |step| dimension.stride.is_multiple_of(step * element);
        let unit = match subscripts.get(depth).and_then(|subscript| literal_step(subscript)) {
            _ if depth == 0 => element,
            Some(step) => dimension.stride / step,
            None => {
                if dimension.offset != 0 && (2..=MAX_LIKELY_STEP.min(dimension.stride / row)).any(could_step) {
                    warn(AbiError::AmbiguousStride(label));
                }
                dimension.stride
            }
        };
        let first = dimension.offset.checked_mul(unit)?;
        offset = offset.checked_add(first)?;
        let last = dimension.count.saturating_sub(1).checked_mul(dimension.stride)?;
        row = first.checked_add(last)?.checked_add(unit.max(element))?;
    }
    Some(offset)
}

/// The text of the subscripts that `name` ends with, last first.
fn last_subscripts(mut name: &str) -> Vec<&str> {
    let mut subscripts = Vec::new();
    while let Some(inside) = name.strip_suffix(']') {
        let mut depth = 1;
        let opens = |character| {
            depth += i32::from(character == ']') - i32::from(character == '[');
            depth == 0
        };
        let Some(open) = inside.rfind(opens) else { break };
        subscripts.push(&inside[open + 1..]);
        name = &inside[..open];
    }
    subscripts
}

/// `None` if the step is not a plain number.
fn literal_step(subscript: &str) -> Option<usize> {
    match subscript.split(':').collect::<Vec<_>>()[..] {
        [_] | [_, _] | [_, _, ""] => Some(1),
        [_, _, step] if !subscript.contains(['?', '[']) => step.trim().parse().ok().filter(|&step| step > 0),
        _ => None,
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use proptest::prelude::*;

    fn number() -> impl Strategy<Value = usize> {
        prop_oneof![0..9usize, 0..1usize << 40, any::<usize>(), Just(usize::MAX)]
    }

    #[test]
    fn a_huge_prime_stride_is_no_long_search() {
        let [outer, inner] =
            [(1, (1 << 61) - 1), (0, 1)].map(|(offset, stride)| Dimension { offset, count: 1, stride });
        assert_eq!(first_offset(&[outer, inner], 1, Label::NONE, drop), Some(outer.stride));
    }

    proptest! {
        #[test]
        fn subscripts_are_the_end_of_their_name(name in "[a0-9:?é \\[\\]]{0,16}") {
            let subscripts = last_subscripts(&name);
            assert!(name.ends_with(&subscripts.iter().rev().map(|text| format!("[{text}]")).collect::<String>()));
            assert!(subscripts.into_iter().all(|text| literal_step(text) != Some(0)));
        }

        #[test]
        fn any_dimensions_give_an_offset_or_none_at_once(
            dimensions in prop::collection::vec((number(), number(), number()), 1..5),
            element in number().prop_filter("an element has a size", |&size| size > 0),
        ) {
            let dimensions: Vec<_> = dimensions.into_iter().map(|(offset, count, stride)| Dimension { offset, count, stride }).collect();
            let offset = first_offset(&dimensions, element, Label::NONE, drop);
            assert!(offset.is_none_or(|offset| offset as u128 >= dimensions.last().unwrap().offset as u128 * element as u128));
        }
    }
}

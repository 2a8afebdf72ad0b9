//! Where a strided section of clang 19 to 22 starts. Its dimensions have indices, but not the sizes of their rows.

use super::dimensions::Dimension;
use crate::abi::clang::error::AbiError;
use liboffload::Label;

/// It bounds the search for a step that the sizes would allow.
const MAX_LIKELY_STEP: usize = 1024;

/// How far the first element is from the base.
///
/// An index counts rows, but the stride is the row size times the step. So the step is needed, unless it is plain
/// from the sizes, and comes from the section's text.
pub(super) fn first_offset(
    dimensions: &[Dimension],
    element: usize,
    label: Label,
    warn: impl Fn(AbiError),
) -> Option<usize> {
    let name = label.variable().map(|variable| variable.name).unwrap_or_default();
    let subscripts = last_subscripts(&name);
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
pub(super) fn last_subscripts(mut name: &str) -> Vec<&str> {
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

//! The shape of `omp_target_memcpy` and `omp_target_memcpy_rect`.

use crate::error::{Error, Result};
use crate::ompt::{self, Subvolumes};
use crate::runs::{Axis, Placement, Runs};

pub(crate) struct Rectangle {
    /// What to copy, as offsets into the destination and the source.
    pub(super) runs: Runs<2>,
    /// The arguments of `omp_target_memcpy_rect`, if there is a tool to tell.
    pub(super) subvolumes: Option<Subvolumes>,
}

impl Rectangle {
    pub(crate) fn contiguous(bytes: usize, to_offset: usize, from_offset: usize) -> Self {
        Self { runs: Runs::new([to_offset, from_offset], bytes, Vec::new()), subvolumes: None }
    }

    pub(crate) fn new(element: usize, volume: &[usize], to: Placement<'_>, from: Placement<'_>) -> Result<Self> {
        let (to_start, to_strides) = to.layout(element, volume).ok_or(Error::BadRectangle)?;
        let (from_start, from_strides) = from.layout(element, volume).ok_or(Error::BadRectangle)?;
        let axis = |index: usize| Axis { count: volume[index], strides: [to_strides[index], from_strides[index]] };
        Ok(Self {
            runs: Runs::new([to_start, from_start], element, (0..volume.len()).map(axis).collect()),
            subvolumes: ompt::has_tools().then(|| Subvolumes::new(element, volume, &to, &from)),
        })
    }
}

impl Placement<'_> {
    /// The subvolume's offset and strides in bytes. One that runs past the end of a row goes on in the next, as it
    /// does on other runtimes.
    fn layout(&self, element: usize, volume: &[usize]) -> Option<(usize, Vec<usize>)> {
        if volume.is_empty() || self.offsets.len() != volume.len() || self.dimensions.len() != volume.len() {
            return None;
        }
        let (mut start, mut stride, mut strides) = (0usize, element, vec![0; volume.len()]);
        for index in (0..volume.len()).rev() {
            start = start.checked_add(self.offsets[index].checked_mul(stride)?)?;
            strides[index] = stride;
            stride = stride.checked_mul(if index > 0 { self.dimensions[index] } else { volume[0] })?;
        }
        Some((start, strides))
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use proptest::prelude::*;

    fn any_numbers() -> impl Strategy<Value = Vec<usize>> {
        prop::collection::vec(prop_oneof![4 => 0..5usize, 1 => any::<usize>(), 1 => Just(1 << 62)], 2)
    }

    /// A volume, and then the offsets and dimensions of each of the two arrays.
    fn small_shapes() -> impl Strategy<Value = [Vec<usize>; 5]> {
        (1..4usize)
            .prop_flat_map(|rank| [0..4usize, 0..3, 1..4, 0..3, 1..4].map(|each| prop::collection::vec(each, rank)))
    }

    /// The offset of each byte of the subvolume, by C's rule for subscripts, one element at a time.
    fn each_byte(element: usize, volume: &[usize], offsets: &[usize], dimensions: &[usize]) -> Vec<usize> {
        let mut elements = vec![0];
        for ((count, offset), dimension) in volume.iter().zip(offsets).zip(dimensions) {
            let row = |outer: usize| (0..*count).map(move |index| outer * dimension + offset + index);
            elements = elements.into_iter().flat_map(row).collect();
        }
        elements.into_iter().flat_map(|index| index * element..(index + 1) * element).collect()
    }

    proptest! {
        #[test]
        fn the_runs_copy_what_a_loop_over_the_elements_would(element in 1..5usize, shapes in small_shapes()) {
            let [volume, to_offsets, to_dimensions, from_offsets, from_dimensions] = &shapes;
            let to = Placement { offsets: to_offsets, dimensions: to_dimensions };
            let from = Placement { offsets: from_offsets, dimensions: from_dimensions };
            let Rectangle { runs, .. } = Rectangle::new(element, volume, to, from).unwrap();
            let bytes = runs.run_bytes();
            let copied = runs.flat_map(|[to, from]| (0..bytes).map(move |byte| (to + byte, from + byte)));
            let expected = each_byte(element, volume, to_offsets, to_dimensions)
                .into_iter()
                .zip(each_byte(element, volume, from_offsets, from_dimensions));
            assert_eq!(Vec::from_iter(copied), Vec::from_iter(expected));
        }

        #[test]
        fn a_huge_rectangle_is_refused_or_has_runs_of_whole_elements(
            element in 1..9usize,
            [volume, offsets, dimensions] in [any_numbers(), any_numbers(), any_numbers()],
        ) {
            let placement = || Placement { offsets: &offsets, dimensions: &dimensions };
            if let Ok(Rectangle { runs, .. }) = Rectangle::new(element, &volume, placement(), placement()) {
                // No range is as long as the maximum, so a run that overflows is refused later.
                assert!(runs.run_bytes().is_multiple_of(element) || runs.run_bytes() == usize::MAX);
                assert!(runs.take(20).all(|[to, from]| to == from));
            }
        }
    }
}

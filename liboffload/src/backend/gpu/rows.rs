//! Finds rows at even distances, which a driver copies in one call.

use super::api::{Api, CallError, Vendor};
use super::held::Direction;
use super::table::{
    CUDA_MEMORY_DEVICE, CUDA_MEMORY_HOST, CudaCopy3d, CudaCopyEnd, HIP_DEVICE_TO_DEVICE, HIP_DEVICE_TO_HOST,
    HIP_HOST_TO_DEVICE, Handle, HipCopy3d, HipCopyEnd,
};
use std::ops::Range;

/// A number for a copy's destination, and one for its source.
pub(super) type Ends = [usize; 2];

/// Planes of rows of one width. At each end they rise in address and do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rows {
    pub(super) starts: Ends,
    pub(super) width: usize,
    /// From one row's start to the next one's.
    pub(super) pitches: Ends,
    /// How many rows a plane has.
    height: usize,
    /// From one plane's start to the next one's, in pitches.
    plane_heights: Ends,
    depth: usize,
}

impl Rows {
    pub(super) fn single(starts: Ends, width: usize) -> Self {
        Self { starts, width, pitches: [width; 2], height: 1, plane_heights: [1; 2], depth: 1 }
    }

    /// As many of the first copies as are evenly spaced. `copy` gives each one's ends and size by its index.
    pub(super) fn find(copy: impl Fn(usize) -> Option<(Ends, usize)>) -> Option<Self> {
        let (starts, width) = copy(0)?;
        let mut rows = Self::single(starts, width);
        let distances = |index| {
            let (ends, _) = copy(index).filter(|&(_, bytes)| bytes == width)?;
            Some([ends[0].checked_sub(starts[0])?, ends[1].checked_sub(starts[1])?])
        };
        let Some(pitches) = distances(1).filter(|pitches| pitches.iter().all(|&pitch| pitch >= width)) else {
            return Some(rows);
        };
        while distances(rows.height) == Some(pitches.map(|pitch| pitch * rows.height)) {
            rows.height += 1;
        }
        (rows.pitches, rows.plane_heights) = (pitches, [rows.height; 2]);
        let heights = distances(rows.height).map(|distances| [0, 1].map(|end| distances[end] / pitches[end]));
        if let Some(plane_heights) = heights.filter(|heights| heights.iter().all(|&height| height >= rows.height)) {
            let planes = Self { plane_heights, ..rows };
            let count = (rows.height..).find(|&index| copy(index) != Some((planes.row(index), width)))?;
            if count >= 2 * rows.height {
                rows = Self { depth: count / rows.height, ..planes };
            }
        }
        Some(rows)
    }

    pub(super) fn count(&self) -> usize {
        self.height * self.depth
    }

    pub(super) fn bytes(&self) -> usize {
        self.count() * self.width
    }

    /// Where the row with this index starts.
    pub(super) fn row(&self, index: usize) -> Ends {
        let (plane, row) = (index / self.height, index % self.height);
        [0, 1].map(|end| self.starts[end] + (plane * self.plane_heights[end] + row) * self.pitches[end])
    }

    /// From the first byte to the last, at each end.
    pub(super) fn hulls(&self) -> [Range<usize>; 2] {
        let last = self.row(self.count() - 1);
        [0, 1].map(|end| self.starts[end]..last[end] + self.width)
    }

    /// # Safety
    /// Each row must be valid until the copy has run, and those on the device lie in one allocation at each end.
    pub(super) unsafe fn copy(&self, api: &Api, direction: Direction, stream: Handle) -> Result<(), CallError> {
        let Self { starts, width, pitches, height, plane_heights, depth } = *self;
        // SAFETY: the caller vouches for the rows, and the driver reads the description during the call.
        unsafe {
            if api.vendor == Vendor::Amd {
                let [to, from] = [0, 1].map(|end| HipCopyEnd {
                    address: starts[end],
                    pitch: pitches[end],
                    width,
                    height: plane_heights[end],
                    ..HipCopyEnd::default()
                });
                let kind = match direction {
                    Direction::Up => HIP_HOST_TO_DEVICE,
                    Direction::Down => HIP_DEVICE_TO_HOST,
                    Direction::Within => HIP_DEVICE_TO_DEVICE,
                };
                return api.copy_rows_with_hip(&HipCopy3d { from, to, width, height, depth, kind }, stream);
            }
            let [to, from] = [(0, Direction::Down), (1, Direction::Up)].map(|(end, on_host_if)| {
                let rest = CudaCopyEnd { pitch: pitches[end], height: plane_heights[end], ..CudaCopyEnd::default() };
                if direction == on_host_if {
                    CudaCopyEnd { memory: CUDA_MEMORY_HOST, host: starts[end], ..rest }
                } else {
                    CudaCopyEnd { memory: CUDA_MEMORY_DEVICE, device: starts[end], ..rest }
                }
            });
            api.copy_rows_with_cuda(&CudaCopy3d { from, to, width, height, depth }, stream)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn grid([depth, height]: [usize; 2], planes: Ends, pitches: Ends) -> Vec<(Ends, usize)> {
        let row = |index: usize| [0, 1].map(|end| index / height * planes[end] + index % height * pitches[end]);
        (0..depth * height).map(|index| (row(index), 8)).collect()
    }

    #[test]
    fn planes_count_only_at_a_multiple_of_the_pitch() {
        let count = |planes| {
            let copies = grid([5, 3], planes, [16, 8]);
            Rows::find(|index| copies.get(index).copied()).unwrap().count()
        };
        assert_eq!([[48, 24], [64, 24], [72, 24], [32, 24]].map(count), [15, 15, 3, 3]);
    }

    proptest! {
        #[test]
        fn the_rows_are_the_first_copies_and_do_not_overlap(
            counts in [1..5usize, 1..5],
            planes in [0..12usize, 0..12],
            pitches in [0..4usize, 0..4],
            (changed, change) in (0..30usize, 0..3usize),
        ) {
            let mut copies = grid(counts, planes.map(|plane| 8 * plane), pitches.map(|pitch| 4 + 4 * pitch));
            if let Some((ends, bytes)) = copies.get_mut(changed) {
                *ends.get_mut(change).unwrap_or(bytes) += 4;
            }
            let rows = Rows::find(|index| copies.get(index).copied()).unwrap();
            let found = Vec::from_iter((0..rows.count()).map(|index| (rows.row(index), rows.width)));
            prop_assert_eq!(&found[..], &copies[..found.len()]);
            for [(earlier, width), (later, _)] in found.array_windows() {
                prop_assert!(earlier[0] + width <= later[0] && earlier[1] + width <= later[1]);
            }
        }
    }
}

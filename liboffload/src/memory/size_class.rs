//! Block sizes: multiples of 16 up to 64, and then four to each doubling, so rounding up adds under a quarter.

use std::alloc::Layout;

pub(super) const MIN_ALIGNMENT: usize = 16;
/// What GPUs guarantee, too.
pub(super) const MAX_ALIGNMENT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SizeClass(u8);

impl SizeClass {
    /// The classes reach past the largest address space.
    pub(super) const COUNT: usize = 208;

    /// The smallest class whose blocks hold `bytes` at `alignment`, a power of two up to [`MAX_ALIGNMENT`].
    #[inline]
    pub(super) fn fitting(bytes: usize, alignment: usize) -> Option<Self> {
        // A block is aligned to its size's lowest set bit, and rounding up to a class keeps a multiple a multiple.
        let last_byte = (bytes.max(1) - 1) | (alignment - 1);
        let doubling = (last_byte | 64).ilog2() as usize - 6;
        let index = 4 * doubling + (last_byte >> (doubling + 4));
        (index < Self::COUNT).then_some(Self(index as u8))
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(super) fn bytes(self) -> usize {
        let doubling = (self.index() / 4).saturating_sub(1);
        (self.index() - 4 * doubling + 1) << (doubling + 4)
    }

    pub(super) fn layout(self) -> Layout {
        let alignment = (1 << self.bytes().trailing_zeros()).min(MAX_ALIGNMENT);
        Layout::from_size_align(self.bytes(), alignment).expect("every class is smaller than isize::MAX")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_gets_the_smallest_block_that_is_large_and_aligned_enough() {
        for bytes in (0..3000).chain((12..50).flat_map(|shift| [(1 << shift) - 1, 1 << shift, (1 << shift) + 1])) {
            for alignment in [16, 32, 64, 128, 256] {
                let suits = |class: &SizeClass| class.bytes() >= bytes && class.layout().align() >= alignment;
                assert_eq!(SizeClass::fitting(bytes, alignment), SizeClass::all().find(suits), "{bytes}, {alignment}");
            }
        }
        assert_eq!(SizeClass::fitting(usize::MAX, 16), None);
    }
}

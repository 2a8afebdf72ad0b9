//! Block sizes: multiples of 16 up to 64, and then four to each doubling, so rounding up adds under a quarter.

use std::alloc::Layout;

pub(super) const MIN_ALIGNMENT: usize = 16;
/// What GPUs guarantee, too.
pub(super) const MAX_ALIGNMENT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SizeClass(u8);

impl SizeClass {
    pub(super) const COUNT: usize = 1 << u8::BITS;
    /// It lies past the largest address space, and stands for all that do.
    const TOO_LARGE: Self = Self(208);
    /// Marks a part of a shared block. Nothing else that has been allocated has this class.
    pub(super) const PART: Self = Self::TOO_LARGE;
    /// The classes from here on repeat the first ones, for blocks that are never cut from a slab.
    const FIRST_WHOLE: u8 = Self::TOO_LARGE.0 + 1;
    const BYTES: [usize; Self::COUNT] = {
        let (mut sizes, mut index) = ([usize::MAX; Self::COUNT], 0);
        while index < Self::TOO_LARGE.0 as usize {
            let doubling = (index / 4).saturating_sub(1);
            sizes[index] = (index - 4 * doubling + 1) << (doubling + 4);
            index += 1;
        }
        index = Self::FIRST_WHOLE as usize;
        while index < Self::COUNT {
            sizes[index] = sizes[index - Self::FIRST_WHOLE as usize];
            index += 1;
        }
        sizes
    };

    /// The smallest class whose blocks hold `bytes` at `alignment`, a power of two up to [`MAX_ALIGNMENT`].
    #[inline]
    pub(super) fn fitting(bytes: usize, alignment: usize) -> Self {
        // A block is aligned to its size's lowest set bit, and rounding up to a class keeps a multiple a multiple.
        let last_byte = bytes.saturating_sub(1) | (alignment - 1);
        let doubling = (last_byte | 64).ilog2() as usize - 6;
        Self((4 * doubling + (last_byte >> (doubling + 4))).min(Self::TOO_LARGE.index()) as u8)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..Self::TOO_LARGE.0).chain(Self::FIRST_WHOLE..=u8::MAX).map(Self)
    }

    /// The class of the same size whose blocks are the back end's own. Those of over 64 KiB always are.
    pub(super) fn whole(self) -> Self {
        self.0.checked_add(Self::FIRST_WHOLE).map_or(self, Self)
    }

    pub(super) fn is_whole(self) -> bool {
        self.0 >= Self::FIRST_WHOLE
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(super) fn bytes(self) -> usize {
        Self::BYTES[self.index()]
    }

    /// `None` if no block can be that large.
    pub(super) fn layout(self) -> Option<Layout> {
        Layout::from_size_align(self.bytes(), (1 << self.bytes().trailing_zeros()).min(MAX_ALIGNMENT)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_gets_the_smallest_block_that_is_large_and_aligned_enough() {
        for bytes in (0..3000).chain((12..50).flat_map(|shift| [(1 << shift) - 1, 1 << shift, (1 << shift) + 1])) {
            for alignment in [16, 32, 64, 128, 256] {
                let suits = |class: &SizeClass| class.bytes() >= bytes && class.layout().unwrap().align() >= alignment;
                assert_eq!(
                    Some(SizeClass::fitting(bytes, alignment)),
                    SizeClass::all().find(suits),
                    "{bytes}, {alignment}"
                );
            }
        }
        assert_eq!(SizeClass::fitting(usize::MAX, 16).layout(), None);
    }
}

//! A rectangular copy as OpenMP 6.0 describes it: two `ompt_subvolume_t`, and the arrays that they point at.

use crate::runs::Placement;

/// The size of an `ompt_subvolume_t`, whose members are all words.
const WORDS: usize = 6;

/// The source's structure and the destination's, then the volume, and then the offsets and dimensions of each.
#[derive(Clone)]
pub(crate) struct Subvolumes {
    element: usize,
    rank: usize,
    words: Vec<usize>,
}

impl Subvolumes {
    /// All the arrays must have one length.
    pub(crate) fn new(element: usize, volume: &[usize], to: &Placement<'_>, from: &Placement<'_>) -> Self {
        let words = [&[0; 2 * WORDS], volume, from.offsets, from.dimensions, to.offsets, to.dimensions].concat();
        Self { element, rank: volume.len(), words }
    }

    /// Sets the addresses of the two whole arrays.
    pub(super) fn set_bases(&mut self, to: usize, from: usize) {
        (self.words[0], self.words[WORDS]) = (from, to);
    }

    /// How many bytes are copied.
    pub(super) fn bytes(&self) -> usize {
        self.words[2 * WORDS..][..self.rank].iter().fold(self.element, |bytes, &count| bytes.saturating_mul(count))
    }

    pub(super) fn words(&self) -> &[usize] {
        &self.words
    }

    /// Completes the structures for a copy of the words at `start`, and gives the source's address and the destination's.
    pub(super) fn describe(&mut self, start: usize) -> (usize, usize) {
        let Self { element, rank, .. } = *self;
        let address = |word: usize| start + word * size_of::<usize>();
        let array = |index: usize| address(2 * WORDS + index * rank);
        self.words[1..WORDS].copy_from_slice(&[element, rank, array(0), array(1), array(2)]);
        self.words[WORDS + 1..2 * WORDS].copy_from_slice(&[element, rank, array(0), array(3), array(4)]);
        (address(0), address(WORDS))
    }

    pub(super) fn describe_in_place(&mut self) -> (usize, usize) {
        let start = self.words.as_ptr().expose_provenance();
        self.describe(start)
    }
}

//! A copy of parts of a block as they were before something wrote to them.

use crate::range_set::RangeSet;
use std::ops::Range;

const CHUNK: usize = 4096;

/// Makes `copy` equal to `source`. What is equal already is not written, so zeros take no memory.
pub(crate) fn copy_differences(copy: &mut [u8], source: &[u8]) {
    for (copy, source) in copy.chunks_mut(CHUNK).zip(source.chunks(CHUNK)).filter(|(copy, source)| copy != source) {
        copy.copy_from_slice(source);
    }
}

pub(crate) struct BeforeImage {
    pub(crate) bytes: Vec<u8>,
    /// The offsets at which it has a value.
    pub(crate) valid: RangeSet,
}

impl BeforeImage {
    pub(crate) fn new(length: usize) -> Self {
        Self { bytes: vec![0; length], valid: RangeSet::default() }
    }

    /// Copies those parts of `range` for which it has no value yet, and gives them.
    pub(crate) fn capture(&mut self, block: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
        let missing = Vec::from_iter(self.valid.gaps(range));
        for part in &missing {
            copy_differences(&mut self.bytes[part.clone()], &block[part.clone()]);
            self.valid.insert(part.clone());
        }
        missing
    }

    /// The offsets in `range` at which the block has changed since.
    pub(crate) fn changes<'a>(&'a self, block: &'a [u8], range: Range<usize>) -> impl Iterator<Item = usize> + 'a {
        let pieces =
            |part: Range<usize>| part.clone().step_by(CHUNK).map(move |start| start..part.end.min(start + CHUNK));
        let changed =
            self.valid.within(range).flat_map(pieces).filter(|piece| block[piece.clone()] != self.bytes[piece.clone()]);
        changed.flatten().filter(|&offset| block[offset] != self.bytes[offset])
    }
}

//! The local memory of a warp's threads.
//!
//! Lanes mostly use the same local address, so each 8 bytes of it are kept like a register: side by side for all
//! lanes, and once if they are uniform.

use super::POISON;
use super::registers::{Register, Write};
use crate::code::{Row, window};
use crate::module::GRANULE;

/// Where a kernel's frame starts. It is not 0, which compilers take for the null pointer.
pub(super) const FIRST_LOCAL_ADDRESS: u64 = 16;

#[derive(Default)]
pub(super) struct Local {
    words: Vec<Register>,
    /// How many words the stack has had at most, since the block started.
    used: usize,
}

/// Some bytes of a word.
#[derive(Clone, Copy)]
pub(super) struct Field {
    start: u64,
    mask: u64,
}

impl Field {
    #[inline]
    pub(super) fn read(self, word: u64) -> u64 {
        (word & self.mask) >> self.start
    }

    #[inline(never)]
    pub(super) fn read_all(self, words: &Row, values: &mut Row) {
        values.iter_mut().zip(words).for_each(|(value, word)| *value = self.read(*word));
    }

    #[inline]
    pub(super) fn write(self, word: u64, value: u64) -> u64 {
        word & !self.mask | value << self.start & self.mask
    }
}

impl Local {
    pub(super) fn clear(&mut self) {
        self.used = 0;
    }

    /// Makes the addresses below `top` valid.
    #[inline]
    pub(super) fn reserve(&mut self, top: u64) {
        let used = (top.next_multiple_of(GRANULE) / 8) as usize;
        if used > self.used {
            self.words.resize_with(used.max(self.words.len()), Register::default);
            for word in &mut self.words[self.used..used] {
                word.set(u64::from_ne_bytes([POISON; 8]), Write { mask: !0, is_whole: true });
            }
            self.used = used;
        }
    }

    /// The word that holds `bytes` bytes at a generic address, if that is valid and aligned.
    #[inline]
    pub(super) fn word(&mut self, address: u64, bytes: u64) -> Option<(&mut Register, Field)> {
        let offset = address.wrapping_sub(window::LOCAL);
        let is_valid = offset >= FIRST_LOCAL_ADDRESS && offset / 8 < self.used as u64 && offset & (bytes - 1) == 0;
        let start = offset % 8 * 8;
        let field = Field { start, mask: u64::MAX >> (64 - 8 * bytes) << start };
        is_valid.then(|| (&mut self.words[offset as usize / 8], field))
    }
}

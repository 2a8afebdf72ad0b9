//! Blocks that several allocations are parts of. Such a block is idle again when its last part has been released.

use super::allocation::Allocation;
use crate::DevicePtr;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct SharedBlocks {
    blocks: BTreeMap<DevicePtr, SharedBlock>,
    /// The size of those that have lost some of their parts.
    partly_used_bytes: usize,
}

struct SharedBlock {
    whole: Allocation,
    parts: usize,
    is_partly_used: bool,
    /// How many bytes at its start are still free for one more part.
    headroom: usize,
}

impl SharedBlocks {
    pub(super) fn add(&mut self, whole: Allocation, parts: usize, headroom: usize) {
        self.blocks.insert(whole.address(), SharedBlock { whole, parts, is_partly_used: false, headroom });
    }

    pub(super) fn partly_used_bytes(&self) -> usize {
        self.partly_used_bytes
    }

    /// A part of `bytes` that ends where the headroom does, if there is a block at `start` and it has that much.
    pub(super) fn take_headroom(&mut self, start: DevicePtr, bytes: usize) -> Option<DevicePtr> {
        let block = self.blocks.get_mut(&start)?;
        let offset = block.headroom.checked_sub(bytes)?;
        (block.headroom, block.parts) = (0, block.parts + 1);
        Some(start.offset(offset))
    }

    /// Gives the whole block if this was its last part.
    #[inline(never)]
    pub(super) fn release(&mut self, part: &Allocation) -> Option<Allocation> {
        let (&start, block) = self.blocks.range_mut(..=part.address()).next_back().expect("a part has its block");
        let bytes = block.whole.placement.class.bytes();
        if !std::mem::replace(&mut block.is_partly_used, true) {
            self.partly_used_bytes += bytes;
        }
        block.parts -= 1;
        if block.parts > 0 {
            return None;
        }
        self.partly_used_bytes -= bytes;
        self.blocks.remove(&start).map(|block| block.whole)
    }
}

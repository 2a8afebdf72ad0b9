//! Blocks of device memory that no queue is using. The free lists are in host memory, since the host cannot write to a
//! GPU's blocks.

use super::allocation::{Allocation, Placement};
use super::size_class::SizeClass;
use crate::{DevicePtr, MemoryKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Small blocks are cut from slabs of this size, since malloc's overhead for each would exceed its size.
pub(super) const SLAB_BYTES: usize = 16 << 10;
const MAX_SLAB_BLOCK_BYTES: usize = 256;

/// The pool keeps at most this share of the device's memory, and at most [`MAX_IDLE_BYTES`].
const IDLE_SHARE: u64 = 16;
const MAX_IDLE_BYTES: u64 = 1 << 30;

pub(crate) struct Pool {
    idle: Box<[Vec<DevicePtr>; SizeClass::COUNT]>,
    /// Without what the last trim had to leave in slabs that are partly in use.
    idle_bytes: usize,
    max_idle_bytes: usize,
    /// The part of that which [`Self::make_room_for`] has added.
    room_bytes: usize,
    threshold: usize,
    max_block_bytes: usize,
    /// Blocks in use that are smaller than their class, and so are not kept even if there is room by then.
    unrounded: FxHashSet<DevicePtr>,
    slabs: BTreeSet<DevicePtr>,
    /// For an allocation with more than one reference, how many more. It is here since a release takes this lock
    /// anyway.
    extra_references: FxHashMap<DevicePtr, usize>,
}

impl Pool {
    pub(super) fn new(device_bytes: u64) -> Self {
        let max_idle_bytes = (device_bytes / IDLE_SHARE).min(MAX_IDLE_BYTES) as usize;
        let idle = Box::new([const { Vec::new() }; SizeClass::COUNT]);
        Self {
            idle,
            idle_bytes: 0,
            max_idle_bytes,
            room_bytes: 0,
            threshold: usize::MAX,
            max_block_bytes: max_idle_bytes,
            unrounded: FxHashSet::default(),
            slabs: BTreeSet::new(),
            extra_references: FxHashMap::default(),
        }
    }

    pub(super) fn set_threshold(&mut self, bytes: usize) {
        self.threshold = bytes;
        self.max_block_bytes = bytes.min(self.max_idle_bytes);
    }

    /// Raises the limits by one block of `class`, in place of any smaller one.
    pub(super) fn make_room_for(&mut self, class: SizeClass) {
        let more = class.bytes().saturating_sub(self.room_bytes);
        self.room_bytes += more;
        self.max_idle_bytes = self.max_idle_bytes.saturating_add(more);
        self.set_threshold(self.threshold);
    }

    pub(super) fn add_unrounded(&mut self, block: DevicePtr) {
        self.unrounded.insert(block);
    }

    pub(super) fn idle_bytes(&self) -> usize {
        self.idle_bytes
    }

    #[inline]
    pub(super) fn is_overfull(&self) -> bool {
        self.idle_bytes > self.max_idle_bytes
    }

    /// Whether no threshold could let it keep a block of this class.
    pub(super) fn never_keeps(&self, class: SizeClass) -> bool {
        class.bytes() > self.max_idle_bytes
    }

    #[inline]
    fn wants(&self, placement: Placement) -> bool {
        placement.kind == MemoryKind::Device && placement.class.bytes() <= self.max_block_bytes
    }

    pub(super) fn wants_slab_for(&self, placement: Placement) -> bool {
        self.wants(placement) && placement.class.bytes() <= MAX_SLAB_BLOCK_BYTES
    }

    pub(super) fn add_slab(&mut self, slab: DevicePtr, class: SizeClass) {
        let count = SLAB_BYTES / class.bytes();
        self.slabs.insert(slab);
        self.idle[class.index()].extend((0..count).rev().map(|index| slab.offset(index * class.bytes())));
        self.idle_bytes += count * class.bytes();
    }

    /// Returns the address of the allocation, if there is a block for it.
    #[inline]
    pub(crate) fn reuse(&mut self, placement: Placement) -> Option<DevicePtr> {
        let block = self.idle[placement.class.index()].pop_if(|_| placement.kind == MemoryKind::Device)?;
        self.idle_bytes = self.idle_bytes.saturating_sub(placement.class.bytes());
        Some(block.offset(placement.padding.into()))
    }

    pub(super) fn add_reference(&mut self, allocation: DevicePtr) {
        *self.extra_references.entry(allocation).or_default() += 1;
    }

    /// Returns whether that was the last reference.
    #[inline]
    pub(super) fn drop_reference(&mut self, allocation: &Allocation) -> bool {
        self.extra_references.is_empty() || !self.drop_extra_reference(allocation.address())
    }

    #[cold]
    fn drop_extra_reference(&mut self, allocation: DevicePtr) -> bool {
        let Some(count) = self.extra_references.get_mut(&allocation) else { return false };
        *count -= 1;
        if *count == 0 {
            self.extra_references.remove(&allocation);
        }
        true
    }

    /// Returns `false` if the block is to go back to the back end.
    #[inline]
    pub(super) fn keep(&mut self, allocation: &Allocation) -> bool {
        if !self.unrounded.is_empty() && self.unrounded.remove(&allocation.block()) {
            return false;
        }
        let is_kept = self.wants(allocation.placement) || slab_of(&self.slabs, allocation.block()).is_some();
        if is_kept {
            self.idle[allocation.placement.class.index()].push(allocation.block());
            self.idle_bytes += allocation.placement.class.bytes();
        }
        is_kept
    }

    /// Takes out every block and slab that can go back to the back end.
    pub(super) fn trim(&mut self) -> Vec<DevicePtr> {
        let mut to_free = Vec::new();
        for class in SizeClass::all() {
            let mut blocks = std::mem::take(&mut self.idle[class.index()]);
            blocks.sort_unstable();
            let mut rest = &blocks[..];
            while let Some(&first) = rest.first() {
                let slab = slab_of(&self.slabs, first);
                let count = slab.map_or(1, |slab| rest.partition_point(|&block| block < slab.offset(SLAB_BYTES)));
                if slab.is_none() || count == SLAB_BYTES / class.bytes() {
                    self.slabs.remove(&first);
                    to_free.push(first);
                } else {
                    self.idle[class.index()].extend(&rest[..count]);
                }
                rest = &rest[count..];
            }
        }
        self.idle_bytes = 0;
        to_free
    }
}

#[inline(never)]
fn slab_of(slabs: &BTreeSet<DevicePtr>, block: DevicePtr) -> Option<DevicePtr> {
    slabs.range(..=block).next_back().copied().filter(|slab| block < slab.offset(SLAB_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_is_made_for_one_large_block_unless_that_is_smaller_than_its_class() {
        let (mut pool, placement) = (Pool::new(1 << 40), Placement::anonymous(3 << 29, MemoryKind::Device));
        let [early, first, second] = [1, 2, 3].map(|number| DevicePtr(number << 32));
        assert!(pool.never_keeps(placement.class));
        pool.add_unrounded(early);
        pool.make_room_for(placement.class);
        pool.make_room_for(placement.class);
        assert!(!pool.keep(&placement.at(early)) && pool.keep(&placement.at(first)) && !pool.is_overfull());
        assert!(pool.keep(&placement.at(second)) && pool.is_overfull());
    }

    #[test]
    fn a_slab_goes_back_only_when_all_of_it_is_idle() {
        let (mut pool, placement) = (Pool::new(1 << 40), Placement::anonymous(48, MemoryKind::Device));
        let (slab, single) = (DevicePtr(0x10000), DevicePtr(0x10000 + SLAB_BYTES));
        pool.add_slab(slab, placement.class);
        let blocks = [(); 2].map(|()| pool.reuse(placement).unwrap());
        assert!(pool.keep(&placement.at(single)) && pool.keep(&placement.at(blocks[0])));
        assert_eq!(pool.trim(), [single]);

        pool.set_threshold(0);
        assert!(!pool.keep(&placement.at(single)) && pool.keep(&placement.at(blocks[1])));
        assert_eq!((pool.trim(), pool.reuse(placement)), (vec![slab], None));
    }
}

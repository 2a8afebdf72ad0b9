//! Blocks of device memory that no queue is using. The free lists are in host memory, since the host cannot write to a
//! GPU's blocks.

use super::allocation::{Allocation, Placement};
use super::shared_blocks::SharedBlocks;
use super::size_class::SizeClass;
use crate::backend::Pooling;
use crate::{DevicePtr, MemoryKind};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The pool keeps at most this share of the device's memory.
const IDLE_SHARE: u64 = 16;
/// Partly used shared blocks may take this share of that again.
const PARTLY_USED_SHARE: usize = 16;
/// Larger blocks are not rounded up to their class, since the rounding could be what exhausts the device.
const MAX_ROUNDED_BYTES: usize = 1 << 30;

pub(crate) struct Pool {
    idle: Box<[Vec<DevicePtr>; SizeClass::COUNT]>,
    /// Without the blocks that are stranded.
    idle_bytes: usize,
    max_idle_bytes: usize,
    max_rounded_bytes: usize,
    /// The part of both which [`Self::make_room_for`] has added.
    room_bytes: usize,
    threshold: usize,
    max_block_bytes: usize,
    pooling: Pooling,
    /// The sizes of the blocks in use that are smaller than their class.
    unrounded: FxHashMap<DevicePtr, usize>,
    idle_unrounded: Vec<Unrounded>,
    slabs: BTreeSet<DevicePtr>,
    pub(super) shared_blocks: SharedBlocks,
    history: Box<[History; SizeClass::COUNT]>,
    misses: u64,
    /// For an allocation with more than one reference, how many more. It is here since a release takes this lock
    /// anyway.
    extra_references: FxHashMap<DevicePtr, usize>,
}

struct Unrounded {
    block: DevicePtr,
    bytes: usize,
    class: SizeClass,
}

/// What is noted about a class, only on the paths that call the back end.
#[derive(Clone, Copy, Default)]
struct History {
    /// The number of the latest request that found no idle block.
    last_miss: u64,
    /// How many idle blocks had to be left in slabs that are partly in use.
    stranded: usize,
}

impl Pool {
    pub(super) fn new(device_bytes: u64, pooling: Pooling) -> Self {
        let max_idle_bytes = ((device_bytes / IDLE_SHARE) as usize).min(pooling.max_idle_bytes);
        Self {
            idle: Box::new([const { Vec::new() }; _]),
            idle_bytes: 0,
            max_idle_bytes,
            max_rounded_bytes: max_idle_bytes.min(MAX_ROUNDED_BYTES),
            room_bytes: 0,
            threshold: usize::MAX,
            max_block_bytes: max_idle_bytes,
            pooling,
            unrounded: FxHashMap::default(),
            idle_unrounded: Vec::new(),
            slabs: BTreeSet::new(),
            shared_blocks: SharedBlocks::default(),
            history: Box::new([History::default(); _]),
            misses: 0,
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
        self.max_rounded_bytes = self.max_rounded_bytes.saturating_add(more);
        self.set_threshold(self.threshold);
    }

    pub(super) fn add_unrounded(&mut self, block: DevicePtr, bytes: usize) {
        self.unrounded.insert(block, bytes);
    }

    pub(super) fn note_miss(&mut self, class: SizeClass) {
        self.misses += 1;
        self.history[class.index()].last_miss = self.misses;
    }

    pub(super) fn idle_bytes(&self) -> usize {
        self.idle_bytes
    }

    #[inline]
    pub(super) fn is_overfull(&self) -> bool {
        self.idle_bytes > self.max_idle_bytes
    }

    pub(super) fn rounds_up_to(&self, class: SizeClass) -> bool {
        // Without a pool nothing is gained, and a sanitizer would miss an overrun into the rounding.
        class.bytes() <= self.max_rounded_bytes && self.threshold > 0
    }

    #[inline]
    fn wants(&self, placement: Placement) -> bool {
        placement.kind == MemoryKind::Device && placement.class.bytes() <= self.max_block_bytes
    }

    /// One part keeps all of its block in use, so none is shared while many are kept like that.
    pub(super) fn may_share(&self, placement: Placement) -> bool {
        self.wants(placement) && self.shared_blocks.partly_used_bytes() <= self.max_idle_bytes / PARTLY_USED_SHARE
    }

    pub(super) fn wants_slab_for(&self, placement: Placement) -> bool {
        self.wants(placement)
            && !placement.class.is_whole()
            && placement.class.bytes() <= self.pooling.max_slab_block_bytes
    }

    pub(super) fn add_slab(&mut self, slab: DevicePtr, class: SizeClass) {
        let count = self.pooling.slab_bytes / class.bytes();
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

    /// The same among the blocks that are smaller than their class, for one of at least `bytes`.
    pub(super) fn reuse_unrounded(&mut self, placement: Placement, bytes: usize) -> Option<DevicePtr> {
        let fits = |idle: &mut Unrounded| {
            placement.kind == MemoryKind::Device && idle.class == placement.class && idle.bytes >= bytes
        };
        let idle = self.idle_unrounded.extract_if(.., fits).next()?;
        self.idle_bytes = self.idle_bytes.saturating_sub(idle.bytes);
        self.add_unrounded(idle.block, idle.bytes);
        Some(idle.block.offset(placement.padding.into()))
    }

    pub(super) fn add_reference(&mut self, allocation: DevicePtr) {
        *self.extra_references.entry(allocation).or_default() += 1;
    }

    /// Gives the allocation that owns the block, if nothing refers to that any more.
    #[inline]
    pub(super) fn drop_reference(&mut self, allocation: Allocation) -> Option<Allocation> {
        if !self.extra_references.is_empty() && self.drop_extra_reference(allocation.address()) {
            None
        } else if allocation.placement.class == SizeClass::PART {
            self.shared_blocks.release(&allocation)
        } else {
            Some(allocation)
        }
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
        if !self.unrounded.is_empty()
            && let Some(is_kept) = self.keep_if_unrounded(allocation)
        {
            return is_kept;
        }
        let is_kept = self.wants(allocation.placement) || self.slab_of(allocation.block()).is_some();
        if is_kept {
            self.idle[allocation.placement.class.index()].push(allocation.block());
            self.idle_bytes += allocation.placement.class.bytes();
        }
        is_kept
    }

    #[cold]
    fn keep_if_unrounded(&mut self, allocation: &Allocation) -> Option<bool> {
        let (block, Placement { class, kind, .. }) = (allocation.block(), allocation.placement);
        let bytes = self.unrounded.remove(&block)?;
        let is_kept = kind == MemoryKind::Device && bytes <= self.max_block_bytes;
        if is_kept {
            self.idle_unrounded.push(Unrounded { block, bytes, class });
            self.idle_bytes += bytes;
        }
        Some(is_kept)
    }

    /// Takes out every block and slab that can go back to the back end.
    pub(super) fn trim(&mut self) -> Vec<DevicePtr> {
        let mut to_free = Vec::new();
        SizeClass::all().for_each(|class| self.take_out(class, usize::MAX, &mut to_free));
        self.idle_bytes = 0;
        to_free
    }

    /// Takes out enough to be a little under the limit, beginning with the classes that have gone longest without a miss.
    /// A class that is still in use then misses, and is spared the next time.
    pub(super) fn shrink(&mut self) -> Vec<DevicePtr> {
        let (mut classes, mut to_free) = (Vec::from_iter(SizeClass::all()), Vec::new());
        classes.sort_by_key(|class| self.history[class.index()].last_miss);
        self.idle_bytes = classes.iter().map(|&class| self.idle_bytes_of(class)).sum();
        for class in classes {
            let excess = self.idle_bytes.saturating_sub(self.max_idle_bytes - self.max_idle_bytes / 8);
            if excess > 0 {
                self.idle_bytes -= self.idle_bytes_of(class);
                self.take_out(class, excess, &mut to_free);
                self.idle_bytes += self.idle_bytes_of(class);
            }
        }
        to_free
    }

    fn idle_bytes_of(&self, class: SizeClass) -> usize {
        let count = self.idle[class.index()].len().saturating_sub(self.history[class.index()].stranded);
        let unrounded = self.idle_unrounded.iter().filter(|idle| idle.class == class);
        count * class.bytes() + unrounded.map(|idle| idle.bytes).sum::<usize>()
    }

    /// Takes out blocks and wholly idle slabs of one class, until they make up `wanted` bytes or none is left.
    fn take_out(&mut self, class: SizeClass, mut wanted: usize, to_free: &mut Vec<DevicePtr>) {
        while wanted > 0
            && let Some(idle) = self.idle_unrounded.extract_if(.., |idle| idle.class == class).next()
        {
            to_free.push(idle.block);
            wanted = wanted.saturating_sub(idle.bytes);
        }
        let (mut blocks, mut stranded) = (std::mem::take(&mut self.idle[class.index()]), 0);
        blocks.sort_unstable();
        let mut rest = &blocks[..];
        while let Some(&first) = rest.first() {
            let (slab, slab_bytes) = (self.slab_of(first), self.pooling.slab_bytes);
            let count = slab.map_or(1, |slab| rest.partition_point(|&block| block < slab.offset(slab_bytes)));
            let is_idle = slab.is_none() || count == slab_bytes / class.bytes();
            if is_idle && wanted > 0 {
                self.slabs.remove(&first);
                to_free.push(first);
                wanted = wanted.saturating_sub(count * class.bytes());
            } else {
                stranded += if is_idle { 0 } else { count };
                self.idle[class.index()].extend(&rest[..count]);
            }
            rest = &rest[count..];
        }
        self.history[class.index()].stranded = stranded;
    }

    #[inline(never)]
    fn slab_of(&self, block: DevicePtr) -> Option<DevicePtr> {
        self.slabs.range(..=block).next_back().copied().filter(|slab| block < slab.offset(self.pooling.slab_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLAB_BYTES: usize = Pooling::HOST.slab_bytes;

    fn of_size(bytes: usize) -> Placement {
        Placement::anonymous(bytes, MemoryKind::Device)
    }

    #[test]
    fn room_is_made_for_one_large_block() {
        let (mut pool, placement) = (Pool::new(1 << 40, Pooling::HOST), of_size(3 << 29));
        let [early, first, second] = [1, 2, 3].map(|number| DevicePtr(number << 32));
        assert!(!pool.rounds_up_to(placement.class));
        pool.add_unrounded(early, 3 << 29);
        assert!(!pool.keep(&placement.at(early)));
        pool.make_room_for(placement.class);
        pool.make_room_for(placement.class);
        assert!(pool.rounds_up_to(placement.class) && pool.keep(&placement.at(first)) && !pool.is_overfull());
        assert!(pool.keep(&placement.at(second)) && pool.is_overfull());
    }

    #[test]
    fn without_a_pool_no_block_is_rounded_up() {
        let (mut pool, class) = (Pool::new(1 << 30, Pooling::HOST), SizeClass::fitting(400, 16));
        assert!(pool.rounds_up_to(class));
        pool.set_threshold(0);
        assert!(!pool.rounds_up_to(class));
    }

    #[test]
    fn a_block_that_is_smaller_than_its_class_serves_only_what_fits() {
        let mut pool = Pool::new(80 << 30, Pooling { max_idle_bytes: usize::MAX, ..Pooling::HOST });
        let (block, bytes) = (DevicePtr(1 << 40), (2 << 30) + 4096);
        assert!(!pool.rounds_up_to(of_size(bytes).class));
        pool.add_unrounded(block, bytes);
        for _ in 0..2 {
            assert!(pool.keep(&of_size(bytes).at(block)) && pool.idle_bytes() == bytes);
            assert_eq!((pool.reuse(of_size(bytes)), pool.reuse_unrounded(of_size(bytes + 1), bytes + 1)), (None, None));
            assert_eq!((pool.reuse_unrounded(of_size(bytes), bytes), pool.idle_bytes()), (Some(block), 0));
        }
        assert!(pool.keep(&of_size(bytes).at(block)));
        assert_eq!(pool.trim(), [block]);
    }

    #[test]
    fn an_overfull_pool_gives_up_only_the_excess_and_what_is_stale_first() {
        let (mut pool, stale, fresh) = (Pool::new(16 << 20, Pooling::HOST), of_size(64 << 10), of_size(256 << 10));
        let blocks = [1, 2, 3, 4, 5].map(|number| DevicePtr(number << 32));
        for (block, placement) in blocks.into_iter().zip([stale, fresh, fresh, fresh, fresh]) {
            pool.note_miss(placement.class);
            assert!(!pool.is_overfull() && pool.keep(&placement.at(block)));
        }
        assert!(pool.is_overfull());
        assert_eq!((pool.shrink(), pool.idle_bytes()), (blocks[..2].to_vec(), 768 << 10));
        assert_eq!(pool.trim(), blocks[2..]);
    }

    #[test]
    fn a_slab_goes_back_only_when_all_of_it_is_idle() {
        let (mut pool, placement) = (Pool::new(1 << 40, Pooling::HOST), of_size(48));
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

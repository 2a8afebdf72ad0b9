//! A device's memory: a pool of idle blocks over the back end's allocator, and the list of explicit allocations.

mod allocation;
mod budget;
mod pending;
mod pool;
mod shared_blocks;
mod size_class;

pub(crate) use allocation::{Allocation, AllocationRequest, Placement};
pub(crate) use pending::PendingReleases;

use crate::backend::{Backend, Lifetime, Pooling};
use crate::sync::{Mutex, MutexGuard, Rank, lock, lock_to_give};
use crate::{DevicePtr, Label, MemoryKind, Result};
use budget::Budget;
use pool::Pool;
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct Memory {
    backend: Arc<dyn Backend>,
    pooling: Pooling,
    pool: Mutex<Pool>,
    budget: Option<Mutex<Budget>>,
    explicit: Mutex<BTreeMap<DevicePtr, AllocationRequest>>,
}

/// What to do when the back end has no memory left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfFull {
    /// Wait for queued releases, empty the pool and try again.
    Reclaim,
    Fail,
}

/// All of a device's memory locks.
pub(crate) type MemoryForkGuard<'a> =
    (MutexGuard<'a, Pool>, MutexGuard<'a, BTreeMap<DevicePtr, AllocationRequest>>, Option<MutexGuard<'a, Budget>>);

impl Memory {
    pub(crate) fn lock_for_fork(&self) -> MemoryForkGuard<'_> {
        (self.pool(), lock(&self.explicit), self.budget.as_ref().map(lock))
    }

    pub(crate) fn new(backend: Arc<dyn Backend>, device_bytes: u64) -> Self {
        let budget =
            backend.has_memory_limit().then(|| Mutex::with_rank(Rank::MemoryBudget, Budget::new(device_bytes)));
        let pooling = backend.pooling();
        Self {
            backend,
            budget,
            pooling,
            pool: Mutex::new(Pool::new(device_bytes, pooling)),
            explicit: Mutex::default(),
        }
    }

    pub(crate) fn explicit_placement(&self, bytes: usize, kind: MemoryKind) -> Placement {
        let placement = Placement::anonymous(bytes, kind);
        if self.pooling.cuts_explicit { placement } else { Placement { class: placement.class.whole(), ..placement } }
    }

    pub(crate) fn set_pool_threshold(&self, bytes: usize) {
        self.pool().set_threshold(bytes);
        self.trim();
    }

    pub(crate) fn make_room_in_pool(&self, bytes: usize) {
        self.pool().make_room_for(Placement::anonymous(bytes, MemoryKind::Device).class);
    }

    pub(crate) fn idle_bytes(&self) -> usize {
        self.pool().idle_bytes()
    }

    #[inline]
    pub(crate) fn pool(&self) -> MutexGuard<'_, Pool> {
        lock(&self.pool)
    }

    /// Takes a block from the pool or the back end. `None` if the device is out of memory.
    pub(crate) fn take(
        &self,
        &AllocationRequest { placement, bytes, .. }: &AllocationRequest,
        if_full: IfFull,
    ) -> Result<Option<DevicePtr>> {
        let (mut pool, padding) = (self.pool(), usize::from(placement.padding));
        let Some(layout) = placement.class.layout() else { return Ok(None) };
        let needed = bytes.max(1) + padding;
        if let Some(address) = pool.reuse(placement).or_else(|| pool.reuse_unrounded(placement, needed)) {
            return Ok(Some(address));
        }
        pool.note_miss(placement.class);
        let uses_slab = self.budget.is_none() && pool.wants_slab_for(placement);
        let exact = (!pool.rounds_up_to(placement.class)).then_some(needed);
        drop(pool);
        let allocate =
            |bytes| self.allocate(Layout::from_size_align(bytes, layout.align()).unwrap_or(layout), placement.kind);
        if uses_slab && let Some(slab) = allocate(self.pooling.slab_bytes)? {
            let mut pool = self.pool();
            pool.add_slab(slab, placement.class);
            return Ok(pool.reuse(placement));
        }
        let mut block = allocate(exact.unwrap_or(layout.size()))?;
        if block.is_none() && if_full == IfFull::Reclaim {
            self.backend.reclaim();
            self.trim();
            // Releases may have left a block in a slab that is still in use.
            if let Some(address) = self.pool().reuse(placement) {
                return Ok(Some(address));
            }
            block = allocate(exact.unwrap_or(layout.size()))?;
        }
        if let (Some(block), Some(bytes)) = (block, exact) {
            self.pool().add_unrounded(block, bytes);
        }
        Ok(block.map(|block| block.offset(padding)))
    }

    pub(crate) fn shares_blocks(&self, lifetime: Lifetime) -> bool {
        Some(lifetime) <= self.pooling.shares_blocks
    }

    /// A block for that many [parts](Placement::as_part), which start after `headroom`. `None` if they are to have their
    /// own, whose allocation reports any failure.
    pub(crate) fn take_shared_block(&self, bytes: usize, parts: usize, headroom: usize) -> Option<DevicePtr> {
        let bytes = bytes.max(size_class::MAX_ALIGNMENT);
        let placement =
            Some(Placement::anonymous(bytes, MemoryKind::Device)).filter(|&it| self.pool().may_share(it))?;
        let request = AllocationRequest { placement, bytes, host: None, label: Label::NONE };
        let block = self.take(&request, IfFull::Fail).ok()??;
        self.pool().shared_blocks.add(placement.at(block), parts, headroom);
        Some(block)
    }

    /// One more part of the shared block at `start`. That may be a later block than the caller means, or gone.
    pub(crate) fn take_headroom(&self, start: DevicePtr, bytes: usize) -> Option<DevicePtr> {
        self.pool().shared_blocks.take_headroom(start, bytes)
    }

    fn allocate(&self, layout: Layout, kind: MemoryKind) -> Result<Option<DevicePtr>> {
        let allocate = || self.backend.allocate(layout, kind);
        match self.budget.as_ref().filter(|_| kind != MemoryKind::Host) {
            Some(budget) => lock(budget).spend(layout.size(), allocate),
            None => allocate(),
        }
    }

    /// # Safety
    /// As for [`Backend::free`].
    unsafe fn free(&self, block: DevicePtr, kind: MemoryKind) {
        if let Some(budget) = &self.budget {
            lock(budget).refund(block);
        }
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.backend.free(block, kind) };
    }

    /// Takes back allocations that no queue is using.
    #[inline]
    pub(crate) fn put(&self, allocations: impl IntoIterator<Item = Allocation>) {
        let (mut pool, mut to_free) = (lock_to_give(&self.pool), Vec::new());
        for allocation in allocations {
            if let Some(allocation) = pool.drop_reference(allocation)
                && !pool.keep(&allocation)
            {
                to_free.push(allocation);
            }
        }
        let is_overfull = pool.is_overfull();
        drop(pool);
        for allocation in to_free {
            // SAFETY: the allocation owned the block, and is consumed.
            unsafe { self.free(allocation.block(), allocation.placement.kind) };
        }
        if is_overfull {
            self.give_back(Pool::shrink);
        }
    }

    /// Records an explicit allocation, which its owner will release by address.
    pub(crate) fn register(&self, address: DevicePtr, request: AllocationRequest) {
        lock(&self.explicit).insert(address, request);
    }

    pub(crate) fn registered_bytes(&self, address: DevicePtr) -> Option<usize> {
        lock(&self.explicit).get(&address).map(|request| request.bytes)
    }

    pub(crate) fn unregister(&self, address: DevicePtr) -> Option<AllocationRequest> {
        lock(&self.explicit).remove(&address)
    }

    /// Another reference to the explicit allocation that contains `address`. Its block is reused only after every
    /// reference has been passed to [`Self::put`].
    pub(crate) fn retain(&self, address: DevicePtr) -> Option<Allocation> {
        let (&start, &request) = lock(&self.explicit).range(..=address).next_back()?;
        if address >= start.offset(request.bytes) {
            return None;
        }
        self.pool().add_reference(start);
        Some(request.placement.at(start))
    }

    /// Gives every idle block back to the back end.
    fn trim(&self) {
        self.give_back(Pool::trim);
    }

    #[cold]
    fn give_back(&self, take_out: fn(&mut Pool) -> Vec<DevicePtr>) {
        let blocks = take_out(&mut self.pool());
        for block in blocks {
            // SAFETY: the pool owned the block, and holds only idle device memory.
            unsafe { self.free(block, MemoryKind::Device) };
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let explicit = std::mem::take(&mut *lock(&self.explicit));
        self.put(explicit.into_iter().map(|(address, request)| request.placement.at(address)));
        self.trim();
    }
}

//! A device's memory: a pool of idle blocks over the back end's allocator, and the list of explicit allocations.

mod allocation;
mod budget;
mod pool;
mod size_class;

pub(crate) use allocation::{Allocation, AllocationRequest, Placement};

use crate::backend::Backend;
use crate::sync::{Mutex, MutexGuard, Rank, lock, lock_to_give};
use crate::{DevicePtr, MemoryKind, Result};
use budget::Budget;
use pool::{Pool, SLAB_BYTES};
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct Memory {
    backend: Arc<dyn Backend>,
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
        Self { backend, budget, pool: Mutex::new(Pool::new(device_bytes)), explicit: Mutex::default() }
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
        let mut pool = self.pool();
        let Some(mut layout) = placement.class.layout() else { return Ok(None) };
        if let Some(address) = pool.reuse(placement) {
            return Ok(Some(address));
        }
        let uses_slab = self.backend.suits_slabs() && self.budget.is_none() && pool.wants_slab_for(placement);
        // Do not round up a block that is too large for the pool: the rounding could be what exhausts the device.
        let exact = pool.never_keeps(placement.class).then(|| bytes.max(1) + usize::from(placement.padding));
        layout = Layout::from_size_align(
            if uses_slab { SLAB_BYTES } else { exact.unwrap_or(layout.size()) },
            layout.align(),
        )
        .unwrap_or(layout);
        drop(pool);
        let mut block = self.allocate(layout, placement.kind)?;
        if block.is_none() && if_full == IfFull::Reclaim {
            self.backend.reclaim();
            self.trim();
            block = self.allocate(layout, placement.kind)?;
        }
        if let (Some(block), Some(_)) = (block, exact) {
            self.pool().add_unrounded(block);
        }
        Ok(match block {
            Some(slab) if uses_slab => {
                let mut pool = self.pool();
                pool.add_slab(slab, placement.class);
                pool.reuse(placement)
            }
            block => block.map(|block| block.offset(placement.padding.into())),
        })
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
            if pool.drop_reference(&allocation) && !pool.keep(&allocation) {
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
            self.trim();
        }
    }

    /// Records an explicit allocation, which its owner will release by address.
    pub(crate) fn register(&self, address: DevicePtr, request: AllocationRequest) {
        lock(&self.explicit).insert(address, request);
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
    #[cold]
    fn trim(&self) {
        let blocks = self.pool().trim();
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

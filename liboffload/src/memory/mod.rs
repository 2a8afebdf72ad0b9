//! A device's memory: a pool of idle blocks over the back end's allocator, and the list of explicit allocations.

mod budget;
mod pool;
mod size_class;

use crate::backend::Backend;
use crate::sync::{Mutex, MutexGuard, Rank, lock, lock_to_give};
use crate::{DevicePtr, HostRange, Label, MemoryKind, Result};
use budget::Budget;
use pool::{Pool, SLAB_BYTES};
use rustc_hash::FxHashMap;
use size_class::{MAX_ALIGNMENT, MIN_ALIGNMENT, SizeClass};
use std::alloc::Layout;
use std::sync::Arc;

/// Memory that is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) fit: Fit,
    pub(crate) bytes: usize,
    /// The host address that it is for.
    pub(crate) host: Option<usize>,
    pub(crate) label: Label,
}

/// How an allocation lies in its block.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    class: SizeClass,
    /// From the block's start to the allocation's.
    padding: u8,
    kind: MemoryKind,
}

impl Fit {
    pub(crate) fn anonymous(bytes: usize, kind: MemoryKind) -> Self {
        Self { class: SizeClass::fitting(bytes, alignment_for_size(bytes)), padding: 0, kind }
    }

    /// Memory for `range` of the object at `base`. Compiled code relies on the object's alignment, which nobody
    /// passes, so the copy gets what the original has.
    #[inline(always)]
    pub(crate) fn mirroring(range: HostRange, base: usize, least: usize) -> Self {
        let largest = 1 << range.len().clamp(64, MAX_ALIGNMENT).ilog2();
        let least = if least <= MIN_ALIGNMENT { MIN_ALIGNMENT } else { least.min(MAX_ALIGNMENT).next_power_of_two() };
        let alignment = (1 << (base | largest).trailing_zeros()).max(least);
        let padding = range.start & (alignment - 1);
        Self {
            class: SizeClass::fitting(range.len() + padding, alignment),
            padding: padding as u8,
            kind: MemoryKind::Device,
        }
    }

    /// Takes over the allocation at `address`, which was made to this fit.
    #[inline(always)]
    pub(crate) fn at(self, address: DevicePtr) -> Allocation {
        Allocation { address, fit: self }
    }
}

/// A type is at least as large as its alignment.
#[inline]
fn alignment_for_size(bytes: usize) -> usize {
    1 << bytes.clamp(MIN_ALIGNMENT, MAX_ALIGNMENT).ilog2()
}

/// Owns a block until it is passed to [`Memory::put`].
#[must_use]
pub(crate) struct Allocation {
    address: DevicePtr,
    fit: Fit,
}

impl Allocation {
    pub(crate) fn address(&self) -> DevicePtr {
        self.address
    }

    #[inline(always)]
    fn block(&self) -> DevicePtr {
        DevicePtr(self.address.0 - usize::from(self.fit.padding))
    }
}

pub(crate) struct Memory {
    backend: Arc<dyn Backend>,
    pool: Mutex<Pool>,
    budget: Option<Mutex<Budget>>,
    explicit: Mutex<FxHashMap<DevicePtr, Request>>,
}

/// All of a device's memory locks.
pub(crate) type Stilled<'a> =
    (MutexGuard<'a, Pool>, MutexGuard<'a, FxHashMap<DevicePtr, Request>>, Option<MutexGuard<'a, Budget>>);

impl Memory {
    pub(crate) fn still(&self) -> Stilled<'_> {
        (self.pool(), lock(&self.explicit), self.budget.as_ref().map(lock))
    }

    pub(crate) fn new(backend: Arc<dyn Backend>, device_bytes: u64) -> Self {
        let budget = backend.is_rationed().then(|| Mutex::with_rank(Rank::MemoryBudget, Budget::new(device_bytes)));
        Self { backend, budget, pool: Mutex::new(Pool::new(device_bytes)), explicit: Mutex::default() }
    }

    pub(crate) fn set_pool_threshold(&self, bytes: usize) {
        self.pool().set_threshold(bytes);
        self.trim();
    }

    pub(crate) fn idle_bytes(&self) -> usize {
        self.pool().idle_bytes()
    }

    #[inline(always)]
    pub(crate) fn pool(&self) -> MutexGuard<'_, Pool> {
        lock(&self.pool)
    }

    /// `None` if there is not that much.
    pub(crate) fn take(&self, &Request { fit, bytes, .. }: &Request) -> Result<Option<DevicePtr>> {
        let mut pool = self.pool();
        let Some(mut layout) = fit.class.layout() else { return Ok(None) };
        if let Some(address) = pool.reuse(fit) {
            return Ok(Some(address));
        }
        let is_cut = self.backend.suits_slabs() && self.budget.is_none() && pool.wants_slab_for(fit);
        // A block that is too large ever to be kept need not be rounded up, which could be what does not fit.
        let exact = pool.never_keeps(fit.class).then(|| bytes.max(1) + usize::from(fit.padding));
        layout =
            Layout::from_size_align(if is_cut { SLAB_BYTES } else { exact.unwrap_or(layout.size()) }, layout.align())
                .unwrap_or(layout);
        drop(pool);
        let mut block = self.allocate(layout, fit.kind)?;
        if block.is_none() {
            self.backend.reclaim();
            self.trim();
            block = self.allocate(layout, fit.kind)?;
        }
        Ok(match block {
            Some(slab) if is_cut => {
                let mut pool = self.pool();
                pool.add_slab(slab, fit.class);
                pool.reuse(fit)
            }
            block => block.map(|block| block.offset(fit.padding.into())),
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
        self.budget.iter().for_each(|budget| lock(budget).refund(block));
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.backend.free(block, kind) };
    }

    /// Takes back allocations that no queue is using.
    #[inline(always)]
    pub(crate) fn put(&self, allocations: impl IntoIterator<Item = Allocation>) {
        let (mut pool, mut unwanted) = (lock_to_give(&self.pool), Vec::new());
        for allocation in allocations {
            if !pool.keep(&allocation) {
                unwanted.push(allocation);
            }
        }
        let is_overfull = pool.is_overfull();
        drop(pool);
        for allocation in unwanted {
            // SAFETY: the allocation owned the block, and is consumed.
            unsafe { self.free(allocation.block(), allocation.fit.kind) };
        }
        if is_overfull {
            self.trim();
        }
    }

    /// Keeps an allocation whose user knows it by address alone.
    pub(crate) fn register(&self, address: DevicePtr, request: Request) {
        lock(&self.explicit).insert(address, request);
    }

    pub(crate) fn unregister(&self, address: DevicePtr) -> Option<Request> {
        lock(&self.explicit).remove(&address)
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
        self.put(explicit.into_iter().map(|(address, request)| request.fit.at(address)));
        self.trim();
    }
}

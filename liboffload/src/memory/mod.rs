//! A device's memory: a pool of idle blocks over the back end's allocator, and the list of explicit allocations.

mod size_class;

use crate::backend::Backend;
use crate::sync::lock;
use crate::{DevicePtr, HostRange, Label, Result};
use rustc_hash::FxHashMap;
use size_class::{MAX_ALIGNMENT, MIN_ALIGNMENT, SizeClass};
use std::alloc::Layout;
use std::sync::{Arc, Mutex};

/// The pool keeps at most this share of the device's memory, and at most [`MAX_IDLE_BYTES`].
const IDLE_SHARE: u64 = 16;
const MAX_IDLE_BYTES: u64 = 1 << 30;

/// Who can reach an allocation. On a CPU device, the three are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The device alone.
    Device,
    /// Host memory that the device can reach too.
    Host,
    /// Memory that moves between them on demand.
    Shared,
}

#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) bytes: usize,
    /// The host address whose alignment the allocation shares.
    pub(crate) host: Option<usize>,
    alignment: usize,
    kind: MemoryKind,
}

impl Request {
    pub(crate) fn anonymous(bytes: usize, kind: MemoryKind) -> Self {
        Self { bytes, host: None, alignment: alignment_for_size(bytes), kind }
    }

    /// Memory for `range` of the object at `base`. Compiled code relies on the object's alignment, which nobody
    /// passes, so the copy gets what the original has.
    #[inline]
    pub(crate) fn mirroring(range: HostRange, base: usize, least: usize) -> Self {
        let largest = alignment_for_size(range.len()).max(64);
        let alignment =
            (1 << (base | largest).trailing_zeros()).max(least.clamp(MIN_ALIGNMENT, MAX_ALIGNMENT).next_power_of_two());
        Self { bytes: range.len(), host: Some(range.start), alignment, kind: MemoryKind::Device }
    }

    #[inline]
    fn padding(self) -> usize {
        self.host.unwrap_or(0) & (self.alignment - 1)
    }

    #[inline]
    fn class(self) -> Option<SizeClass> {
        SizeClass::fitting(self.bytes.checked_add(self.padding())?, self.alignment)
    }

    #[inline]
    fn fulfil(self, block: DevicePtr, class: SizeClass) -> Allocation {
        let Self { bytes, kind, .. } = self;
        Allocation { address: block.offset(self.padding()), bytes, padding: self.padding() as u8, class, kind }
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
    bytes: usize,
    /// From the block's start to `address`.
    padding: u8,
    class: SizeClass,
    kind: MemoryKind,
}

impl Allocation {
    #[inline]
    pub(crate) fn address(&self) -> DevicePtr {
        self.address
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    fn block(&self) -> DevicePtr {
        DevicePtr(self.address.0 - usize::from(self.padding))
    }
}

pub(crate) struct Memory {
    backend: Arc<dyn Backend>,
    pool: Mutex<Pool>,
    explicit: Mutex<FxHashMap<DevicePtr, (Allocation, Label)>>,
}

/// Blocks that no queue is using. The lists are on the host, which cannot write in every device's blocks.
struct Pool {
    idle: Box<[Vec<DevicePtr>; SizeClass::COUNT]>,
    idle_bytes: usize,
    max_idle_bytes: usize,
    max_block_bytes: usize,
}

impl Pool {
    #[inline]
    fn reuse(&mut self, request: Request, class: SizeClass) -> Option<Allocation> {
        let block = self.idle[class.index()].pop_if(|_| request.kind == MemoryKind::Device)?;
        self.idle_bytes -= class.bytes();
        Some(request.fulfil(block, class))
    }

    /// Gives the allocation back if it is not of a kind or size to keep.
    #[inline]
    fn keep(&mut self, allocation: Allocation) -> Option<Allocation> {
        let bytes = allocation.class.bytes();
        if allocation.kind != MemoryKind::Device || bytes > self.max_block_bytes {
            return Some(allocation);
        }
        self.idle[allocation.class.index()].push(allocation.block());
        self.idle_bytes += bytes;
        None
    }
}

impl Memory {
    pub(crate) fn new(backend: Arc<dyn Backend>, device_bytes: u64) -> Self {
        let max_idle_bytes = (device_bytes / IDLE_SHARE).min(MAX_IDLE_BYTES) as usize;
        let idle = Box::new([const { Vec::new() }; SizeClass::COUNT]);
        let pool = Pool { idle, idle_bytes: 0, max_idle_bytes, max_block_bytes: max_idle_bytes };
        Self { backend, pool: Mutex::new(pool), explicit: Mutex::default() }
    }

    pub(crate) fn set_pool_threshold(&self, bytes: usize) {
        let mut pool = lock(&self.pool);
        pool.max_block_bytes = bytes.min(pool.max_idle_bytes);
        drop(pool);
        self.trim();
    }

    pub(crate) fn idle_bytes(&self) -> usize {
        lock(&self.pool).idle_bytes
    }

    /// `None` if there is not that much.
    #[inline]
    pub(crate) fn take(&self, request: Request) -> Result<Option<Allocation>> {
        let Some(class) = request.class() else { return Ok(None) };
        let reused = lock(&self.pool).reuse(request, class);
        reused.map_or_else(|| self.allocate(request, class), |reused| Ok(Some(reused)))
    }

    /// Meets those requests that the pool has a block for, under one lock.
    #[inline]
    pub(crate) fn reuse_many<'a>(&self, requests: impl Iterator<Item = (Request, &'a mut Option<Allocation>)>) {
        let mut pool = lock(&self.pool);
        for (request, allocation) in requests {
            *allocation = request.class().and_then(|class| pool.reuse(request, class));
        }
    }

    /// Takes back allocations that no queue is using.
    #[inline]
    pub(crate) fn put(&self, allocations: impl IntoIterator<Item = Allocation>) {
        let mut pool = lock(&self.pool);
        let unwanted: Vec<_> = allocations.into_iter().filter_map(|allocation| pool.keep(allocation)).collect();
        let is_overfull = pool.idle_bytes > pool.max_idle_bytes;
        drop(pool);
        for allocation in unwanted {
            // SAFETY: the allocation owned the block, and is consumed.
            unsafe { self.backend.free(allocation.block(), allocation.kind) };
        }
        if is_overfull {
            self.trim();
        }
    }

    /// Keeps an allocation whose user knows it by address alone.
    pub(crate) fn register(&self, allocation: Allocation, label: Label) -> DevicePtr {
        let address = allocation.address;
        lock(&self.explicit).insert(address, (allocation, label));
        address
    }

    pub(crate) fn unregister(&self, address: DevicePtr) -> Option<(Allocation, Label)> {
        lock(&self.explicit).remove(&address)
    }

    fn allocate(&self, request: Request, class: SizeClass) -> Result<Option<Allocation>> {
        let mut layout = class.layout();
        // A block that is too large ever to be kept need not be rounded up, which could be what does not fit.
        if class.bytes() > lock(&self.pool).max_idle_bytes {
            layout =
                Layout::from_size_align(request.bytes.max(1) + request.padding(), layout.align()).unwrap_or(layout);
        }
        let mut block = self.backend.allocate(layout, request.kind)?;
        if block.is_none() {
            self.backend.reclaim();
            self.trim();
            block = self.backend.allocate(layout, request.kind)?;
        }
        Ok(block.map(|block| request.fulfil(block, class)))
    }

    /// Gives every idle block back to the back end.
    #[cold]
    fn trim(&self) {
        let mut pool = lock(&self.pool);
        pool.idle_bytes = 0;
        let blocks: Vec<_> = SizeClass::all().flat_map(|class| std::mem::take(&mut pool.idle[class.index()])).collect();
        drop(pool);
        for block in blocks {
            // SAFETY: the pool owned the block, and holds only idle device memory.
            unsafe { self.backend.free(block, MemoryKind::Device) };
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let explicit = std::mem::take(&mut *lock(&self.explicit));
        self.put(explicit.into_values().map(|(allocation, _)| allocation));
        self.trim();
    }
}

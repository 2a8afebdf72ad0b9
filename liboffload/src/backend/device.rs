//! What a kind of device must provide, before and after it has started.

use super::module::Module;
use super::stream::{Stream, StreamKind};
use crate::{DeviceId, DevicePtr, HostRange, Import, Limit, MemoryKind, NativeDevice, Result};
use offload_isolated::protocol::HelperFunction;
use std::alloc::Layout;
use std::sync::Arc;

/// A device that has not been started.
pub(crate) trait Driver: Send + Sync {
    /// How well the image suits the device, more being better.
    fn fit(&self, image: &[u8], architecture: &str) -> Result<u32, ImageMismatch>;

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>>;

    /// See [`Device::lease_in_current_context`](crate::Device::lease_in_current_context).
    fn start_in_current_context(&self, id: DeviceId) -> Result<Arc<dyn Backend>> {
        self.start(id)
    }
}

/// Why a device cannot run an image.
pub(crate) enum ImageMismatch {
    Format,
    /// It is for the same kind of device, but for this other model.
    Architecture(String),
}

/// How long the ranges that a batch creates are mapped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lifetime {
    /// For one kernel, so the program's host code does not get their addresses.
    Brief,
    Lasting,
}

/// What suits a device's allocator.
#[derive(Clone, Copy)]
pub(crate) struct Pooling {
    /// Small blocks are cut from slabs of this size.
    pub(crate) slab_bytes: usize,
    /// The largest such block, which is at most 64 KiB; 0 for none.
    pub(crate) max_slab_block_bytes: usize,
    /// Whether explicit allocations may be such blocks too.
    pub(crate) cuts_explicit: bool,
    /// The longest lifetime of ranges that may share a block.
    pub(crate) shares_blocks: Option<Lifetime>,
    /// The most idle memory to keep, however large the device is.
    pub(crate) max_idle_bytes: usize,
}

impl Pooling {
    /// For an allocator like malloc, whose overhead for a small block exceeds its size.
    pub(crate) const HOST: Self = Self {
        slab_bytes: 16 << 10,
        max_slab_block_bytes: 256,
        cuts_explicit: true,
        shares_blocks: None,
        max_idle_bytes: 1 << 30,
    };
}

/// A started device. Dropping it stops the device.
pub(crate) trait Backend: Send + Sync {
    /// Takes memory that any stream can use at once. The layout is never empty. `None` if there is not that much.
    fn allocate(&self, layout: Layout, kind: MemoryKind) -> Result<Option<DevicePtr>>;

    /// # Safety
    /// `address` must come from `allocate` with the same `kind`, and no work may use it any more.
    unsafe fn free(&self, address: DevicePtr, kind: MemoryKind);

    fn pooling(&self) -> Pooling;

    /// Whether the core must keep allocations within the stated memory size, since the device would give more.
    fn has_memory_limit(&self) -> bool {
        false
    }

    /// Waits for the releases that streams have deferred, and runs them. It is for when memory has run out.
    fn reclaim(&self) {}

    fn free_bytes(&self) -> Option<u64> {
        None
    }

    fn create_stream(&self, kind: StreamKind) -> Result<Box<dyn Stream>>;

    /// A stream that is ordered with the driver's default stream, if the device has one.
    fn create_ordered_stream(&self, kind: StreamKind) -> Result<Box<dyn Stream>> {
        self.create_stream(kind)
    }

    /// `None` if the device has no driver's streams.
    ///
    /// # Safety
    /// As for [`Lease::adopt_queue`](crate::Lease::adopt_queue).
    unsafe fn adopt_stream(&self, _stream: usize) -> Option<Result<Box<dyn Stream>>> {
        None
    }

    /// Whether its streams can copy between it and `peer`, whose memory is not in this process.
    fn copies_with(&self, _peer: DeviceId) -> bool {
        false
    }

    /// # Safety
    /// As for [`Lease::load_image`](crate::Lease::load_image).
    unsafe fn load(&self, parts: &[&[u8]], imports: &[Import<'_>]) -> Result<Arc<dyn Module>>;

    /// The address at which its kernels can call `function`, which is in a shared library of this process. `None` if
    /// the device runs no host code.
    fn locate(&self, _function: usize) -> Option<Result<usize>> {
        None
    }

    /// `None` if the device has no helper process.
    ///
    /// # Safety
    /// `function` must be sound to run there with these words.
    unsafe fn call_in_helper(&self, _function: HelperFunction, _words: &[usize]) -> Option<Result<usize>> {
        None
    }

    /// As [`Lease::watch_variable`](crate::Lease::watch_variable).
    fn watch_variable(&self, _address: DevicePtr, _bytes: usize, _accept: &mut dyn FnMut(usize)) -> Result<()> {
        Ok(())
    }

    fn native(&self) -> Option<NativeDevice> {
        None
    }

    fn set_limit(&self, _limit: Limit, _bytes: usize) -> Result<()> {
        Ok(())
    }

    fn limit(&self, _limit: Limit) -> Result<Option<usize>> {
        Ok(None)
    }

    /// As [`Lease::visit_running_kernels`](crate::Lease::visit_running_kernels).
    fn visit_running_kernels(&self, _visit: &mut dyn FnMut(&dyn std::fmt::Display)) {}

    /// # Safety
    /// As for [`Lease::pin`](crate::Lease::pin).
    unsafe fn pin(&self, _range: HostRange) -> Result<()> {
        Ok(())
    }

    fn unpin(&self, _start: usize) -> Result<()> {
        Ok(())
    }
}

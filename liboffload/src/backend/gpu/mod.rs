//! NVIDIA and AMD GPUs, through the vendor's driver, which is opened when one is first asked for.
//!
//! A device uses its primary context or the program's own, so other CUDA or HIP code in the process shares memory with it.

mod allocations;
mod api;
mod capture;
mod clock;
mod context;
mod current;
mod discovery;
mod driver_stream;
mod event;
mod exit;
mod gather;
mod held;
mod issue;
mod launches;
mod module;
mod parallel_copy;
mod refusal;
mod rows;
mod spans;
mod stream;
mod streams;
mod table;
mod target;
mod wait;

pub(crate) use api::Vendor;

use super::{Backend, Driver, ImageMismatch, Lifetime, Module, Pooling, Stream, StreamKind};
use crate::sync::{Mutex, lock};
use crate::{
    DeviceId, DeviceInfo, DeviceKind, DevicePtr, Embedding, Error, HostRange, ImageFormat, Import, Limit, MemoryKind,
    NativeDevice, Result,
};
use api::{Api, output};
use context::{Context, ContextChoice, Contexts};
use driver_stream::{Copies, Source};
use object::elf;
use std::alloc::Layout;
use std::ffi::c_int;
use std::sync::Arc;
use streams::Streams;
use table::{ATTACH_GLOBAL, HOST_PORTABLE_AND_MAPPED, Handle, LIMIT_HEAP_SIZE, LIMIT_STACK_SIZE, Status};
use target::Target;

const MAX_SLAB_BLOCK_BYTES: usize = 16 << 10;

pub(crate) fn open(vendor: Vendor) -> Result<()> {
    Api::open(vendor).map(drop)
}

/// Fails with the reason if there is no GPU.
pub(crate) fn discover(vendor: Vendor) -> Result<Vec<(DeviceInfo, Arc<dyn Driver>)>> {
    let api = Api::open(vendor)?;
    if exit::has_ended(vendor) {
        return Err(Error::DriverEnded { kind: vendor.kind() });
    }
    let found = discovery::list(api)?;
    context::watch_for_fork();
    let contexts: &Contexts = Box::leak(Box::new(Contexts::new(api, found.len())));
    Ok(found.into_iter().map(|(device, info)| (info, Arc::new(GpuDriver { contexts, device }) as _)).collect())
}

struct GpuDriver {
    contexts: &'static Contexts,
    device: c_int,
}

impl Driver for GpuDriver {
    fn fit(&self, image: &[u8], architecture: &str) -> Result<u32, ImageMismatch> {
        match (self.contexts.api.vendor, ImageFormat::of(image)) {
            (Vendor::Nvidia, ImageFormat::Elf(elf::EM_CUDA) | ImageFormat::Ptx)
            | (Vendor::Amd, ImageFormat::Elf(elf::EM_AMDGPU)) => Target::of(image).map_or(Ok(0), |target| {
                target.fit(architecture).ok_or_else(|| ImageMismatch::Architecture(target.to_string()))
            }),
            _ => Err(ImageMismatch::Format),
        }
    }

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>> {
        self.start_in(id, ContextChoice::Primary)
    }

    fn start_in_current_context(&self, id: DeviceId) -> Result<Arc<dyn Backend>> {
        self.start_in(id, ContextChoice::Current)
    }
}

impl GpuDriver {
    fn start_in(&self, id: DeviceId, choice: ContextChoice) -> Result<Arc<dyn Backend>> {
        let context = Context::retain(self.contexts, id, self.device, choice)?;
        let is_profiled = Embedding::current().is_driver_profiled.is_some_and(|is_profiled| is_profiled());
        let copies =
            if switch("OFFLOAD_GPU_GATHER")?.unwrap_or(!is_profiled) { Copies::Gathered } else { Copies::Separate };
        Ok(Arc::new(Gpu {
            streams: Arc::new(Streams::new(&context, copies)),
            context,
            pooling: pooling(id.kind())?,
            pinned_for_shared: Mutex::default(),
        }))
    }
}

fn switch(name: &'static str) -> Result<Option<bool>> {
    crate::settings::read(name, "on or off", |value| match value {
        "on" => Some(true),
        "off" => Some(false),
        _ => None,
    })
}

/// A driver's calls are slow, and freeing waits for the whole device. But a program that calls the driver too needs memory
/// of its own. It may also take a mapped object's address for that of a whole allocation, as `cudaIpcGetMemHandle` does.
fn pooling(kind: DeviceKind) -> Result<Pooling> {
    let is_shared = Embedding::current().could_call_driver.is_none_or(|could_call| could_call(kind));
    let (max_slab_block_bytes, shares_blocks) = match switch("OFFLOAD_GPU_SLABS")? {
        Some(false) => (0, None),
        None if is_shared => (0, Some(Lifetime::Brief)),
        _ => (MAX_SLAB_BLOCK_BYTES, Some(Lifetime::Lasting)),
    };
    Ok(Pooling {
        slab_bytes: 16 * MAX_SLAB_BLOCK_BYTES,
        max_slab_block_bytes,
        shares_blocks,
        // The program may give them to the driver, whose handles for other processes stand for whole allocations.
        cuts_explicit: false,
        max_idle_bytes: if is_shared { Pooling::HOST.max_idle_bytes } else { usize::MAX },
    })
}

struct Gpu {
    /// Blocks that stand in for managed memory, where the driver has none.
    pinned_for_shared: Mutex<Vec<DevicePtr>>,
    context: Arc<Context>,
    streams: Arc<Streams>,
    pooling: Pooling,
}

impl Gpu {
    fn stream_on(&self, kind: StreamKind, source: Source) -> Result<Box<dyn Stream>> {
        let created = self.streams.create(kind, source)?;
        Ok(match kind {
            StreamKind::Blocking => Box::new(stream::Blocking::new(created)),
            StreamKind::Concurrent => Box::new(stream::Concurrent::new(created)),
        })
    }
}

impl Backend for Gpu {
    // Drivers align every allocation to 256 bytes.
    fn allocate(&self, layout: Layout, kind: MemoryKind) -> Result<Option<DevicePtr>> {
        let bytes = layout.size();
        // SAFETY: each call gets a place for its result.
        let allocate = |api: &Api, address| unsafe {
            match kind {
                MemoryKind::Device => {
                    api.allocate(address, bytes).map(|()| self.context.allocations.add(*address, bytes))
                }
                MemoryKind::Host => api.allocate_pinned(address, bytes, HOST_PORTABLE_AND_MAPPED),
                MemoryKind::Shared => match api.allocate_managed(address, bytes, ATTACH_GLOBAL) {
                    // Both sides can reach pinned memory too, if more slowly.
                    Err(error) if error.status == Status::NOT_SUPPORTED => api
                        .allocate_pinned(address, bytes, HOST_PORTABLE_AND_MAPPED)
                        .map(|()| lock(&self.pinned_for_shared).push(DevicePtr(*address))),
                    outcome => outcome,
                },
            }
        };
        self.context.call(|api| match output(|address| allocate(api, address)) {
            Err(error) if error.status == Status::OUT_OF_MEMORY => Ok(None),
            outcome => outcome.map(|address| Some(DevicePtr(address))),
        })
    }

    unsafe fn free(&self, address: DevicePtr, kind: MemoryKind) {
        self.context.allocations.remove(address.0);
        let is_pinned = kind == MemoryKind::Host
            || lock(&self.pinned_for_shared).extract_if(.., |block| *block == address).next().is_some();
        // SAFETY: the caller promises that the block came from `allocate` and is unused.
        _ = self
            .context
            .call(|api| unsafe { if is_pinned { api.free_pinned(address.0) } else { api.free(address.0) } });
    }

    fn pooling(&self) -> Pooling {
        self.pooling
    }

    fn reclaim(&self) {
        self.streams.reclaim();
    }

    fn free_bytes(&self) -> Option<u64> {
        let mut total = 0;
        // SAFETY: the call gets a place for each result.
        let free = self.context.call(|api| output(|free| unsafe { api.memory_info(free, &raw mut total) }));
        free.ok().map(|free| free as u64)
    }

    fn create_stream(&self, kind: StreamKind) -> Result<Box<dyn Stream>> {
        self.stream_on(kind, Source::Pool)
    }

    fn create_ordered_stream(&self, kind: StreamKind) -> Result<Box<dyn Stream>> {
        self.stream_on(kind, Source::WithDefaultStream)
    }

    unsafe fn adopt_stream(&self, stream: usize) -> Option<Result<Box<dyn Stream>>> {
        Some(self.stream_on(StreamKind::Concurrent, Source::Program(Handle(stream))))
    }

    fn copies_with(&self, peer: DeviceId) -> bool {
        self.context.siblings.api.has_peer_copies() && peer.kind() == self.context.id.kind()
    }

    unsafe fn load(&self, parts: &[&[u8]], _: &[Import<'_>]) -> Result<Arc<dyn Module>> {
        // SAFETY: the caller vouches for the image.
        Ok(Arc::new(unsafe { module::GpuModule::load(&self.context, &self.streams, parts) }?))
    }

    fn native(&self) -> Option<NativeDevice> {
        Some(NativeDevice { device: self.context.device, context: self.context.handle.0 })
    }

    fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        // SAFETY: the call takes plain numbers.
        self.context.call(|api| unsafe { api.set_limit(limit_number(limit), bytes) })
    }

    fn limit(&self, limit: Limit) -> Result<Option<usize>> {
        // SAFETY: the call gets a place for its result.
        self.context.call(|api| output(|bytes| unsafe { api.limit(bytes, limit_number(limit)) })).map(Some)
    }

    fn visit_running_kernels(&self, visit: &mut dyn FnMut(&dyn std::fmt::Display)) {
        self.context.launches.visit_unfinished(visit);
    }

    unsafe fn pin(&self, range: HostRange) -> Result<()> {
        // SAFETY: the caller keeps the memory mapped until it is unpinned.
        self.context.call(|api| unsafe { api.pin(range.start, range.len(), HOST_PORTABLE_AND_MAPPED) })
    }

    fn unpin(&self, start: usize) -> Result<()> {
        self.streams.wait_for_device();
        // SAFETY: the driver checks the address, and no copy is using the memory.
        self.context.call(|api| unsafe { api.unpin(start) })
    }
}

fn limit_number(limit: Limit) -> c_int {
    match limit {
        Limit::StackBytes => LIMIT_STACK_SIZE,
        Limit::HeapBytes => LIMIT_HEAP_SIZE,
    }
}

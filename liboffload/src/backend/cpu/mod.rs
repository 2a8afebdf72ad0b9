//! The CPU device: the host's processors, with memory and image copies that are separate from the host program's.

mod execute;
mod module;
mod stream;

pub(crate) use execute::{call_kernel, copy_bytes};
pub(super) use module::Exports;
pub(crate) use stream::Immediate;

use super::worker::Worker;
use super::{Backend, Driver, ImageMismatch, Module, Pooling, Stream, StreamKind};
use crate::{DeviceId, DeviceInfo, DeviceKind, DevicePtr, Error, ImageFormat, Import, MemoryKind, Result};
use host_process::arch::{self, HUGE_PAGE_BYTES};
use std::alloc::Layout;
use std::sync::Arc;

const LARGE_BYTES: usize = 2 * HUGE_PAGE_BYTES;

/// For a block of the C library's heap. A large one then costs far fewer page faults and misses in the TLB.
pub fn prefer_huge_pages(start: usize, bytes: usize) {
    if bytes >= LARGE_BYTES {
        let first_page = arch::page_floor(start);
        // SAFETY: the advice changes no contents. It covers whole pages, so that the block's mapping is not split.
        unsafe { libc::madvise(first_page as *mut _, start + bytes - first_page, libc::MADV_HUGEPAGE) };
    }
}

/// `memory_limit` is the most memory that each device may have.
pub(crate) fn discover(count: usize, memory_limit: Option<u64>) -> impl Iterator<Item = (DeviceInfo, Arc<dyn Driver>)> {
    // SAFETY: `sysconf` has no preconditions.
    let limit = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(1);
    let info = DeviceInfo {
        kind: DeviceKind::Cpu,
        name: arch::processor_name(),
        uid: String::new(),
        architecture: std::env::consts::ARCH.to_owned(),
        compute_units: limit(libc::_SC_NPROCESSORS_ONLN) as usize,
        memory_bytes: memory_limit.unwrap_or_else(|| limit(libc::_SC_PHYS_PAGES) * arch::page_size() as u64),
        reaches_host_memory: true,
        gpu: None,
    };
    (0..count).map(move |index| {
        (
            DeviceInfo { uid: format!("CPU-{index}"), ..info.clone() },
            Arc::new(CpuDriver { has_memory_limit: memory_limit.is_some() }) as _,
        )
    })
}

struct CpuDriver {
    has_memory_limit: bool,
}

impl Driver for CpuDriver {
    fn fit(&self, image: &[u8], _: &str) -> Result<u32, ImageMismatch> {
        (ImageFormat::of(image) == ImageFormat::Elf(arch::ELF_MACHINE)).then_some(0).ok_or(ImageMismatch::Format)
    }

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Cpu { id, has_memory_limit: self.has_memory_limit }))
    }
}

struct Cpu {
    id: DeviceId,
    has_memory_limit: bool,
}

impl Backend for Cpu {
    fn allocate(&self, layout: Layout, _: MemoryKind) -> Result<Option<DevicePtr>> {
        let alignment =
            if layout.size() >= LARGE_BYTES { HUGE_PAGE_BYTES } else { layout.align().max(size_of::<usize>()) };
        let mut block = std::ptr::null_mut();
        // SAFETY: the alignment is a power of two and a multiple of a pointer's size.
        if unsafe { libc::posix_memalign(&mut block, alignment, layout.size()) } != 0 {
            return Ok(None);
        }
        prefer_huge_pages(block.addr(), layout.size());
        Ok(Some(DevicePtr(block.expose_provenance())))
    }

    unsafe fn free(&self, address: DevicePtr, _: MemoryKind) {
        // SAFETY: the caller promises that the block came from `allocate` and is unused.
        unsafe { libc::free(std::ptr::with_exposed_provenance_mut(address.0)) }
    }

    fn locate(&self, function: usize) -> Option<Result<usize>> {
        Some(Ok(function))
    }

    fn has_memory_limit(&self) -> bool {
        self.has_memory_limit
    }

    fn pooling(&self) -> Pooling {
        Pooling::HOST
    }

    fn create_stream(&self, kind: StreamKind) -> Result<Box<dyn Stream>> {
        Ok(match kind {
            StreamKind::Blocking => Box::new(Immediate::default()),
            StreamKind::Concurrent => Box::new(stream::Threaded(Worker::spawn(self.id)?)),
        })
    }

    unsafe fn load(&self, parts: &[&[u8]], imports: &[Import<'_>]) -> Result<Arc<dyn Module>> {
        let [image] = parts else { return Err(Error::Unsupported { device: self.id, what: "link images" }) };
        // SAFETY: the caller vouches for the image and the imports.
        Ok(Arc::new(unsafe { module::LocalImage::load(self.id, image, imports) }?))
    }
}

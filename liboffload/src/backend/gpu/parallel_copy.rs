//! Large copies between ordinary host memory and an NVIDIA GPU, on several threads.
//!
//! The driver takes such a copy through pinned memory on one thread, whose `memcpy` is several times slower than the bus.

use super::api::{Api, Vendor, output};
use super::context::{Context, Pooled, Resource, STAGING_BYTES};
use super::table::{CUDA_POINTER_MEMORY_TYPE, CUDA_USES_HOST_PAGE_TABLES, Handle};
use crate::{Result, settings};
use host_process::thread::{has_main_ended, without_signals};
use std::num::NonZero;
use std::ops::Range;
use std::ptr::{self, with_exposed_provenance_mut as at};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Eight come close to the limit of a PCIe 5 link.
const DEFAULT_MAX_THREADS: usize = 8;
/// With less to do, a thread does not repay its start.
const BYTES_PER_THREAD: usize = 4 << 20;

/// How many threads a copy may use.
#[derive(Clone, Copy)]
pub(super) enum ThreadLimit {
    /// As many as the calling thread has processors to run on, so that a bound rank takes none of another's.
    Processors,
    Fixed(usize),
}

impl ThreadLimit {
    pub(super) fn choose(api: &Api, device: i32) -> Result<Self> {
        let parse = |value: &str| value.parse().ok().filter(|count| (1..=64).contains(count));
        let setting = settings::read("OFFLOAD_GPU_COPY_THREADS", "a number from 1 to 64", parse)?;
        // SAFETY: the call gets a place for its result.
        let ask = |value| unsafe { api.attribute(value, CUDA_USES_HOST_PAGE_TABLES, device) };
        let uses_host_page_tables = || output(ask).is_ok_and(|value| value != 0);
        // HIP pins the program's own pages for a large copy, and a coherent GPU such as Grace Hopper's reads them directly.
        Ok(match api.vendor {
            Vendor::Nvidia if let Some(count) = setting => Self::Fixed(count),
            Vendor::Nvidia if !uses_host_page_tables() => Self::Processors,
            _ => Self::Fixed(1),
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    Upload,
    Download,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) way: Way,
    pub(super) host: usize,
    pub(super) device: usize,
    pub(super) bytes: usize,
}

impl Transfer {
    /// `None` if the driver is to make the copy.
    pub(super) fn threads(self, context: &Context) -> Option<usize> {
        // The driver's downloads are about twice as fast as one thread's, and its uploads no faster.
        let (least_bytes, least_threads) = match self.way {
            Way::Upload => (2 * BYTES_PER_THREAD, 2),
            Way::Download => (8 * BYTES_PER_THREAD, 4),
        };
        if self.bytes < least_bytes {
            return None;
        }
        let limit = match context.copy_threads {
            ThreadLimit::Fixed(count) => count,
            ThreadLimit::Processors => thread::available_parallelism().map_or(1, NonZero::get).min(DEFAULT_MAX_THREADS),
        };
        // After the end of `main`, glibc may exit a second time when a new thread ends.
        (limit >= least_threads && is_pageable(context, self.host) && !has_main_ended())
            .then(|| limit.min(self.bytes / BYTES_PER_THREAD))
    }

    /// Returns when the copy has finished.
    ///
    /// # Safety
    /// Both ends must be valid, and the work on `stream` that uses the host's end must have finished.
    pub(super) unsafe fn run(self, context: &Arc<Context>, stream: Handle, threads: usize) -> Result<()> {
        let job = Job { transfer: self, context, stream, next: AtomicUsize::new(0) };
        // SAFETY: the caller vouches for the transfer.
        let work = || unsafe { job.work() };
        thread::scope(|scope| {
            // The others do the part of a thread that cannot be started.
            let spawn = |_| thread::Builder::new().name("offload-copy".into()).spawn_scoped(scope, work).ok();
            let helpers = without_signals(|| Vec::from_iter((1..threads).map_while(spawn)));
            let own = work();
            helpers.into_iter().map(|helper| helper.join().expect("copying does not panic")).fold(own, Result::and)
        })
    }
}

/// Whether the driver knows nothing of `host`. It copies pinned and managed memory directly.
fn is_pageable(context: &Context, host: usize) -> bool {
    let (mut which, mut kind) = (CUDA_POINTER_MEMORY_TYPE, 0u32);
    let mut place = (&raw mut kind).expose_provenance();
    // SAFETY: the call gets one attribute, and a place of that attribute's type.
    let asked = context.call(|api| unsafe { api.pointer_attributes(1, &raw mut which, &raw mut place, host) });
    asked.is_ok() && kind == 0
}

struct Job<'a> {
    transfer: Transfer,
    context: &'a Arc<Context>,
    stream: Handle,
    /// The offset of the first chunk that no thread has taken.
    next: AtomicUsize,
}

/// A block of pinned memory, and the chunk that the GPU is copying to or from it.
struct Buffer {
    block: Pooled,
    in_flight: Option<(Range<usize>, Pooled)>,
}

impl Job<'_> {
    /// Each thread has two buffers, so that it works on one while the GPU works on the other.
    unsafe fn work(&self) -> Result<()> {
        let buffer = || self.context.borrow(Resource::Staging).map(|block| Buffer { block, in_flight: None });
        let mut buffers = [buffer()?, buffer()?];
        // SAFETY: the caller vouches for the transfer.
        let outcome = unsafe { self.copy_chunks(&mut buffers) };
        if outcome.is_err() {
            self.next.store(self.transfer.bytes, Ordering::Relaxed);
            // The buffers must be idle before they go back to the pool.
            // SAFETY: the stream is live.
            _ = self.context.call(|api| unsafe { api.await_stream(self.stream) });
        }
        outcome
    }

    unsafe fn copy_chunks(&self, [first, second]: &mut [Buffer; 2]) -> Result<()> {
        let (mut this, mut other) = (first, second);
        // SAFETY: the caller vouches for the transfer, and each chunk is in it and is this thread's alone.
        unsafe {
            loop {
                self.finish(this)?;
                let start = self.next.fetch_add(STAGING_BYTES, Ordering::Relaxed);
                if start >= self.transfer.bytes {
                    return self.finish(other);
                }
                self.begin(this, start..self.transfer.bytes.min(start + STAGING_BYTES))?;
                (this, other) = (other, this);
            }
        }
    }

    unsafe fn begin(&self, buffer: &mut Buffer, chunk: Range<usize>) -> Result<()> {
        let (Transfer { way, host, device, .. }, pinned) = (self.transfer, buffer.block.handle.0);
        let (host, device, bytes) = (host + chunk.start, device + chunk.start, chunk.len());
        // SAFETY: the caller vouches for the chunk, and the idle buffer has room for it.
        self.context.call(|api| unsafe {
            match way {
                Way::Upload => {
                    ptr::copy_nonoverlapping::<u8>(at(host), at(pinned), bytes);
                    api.upload(device, pinned, bytes, self.stream)
                }
                Way::Download => api.download(pinned, device, bytes, self.stream),
            }
        })?;
        buffer.in_flight = Some((chunk, self.context.record_event(Resource::Event, self.stream)?));
        Ok(())
    }

    unsafe fn finish(&self, buffer: &mut Buffer) -> Result<()> {
        let Some((chunk, end)) = buffer.in_flight.take() else { return Ok(()) };
        // SAFETY: the event is live, the caller vouches for the chunk, and the GPU has finished with the buffer.
        unsafe {
            self.context.call_on_handles(|api| api.await_event(end.handle))?;
            if let Way::Download = self.transfer.way {
                let (pinned, host) = (buffer.block.handle.0, self.transfer.host + chunk.start);
                ptr::copy_nonoverlapping::<u8>(at(pinned), at(host), chunk.len());
            }
        }
        Ok(())
    }
}

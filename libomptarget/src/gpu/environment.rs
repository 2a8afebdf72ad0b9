//! Gives an image what the device runtime expects to find in it. This is part of loading, so it raises no events.

use super::constructors::{self, Destructors};
use super::device::Gpu;
use super::globals::Globals;
use super::remote_calls::RemoteCalls;
use super::symbols::Symbols;
use crate::error::Result;
use liboffload::{DevicePtr, Image, Listener, Queue};

/// For `malloc` in clang 19's kernels on an AMD GPU, unless `LIBOMPTARGET_HEAP_SIZE` says otherwise.
const DEFAULT_HEAP_BYTES: usize = 512 << 20;

/// Fills in the image's environment, and runs its constructors. `indirect` pairs host and device functions.
pub(crate) fn set_up_image(
    gpu: &Gpu,
    queue: &Queue,
    image: &Image,
    symbols: &Symbols<'_>,
    indirect: &[(usize, DevicePtr)],
    remote_calls: RemoteCalls,
) -> Result<Destructors> {
    let mut globals = Globals { queue, image, symbols, blocks: Vec::new() };
    // Device code does a binary search of the table.
    let mut table: Vec<_> = indirect.iter().map(|&(host, function)| [host, function.0]).collect();
    table.sort_unstable();
    let pair = |low: u32, high: u32| low as usize | (high as usize) << 32;
    let environment = [
        pair(gpu.settings.debug_flags, gpu.device_count.cast_unsigned()),
        pair(gpu.number.cast_unsigned(), gpu.settings.shared_bytes),
        // The ticks in a second of the clock that `omp_get_wtime` reads.
        if gpu.is_amd() { 100_000_000 } else { 1_000_000_000 },
        globals.array(table.as_flattened())?.0,
        table.len(),
        // How many warps the device holds at a time.
        gpu.info.compute_units * (gpu.limits.max_unit_threads / gpu.limits.warp_size) as usize,
    ];
    globals.set("__omp_rtl_device_environment", &environment)?;
    const HEAP: &str = "__omp_rtl_device_memory_pool";
    if gpu.is_amd() && symbols.has(HEAP) {
        let bytes = gpu.settings.heap_bytes.unwrap_or(DEFAULT_HEAP_BYTES);
        let heap = globals.allocate(bytes)?;
        // SAFETY: the heap's first word, which the block has room for, counts the bytes in use.
        unsafe { queue.fill(heap, 0, bytes.min(size_of::<usize>()), Listener::NONE) }?;
        globals.set(HEAP, &[heap.0, bytes])?;
    }
    constructors::run(globals, remote_calls)
}

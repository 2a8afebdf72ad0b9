//! A GPU kernel's properties, and what it needs for each launch.

use super::device::Gpu;
use super::geometry::{Bounds, ExecutionMode};
use super::symbols::Symbols;
use liboffload::{Geometry, Kernel, Label, Listener, MemoryKind, Queue, Result};

/// What a kernel without reductions gets for its launch environment.
const NO_ENVIRONMENT: usize = usize::MAX;
/// The reduction buffer follows the launch environment at this distance, which keeps it aligned.
const ENVIRONMENT_BYTES: usize = 256;

pub(crate) struct KernelProperties {
    bounds: Bounds,
    shared_bytes: u32,
    /// How much its teams need for combining their results.
    reduction_bytes: usize,
}

impl KernelProperties {
    /// Reads the kernel's environment, a constant in the image: three bytes of which the last is the mode, and from
    /// offset 4 the least and most threads, the least and most teams, and a reduction's size and count.
    pub(crate) fn new(gpu: &Gpu, symbols: &Symbols<'_>, kernel: &Kernel) -> Self {
        let environment = symbols.contents(&format!("{}_kernel_environment", kernel.name())).unwrap_or_default();
        let number = |index: usize| {
            let bytes = environment.get(4 + 4 * index..).and_then(<[u8]>::first_chunk);
            bytes.and_then(|&bytes| u32::try_from(i32::from_le_bytes(bytes)).ok()).filter(|&number| number > 0)
        };
        let execution = match environment.get(2) {
            None | Some(0) => ExecutionMode::Bare,
            Some(1) => ExecutionMode::Generic,
            Some(3) => ExecutionMode::GenericSpmd,
            Some(6) => ExecutionMode::SpmdNoLoop,
            Some(_) => ExecutionMode::Spmd,
        };
        let settings = &gpu.settings;
        let (default_threads, default_teams) = if gpu.is_amd() {
            (256, settings.teams_per_unit.saturating_mul(gpu.info.compute_units.max(1) as u32))
        } else {
            (128, 3200)
        };
        let allowed = [gpu.limits.max_group_threads, settings.max_threads, kernel.max_threads()];
        let bounds = Bounds {
            execution,
            warp_size: gpu.limits.warp_size,
            default_threads: number(0).unwrap_or(0).max(default_threads),
            max_threads: allowed.into_iter().fold(number(1).unwrap_or(u32::MAX), u32::min),
            default_teams,
            max_teams: gpu.limits.max_groups.min(settings.max_teams),
            min_threads: settings.min_threads,
            reuses_teams: settings.reuses_teams,
        };
        let reduction_bytes = number(4).zip(number(5)).map_or(0, |(size, count)| size as usize * count as usize);
        Self { bounds, shared_bytes: settings.shared_bytes, reduction_bytes }
    }

    pub(crate) fn geometry(&self, asked: Geometry, iterations: u64) -> Geometry {
        Geometry { shared_bytes: asked.shared_bytes.max(self.shared_bytes), ..self.bounds.choose(asked, iterations) }
    }

    /// Runs `launch` with the kernel's launch environment. That is part of the launch, so it raises no events of its own.
    pub(crate) fn with_environment(&self, queue: &Queue, launch: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        if self.reduction_bytes == 0 {
            return launch(NO_ENVIRONMENT);
        }
        let bytes = ENVIRONMENT_BYTES + self.reduction_bytes;
        let block = queue.allocate(bytes, MemoryKind::Device, Label::NONE, Listener::NONE)?;
        // Two 32-bit counters that start at zero, and the buffer's address.
        let environment = [0, block.offset(ENVIRONMENT_BYTES).0].map(usize::to_le_bytes);
        // SAFETY: the block has room for the environment.
        let written = unsafe { queue.write(block, environment.as_flattened(), Label::NONE, Listener::NONE) };
        let outcome = written.and_then(|()| launch(block.0));
        // SAFETY: only the kernel uses the block, and that is on this queue.
        unsafe { queue.release(block, Listener::NONE) }?;
        outcome
    }
}

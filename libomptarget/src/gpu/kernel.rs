//! A GPU kernel's properties, and what it needs for each launch.

use super::device::Gpu;
use super::geometry::{Bounds, ExecutionMode};
use super::launch_environment::LaunchEnvironment;
use super::symbols::Symbols;
use crate::group_memory::{Fallback, Grant, Request};
use liboffload::{Geometry, Kernel, Result};

pub(crate) struct KernelProperties {
    bounds: Bounds,
    shared_bytes: u32,
    max_shared_bytes: u32,
    /// The size of one team's results, if teams combine theirs.
    reduction_bytes: usize,
    /// How many of those the buffer holds. It means nothing for clang 23, which has a slot for each team.
    reduction_slots: usize,
}

impl KernelProperties {
    /// Reads the kernel's environment, a constant in the image: three bytes of which the last is the mode, and from
    /// offset 4 the least and most threads, the least and most teams, a reduction's size, and up to clang 22 its count.
    pub(crate) fn new(gpu: &Gpu, symbols: &Symbols<'_>, kernel: &Kernel) -> Self {
        let environment = symbols.kernel_environment(kernel.name()).unwrap_or_default();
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
            max_grid_threads: if gpu.is_amd() { u32::MAX.into() } else { u64::MAX },
            min_threads: settings.min_threads,
            reuses_teams: settings.reuses_teams,
        };
        let [reduction_bytes, reduction_slots] = [4, 5].map(|index| number(index).unwrap_or(0) as usize);
        let (shared_bytes, max_shared_bytes) = (settings.shared_bytes, gpu.limits.group_shared_bytes);
        Self { bounds, shared_bytes, max_shared_bytes, reduction_bytes, reduction_slots }
    }

    pub(crate) fn geometry(&self, asked: Geometry, iterations: u64) -> Geometry {
        Geometry { shared_bytes: asked.shared_bytes.max(self.shared_bytes), ..self.bounds.choose(asked, iterations) }
    }

    pub(crate) fn has_reduction(&self) -> bool {
        self.reduction_bytes > 0
    }

    /// For clang 19 to 22, whose teams take turns at the slots of the reduction buffer.
    pub(crate) fn launch_environment(&self) -> LaunchEnvironment {
        LaunchEnvironment::UpToClang22 { buffer_bytes: self.reduction_bytes * self.reduction_slots }
    }

    /// For clang 23. It takes what cannot be shared memory out of `geometry`.
    pub(crate) fn launch_environment_23(
        &self,
        kernel: &Kernel,
        request: Request,
        geometry: &mut Geometry,
    ) -> Result<LaunchEnvironment> {
        // Without a fallback it is left to the driver, which may give more than every kernel can count on.
        let room = match request {
            Request { bytes: 0, .. } | Request { fallback: Fallback::Abort, .. } => u32::MAX,
            _ => self.max_shared_bytes.saturating_sub(kernel.static_shared_bytes()?),
        };
        let group_memory = request.grant(room).expect("any size fits where the program would stop");
        if !matches!(group_memory, Grant::Native(_)) {
            geometry.shared_bytes = self.shared_bytes;
        }
        let teams = geometry.groups[0].max(1) as usize;
        Ok(LaunchEnvironment::Clang23 { teams, reduction_bytes: self.reduction_bytes, group_memory })
    }
}

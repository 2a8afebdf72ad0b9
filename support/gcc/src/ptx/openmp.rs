//! What libgomp's device runtime, which is linked into an OpenMP image, expects of the host.

use liboffload::{DevicePtr, Kernel};

/// Each warp of an OpenMP kernel has a stack of this size in global memory, which the host supplies.
pub const STACK_BYTES: usize = 128 << 10;

/// The OpenMP settings that kernels read, laid out as from gcc 13. gcc 12's have only the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DeviceSettings {
    /// The GPU's OpenMP device number.
    pub device_number: i32,
    /// What `omp_get_default_device` gives in a kernel.
    pub default_device: i32,
    /// The most teams that a construct without `num_teams` gets; 0 for no limit.
    pub teams: i32,
    /// The same for the threads of each.
    pub teams_thread_limit: i32,
}

impl DeviceSettings {
    pub(super) fn to_bytes(self) -> Vec<u8> {
        [self.device_number, self.default_device, self.teams, self.teams_thread_limit].map(i32::to_ne_bytes).concat()
    }
}

/// How OpenMP uses one GPU.
#[derive(Clone, Copy, Debug)]
pub struct OpenMpDevice {
    /// Each image starts with these.
    pub settings: DeviceSettings,
    /// Whether kernels use the host's data where it is, `link` variables included.
    pub shares_memory: bool,
}

/// The kernel of a `target` region. It takes its frame's slots, its stacks, and the size of one stack.
pub struct RegionKernel {
    /// What to launch.
    pub kernel: Kernel,
    /// How many registers each of its threads has.
    pub registers: u32,
    /// Whether `omp_alloc` takes low-latency memory from the launch's dynamic shared memory, as from gcc 14.
    pub has_shared_pool: bool,
    /// Where its image's [`DeviceSettings`] are, if that has code which changes them.
    pub changeable_settings: Option<DevicePtr>,
}

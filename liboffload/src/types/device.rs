//! The identity and the constant properties of a device.

use std::fmt;

/// Names a device by its kind and its position in its [`Platform`](crate::Platform).
///
/// For a CPU device, the number is that position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId(pub usize);

impl DeviceId {
    const INDEX_BITS: u32 = 32;

    /// That of [`Platform::host_device`](crate::Platform::host_device).
    pub(crate) const HOST: Self = Self::new(DeviceKind::Cpu, (1 << Self::INDEX_BITS) - 1);

    pub(crate) const fn new(kind: DeviceKind, index: usize) -> Self {
        Self((kind as usize) << Self::INDEX_BITS | index)
    }

    /// The back end that drives the device.
    #[inline]
    pub fn kind(self) -> DeviceKind {
        DeviceKind::ALL.get(self.0 >> Self::INDEX_BITS).copied().unwrap_or(DeviceKind::Cpu)
    }

    /// Its position among the devices of that kind.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 & ((1 << Self::INDEX_BITS) - 1)
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            _ if *self == Self::HOST => f.pad("host"),
            DeviceKind::Cpu => self.0.fmt(f),
            kind => f.pad(&format!("{kind}:{}", self.index())),
        }
    }
}

/// The back end that drives a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processors, with separate memory and a separate copy of each image.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// An AMD GPU.
    Hip,
    /// Like `Cpu`, but kernels run in a helper process, and fault on a host address as a GPU's do.
    Isolated,
}

impl DeviceKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Cpu, Self::Cuda, Self::Hip, Self::Isolated];

    /// The name that settings and messages use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Isolated => "isolated",
        }
    }

    /// Whether its memory lies in this process, like the host's.
    #[inline]
    pub(crate) const fn shares_addresses(self) -> bool {
        matches!(self, Self::Cpu)
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A device's constant properties.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its back end.
    pub kind: DeviceKind,
    /// The hardware's name.
    pub name: String,
    /// Unique among the devices of the machine.
    pub uid: String,
    /// What its images are compiled for.
    pub architecture: String,
    /// How many processors it has.
    pub compute_units: usize,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// Whether its kernels can use any host address.
    pub reaches_host_memory: bool,
    /// What only a GPU has.
    pub gpu: Option<GpuInfo>,
}

/// A GPU's launch limits and other properties.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The threads in a warp or wavefront.
    pub warp_size: u32,
    /// The most threads that a group can have.
    pub max_group_threads: u32,
    /// The most groups that a launch can have in its first dimension.
    pub max_groups: u32,
    /// How many threads one compute unit holds at a time.
    pub max_unit_threads: u32,
    /// How many registers those threads share; 0 if the driver does not say.
    pub unit_registers: u32,
    /// The shared memory that any kernel's group can have.
    pub group_shared_bytes: u32,
    /// The compute units' highest clock rate; 0 if the driver does not say.
    pub clock_khz: u32,
    /// The same for its memory.
    pub memory_clock_khz: u32,
    /// The version of CUDA or HIP that the driver offers.
    pub driver_version: String,
}

/// The handles by which a GPU's driver knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NativeDevice {
    /// A `CUdevice` or `hipDevice_t`.
    pub device: i32,
    /// The `CUcontext` that it uses; 0 for HIP.
    pub context: usize,
}

/// Memory that a GPU sets aside for its kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Each thread's stack.
    StackBytes,
    /// The heap for `malloc` in a kernel.
    HeapBytes,
}

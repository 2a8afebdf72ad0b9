//! What can go wrong in the front end.

use host_process::arch::CLANG_TARGET;
use liboffload::{DeviceInfo, Label, Lease};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who runs the program.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the kernel used an illegal address, so the program ends here, as it would on a GPU")]
    StoppedByCheck,

    /// Boxed to keep results small.
    #[error(transparent)]
    Core(Box<liboffload::Error>),

    #[error("{0}{1}")]
    OutOfMemory(Box<liboffload::Error>, String),

    #[error("there is no device {number}; {}", device_numbers(*.count))]
    NoSuchDevice { number: i64, count: i32 },

    #[error("the device number is omp_invalid_device; set a valid one with a device clause or omp_set_default_device")]
    InvalidDevice,

    #[error("there is no device to offload to; set OFFLOAD_CPU_DEVICES to 1 or more")]
    NoDevices,

    #[error("gcc's OpenMP code needs libgomp.so.1, of gcc 9 or later, and there is none; link with -fopenmp")]
    NoLibgomp,

    #[error(transparent)]
    Ptx(Box<gcc_abi::ptx::LoadError>),

    /// A compiler's arguments or tables cannot be decoded.
    #[error("{0}")]
    Abi(String),

    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join(". And "))]
    NoGpu(Box<[Error]>),

    #[error("{error}; add {flag} when compiling and linking, or choose other devices with OFFLOAD_DEVICE_KINDS")]
    NoImageFits { error: Box<liboffload::Error>, flag: String },

    #[error("{error}, by adding {flag}")]
    OtherGpu { error: Box<liboffload::Error>, flag: String },

    #[error("the device code is only LLVM bitcode, and this runtime compiles none; link without -fopenmp-target-jit")]
    OnlyBitcode,

    #[error(
        "the program requires unified_shared_memory, but device {0} cannot reach ordinary host memory; \
         kernels can use only mapped data and the managed memory of omp_target_alloc"
    )]
    NoSharedMemory(liboffload::DeviceId),

    #[error("the code has no device image; give -fopenmp-targets={CLANG_TARGET} to the link step too")]
    NoImage,

    #[error("no registered image has this region; link with clang and -fopenmp-targets={CLANG_TARGET}")]
    UnknownRegion,

    #[error("'{name}' has {host} bytes on the host but {device} on the device; give it one definition for both")]
    VariableSize { name: String, host: usize, device: usize },

    #[error("{label} has the impossible size of {size} bytes at {begin:#x}; check the length of its array section")]
    BadSize { label: Label, begin: usize, size: i64 },

    #[error("{label} is a section of {size} bytes of a null pointer; allocate it first, or map no elements")]
    NullSection { label: Label, size: i64 },

    #[error(
        "{label} is attached through a descriptor of {size} bytes; only plain pointers, as in C and C++, are supported"
    )]
    Descriptor { label: Label, size: i64 },

    #[error(
        "each team asks for {bytes} bytes of groupprivate memory, but can have only {limit}; \
         ask for less, or use dyn_groupprivate with fallback(default_mem)"
    )]
    GroupMemory { bytes: u32, limit: u32 },

    #[error("its {0} is a null pointer")]
    NullPointer(&'static str),

    #[error("{0} bytes do not fit in the address space from the given address")]
    RangeOverflow(usize),

    #[error(
        "the subvolume has no dimensions, lacks an array or is too large to address; check volume, offsets and dimensions"
    )]
    BadRectangle,

    #[error("the host has no device memory to associate with; pass the number of a device")]
    AssociationOnHost,

    #[error("cannot load the tool {path}: {reason}")]
    ToolLoad { path: String, reason: String },

    #[error("the tool {path} is not started, since at most {limit} can run at once")]
    TooManyTools { path: String, limit: usize },

    #[error("{count} trace records of device {device} were dropped, since the tool gave no buffer with room for one")]
    DroppedRecords { device: i32, count: u64 },
}

impl From<liboffload::Error> for Error {
    #[cold]
    fn from(error: liboffload::Error) -> Self {
        Self::Core(Box::new(error))
    }
}

impl Error {
    /// Adds the flag with which clang builds for `device` to the core's reason why no image runs there.
    pub(crate) fn no_image_fits(error: liboffload::Error, device: &DeviceInfo) -> Self {
        let flag = match device.gpu {
            Some(_) => format!("--offload-arch={}", device.architecture.split(':').next().unwrap_or_default()),
            None => format!("-fopenmp-targets={CLANG_TARGET}"),
        };
        match error {
            liboffload::Error::WrongArchitecture { .. } => Self::OtherGpu { error: Box::new(error), flag },
            _ => Self::NoImageFits { error: Box::new(error), flag },
        }
    }

    /// Adds what has taken the memory, if that has run out.
    #[cold]
    pub(crate) fn with_largest(self, lease: &Lease) -> Self {
        match self {
            Self::Core(error) if matches!(*error, liboffload::Error::OutOfMemory { .. }) => {
                Self::OutOfMemory(error, lease.data().largest_in_words())
            }
            other => other,
        }
    }
}

fn device_numbers(count: i32) -> String {
    match count {
        0 => "there is only the host, which is number 0".to_owned(),
        _ => format!("use 0 to {} for a device, or {count} for the host", count - 1),
    }
}

//! What can go wrong in the front end. OpenACC has no way to return an error, so each ends the program.

use crate::device_type::DeviceType;
use gcc_abi::declared::HelperError;
use gcc_abi::ptx::LoadError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who runs the program.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// Boxed, to keep a `Result` small.
    #[error(transparent)]
    Core(Box<liboffload::Error>),

    #[error("{0}{1}")]
    OutOfMemory(Box<liboffload::Error>, String),

    #[error("the kernel used an illegal address, so OpenACC ends the program here, as it would on a GPU")]
    StoppedByCheck,

    #[error(transparent)]
    NotIsolated(Box<HelperError>),

    #[error("work on an async queue has failed: {0}")]
    QueuedWork(Box<liboffload::Error>),

    #[error("map kind {0:#x} is not known; build the program with a gcc from 12 to 16")]
    UnknownMapKind(u8),

    #[error("launch tag {0:#x} is not known; build the program with a gcc from 12 to 16")]
    UnknownLaunchTag(u32),

    #[error("the construct's flags {0:#x} are not known; build the program with a gcc from 12 to 16")]
    UnknownFlags(u32),

    #[error("a struct is said to have {0} members that do not follow it; build the program again")]
    BadStruct(usize),

    #[error("{size} bytes at {address:#x} is no possible array section; check its length")]
    BadSection { address: usize, size: isize },

    #[error(
        "the dummy array at {0:#x} runs backwards, and gcc does not say how far; map or update the array that it is a \
         slice of"
    )]
    ReversedSlice(usize),

    #[error("there is no device of type {0}; use acc_device_default, acc_device_not_host or acc_device_host")]
    NoSuchType(DeviceType),

    #[error("there is no device {number} of type {kind}; use a number below {count}")]
    NoSuchDevice { number: i32, kind: DeviceType, count: usize },

    #[error(
        "there is no device of type acc_device_nvidia for a program without PTX; build it with -foffload=nvptx-none"
    )]
    NoPtxAtAll,

    #[error("this construct has no code for the GPU; build all of the program with -foffload=nvptx-none")]
    NoPtx,

    #[error("{0}. Going on without a GPU, as OFFLOAD_DEVICE_KINDS=cpu does silently")]
    GoingWithoutGpu(Box<liboffload::Error>),

    #[error(transparent)]
    Load(Box<LoadError>),

    #[error(
        "{workers} workers with vectors of {lanes} are more than the kernel can have, which is {limit} threads in all; \
         lower num_workers or vector_length"
    )]
    TooManyThreads { workers: u32, lanes: u32, limit: u32 },

    #[error("{0} is no async queue; use 0 or more, acc_async_noval or acc_async_sync")]
    BadQueue(i32),

    #[error("a graph is recorded from an async queue, and {0}")]
    CannotRecord(&'static str),

    #[error("a graph is recorded from an async queue, and {0} does all work at once")]
    CannotRecordUnder(&'static str),

    #[error("queue {0} is recording already; call accx_end_graph first")]
    AlreadyRecording(i32),

    #[error("queue {0} is not recording; call accx_begin_graph first")]
    NotRecording(i32),

    #[error("a wait for queue {0} is refused, since it is recording a graph and runs nothing; wait after a replay")]
    WaitForRecording(i32),

    #[error(
        "a kernels construct with scalars makes the host wait, so it cannot be recorded; use parallel, or map the \
         scalars before"
    )]
    RecordedTemporaries,

    #[error("that is no graph of the current device; it was destroyed, shut down, or recorded on another device")]
    NoSuchGraph,

    #[error(
        "the graph uses the {bytes} bytes at {address:#x}, which have been unmapped since it was recorded; keep them \
         mapped, or record it again"
    )]
    GraphDataGone { address: usize, bytes: usize },

    #[error("the {0} is null")]
    NullPointer(&'static str),

    #[error("the host shares its memory, so it has nothing to map data to; choose a device with acc_set_device_type")]
    MappingOnHost,

    #[error("{address:#x} is still the device copy of {host:#x}; call acc_unmap_data first")]
    StillMapped { address: usize, host: usize },

    #[error("a data region ends that has not begun on this thread")]
    NoDataRegion,
}

impl From<HelperError> for Error {
    fn from(error: HelperError) -> Self {
        Self::NotIsolated(Box::new(error))
    }
}

impl From<liboffload::Error> for Error {
    #[cold]
    fn from(error: liboffload::Error) -> Self {
        Self::Core(Box::new(error))
    }
}

impl Error {
    /// Whether a kernel or callback has tried to wait for the queue that runs it.
    pub(crate) fn is_wait_for_itself(&self) -> bool {
        matches!(self, Self::QueuedWork(core) if matches!(**core, liboffload::Error::WaitsForItself { .. }))
    }
}

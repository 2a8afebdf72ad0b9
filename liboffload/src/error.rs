//! What can go wrong in the core.

use crate::embedding::Embedding;
use crate::fault::{BAD_ACCESS_ADVICE, Fault};
use crate::types::Coverage;
use crate::{DeviceId, DeviceKind, DevicePtr, HostRange, ImageFormat, Label};
use std::fmt;

/// The result of a core operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who runs the program.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("{name} is set to '{value}'; set it to {expected}")]
    BadSetting { name: &'static str, value: String, expected: String },

    #[error("device {device} already has {limit} leases, which is the most it can have; give one back first")]
    TooManyLeases { device: DeviceId, limit: usize },

    #[error("a queue or kernel of device {given} was used with device {expected}, or with a later start of it")]
    WrongDevice { expected: DeviceId, given: DeviceId },

    #[error("cannot start a thread for a queue on device {device}: {reason}")]
    NoQueueThread { device: DeviceId, reason: String },

    #[error(
        "device {device} is out of memory: {bytes} bytes for {label} cannot be had{}; release or shrink some data",
        by_vendor(device.kind(), [" (CUDA_ERROR_OUT_OF_MEMORY)", " (hipErrorOutOfMemory)"])
    )]
    OutOfMemory { device: DeviceId, bytes: usize, label: Label },

    #[error("{address} is not a live allocation of device {device}; it was freed before or comes from elsewhere")]
    NotAllocated { device: DeviceId, address: DevicePtr },

    #[error("{bytes} bytes at offset {offset} do not fit in a buffer of {len} bytes")]
    OutOfBounds { offset: usize, bytes: usize, len: usize },

    #[error("device {device} cannot run {format}; it needs an image for {needs}")]
    ForeignImage { device: DeviceId, format: ImageFormat, needs: String },

    #[error("device {device} is an {needs}, but the code is built for {built_for}; build it for that GPU too")]
    WrongArchitecture { device: DeviceId, built_for: String, needs: String },

    #[error("the image for device {device} is damaged: {reason}; build the program again")]
    DamagedImage { device: DeviceId, reason: String },

    #[error("cannot load the image on device {device}: {reason}")]
    ImageLoad { device: DeviceId, reason: String },

    #[error("the image on device {device} does not define '{name}'; build host and device code from the same source")]
    MissingSymbol { device: DeviceId, name: String },

    #[error("{label}, {range}, must be present on device {device} but is not; map it before this point")]
    NotPresent { device: DeviceId, range: HostRange, label: Label },

    #[error(
        "{}, {}, extends {}, {}, which is already mapped on device {}; \
         map the whole range first, or release the part",
        .0.label, .0.range, .0.mapped_label, .0.mapped, .0.device
    )]
    PartlyPresent(Box<Overlap>),

    #[error("{range} on device {device} cannot be used from a callback about that same range's mapping or copy")]
    MappingInProgress { device: DeviceId, range: HostRange },

    #[error("{range} cannot be associated on device {device}, since {mapped} is mapped there already")]
    AlreadyMapped { device: DeviceId, range: HostRange, mapped: HostRange },

    #[error(
        "no association on device {device} starts at host address {address:#x}, or another language or lease made it"
    )]
    NotAssociated { device: DeviceId, address: usize },

    #[error("{range} cannot be disassociated on device {device} while a data region holds it, or another lease does")]
    AssociationHeld { device: DeviceId, range: HostRange },

    #[error(
        "there is no {kind} driver: {reason}; install {}, or add its folder to LD_LIBRARY_PATH",
        by_vendor(*kind, ["NVIDIA's driver", "ROCm 5, 6 or 7"])
    )]
    NoDriver { kind: DeviceKind, reason: String },

    #[error(
        "the {kind} driver lacks {symbol}; update it to {} or later",
        by_vendor(*kind, ["CUDA 12", "ROCm 5"])
    )]
    OldDriver { kind: DeviceKind, symbol: &'static str },

    #[error(
        "the {kind} driver finds no GPU{}; check {}",
        cause.as_ref().map_or(String::new(), |cause| format!(": {cause}")),
        by_vendor(*kind, ["nvidia-smi and CUDA_VISIBLE_DEVICES", "rocminfo, HIP_VISIBLE_DEVICES and access to /dev/kfd"])
    )]
    NoGpu { kind: DeviceKind, cause: Option<Box<DriverError>> },

    #[error(
        "the {kind} driver does not start: {cause}; check that its kernel module is loaded and of the same version"
    )]
    DriverStart { kind: DeviceKind, cause: Box<DriverError> },

    #[error("the driver of device {device} failed: {cause}")]
    Driver { device: DeviceId, cause: Box<DriverError> },

    #[error(
        "a kernel faulted on device {device}, which is of no more use to this process: {cause}; {}",
        cause.fault.as_ref().map_or(BAD_ACCESS_ADVICE.to_owned(), Fault::to_string)
    )]
    KernelFault { device: DeviceId, cause: Box<DriverError> },

    #[error(
        "cannot start the helper process {} for device {device}: {reason}; {}",
        path.display(),
        Embedding::current().missing_helper_advice.unwrap_or("set OFFLOAD_ISOLATED_HELPER to its path")
    )]
    NoHelper { device: DeviceId, path: Box<std::path::Path>, reason: Box<str> },

    #[error(
        "a kernel on device {device} used the illegal address {address:#x}, and the device is of no more use to this \
         process; {}",
        Embedding::current().illegal_address_advice.unwrap_or(BAD_ACCESS_ADVICE)
    )]
    IllegalAddress { device: DeviceId, address: usize },

    #[error("the helper process of device {device} has ended, and the device with it: {cause}")]
    HelperEnded { device: DeviceId, cause: &'static str },

    #[error("device {device} cannot be used after fork, since its driver had started; fork first, or exec afterwards")]
    Forked { device: DeviceId },

    #[error(
        "device {device} uses the context that was current when it started, which the program has destroyed; shut the \
         device down first, or start it while no context of the program's own is current"
    )]
    ContextDestroyed { device: DeviceId },

    #[error(
        "the {kind} driver has ended, since the program is exiting; offload earlier, as from an exit handler or \
         from the destructor of a global in a file that has device code"
    )]
    DriverEnded { kind: DeviceKind },

    #[error("device {device} is not started, so it has no memory to copy to or from")]
    NotStarted { device: DeviceId },

    #[error(
        "a queue of device {device} cannot {what} while it records a graph; do that on another queue, or afterwards"
    )]
    Recording { device: DeviceId, what: &'static str },

    #[error("this queue of device {device} is not recording, so it has no graph to give")]
    NotRecording { device: DeviceId },

    #[error(
        "a completion or host function of a queue on device {device} cannot wait for work that starts only when it has \
         returned; wait outside the callback"
    )]
    WaitsForItself { device: DeviceId },

    #[error("device {device} cannot {what}")]
    Unsupported { device: DeviceId, what: &'static str },
}

fn by_vendor(kind: DeviceKind, [nvidia, amd]: [&'static str; 2]) -> &'static str {
    match kind {
        DeviceKind::Cuda => nvidia,
        DeviceKind::Hip => amd,
        _ => "",
    }
}

/// What a GPU's driver answered to a call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DriverError {
    /// The function that was called.
    pub function: &'static str,
    /// Its result.
    pub code: i32,
    /// The result's name, such as `CUDA_ERROR_INVALID_VALUE`.
    pub name: String,
    /// The driver's description of it.
    pub text: Option<String>,
    pub(crate) fault: Option<Fault>,
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} gave {}", self.function, self.name)?;
        if let Some(text) = &self.text {
            write!(f, " ({text})")?;
        }
        Ok(())
    }
}

/// A range that is partly inside and partly outside a mapped one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overlap {
    /// The device whose table was asked.
    pub device: DeviceId,
    /// What was asked for.
    pub range: HostRange,
    /// Its name.
    pub label: Label,
    /// What is mapped.
    pub mapped: HostRange,
    /// The name that it was mapped under.
    pub mapped_label: Label,
    /// How much of a struct the mapped range covers.
    pub mapped_coverage: Coverage,
}

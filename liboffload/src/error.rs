//! What can go wrong in the core.

use crate::{DeviceId, DevicePtr, HostRange, ImageFormat, Label};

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

    #[error("device {device} is out of memory: {bytes} bytes for {label} cannot be had; release or shrink some data")]
    OutOfMemory { device: DeviceId, bytes: usize, label: Label },

    #[error("{address} is not a live allocation of device {device}; it was freed before or comes from elsewhere")]
    NotAllocated { device: DeviceId, address: DevicePtr },

    #[error("{bytes} bytes at offset {offset} do not fit in a buffer of {len} bytes")]
    OutOfBounds { offset: usize, bytes: usize, len: usize },

    #[error("device {device} cannot run {format}; it needs an image for {needs}")]
    ForeignImage { device: DeviceId, format: ImageFormat, needs: String },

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

    #[error("no association on device {device} starts at host address {address:#x}")]
    NotAssociated { device: DeviceId, address: usize },

    #[error("{range} cannot be disassociated on device {device} while a data region holds it")]
    AssociationHeld { device: DeviceId, range: HostRange },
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
}

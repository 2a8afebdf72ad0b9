//! What a listener is told about.

use super::id::{OperationId, QueueId};
use crate::types::{DeviceId, DevicePtr, Geometry, HostRange, ImageId, Label, Place};

bitflags::bitflags! {
    /// The kinds of [`Operation`] that a listener wants.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EventMask: u32 {
        /// [`Operation::Allocate`] and [`Operation::Release`].
        const MEMORY = 1 << 0;
        /// [`Operation::Copy`].
        const COPY = 1 << 1;
        /// [`Operation::Fill`].
        const FILL = 1 << 2;
        /// [`Operation::Launch`].
        const LAUNCH = 1 << 3;
        /// [`Operation::LoadImage`] and [`Operation::UnloadImage`].
        const IMAGE = 1 << 4;
        /// [`Operation::Map`] and [`Operation::Unmap`].
        const MAPPING = 1 << 5;
        /// [`Operation::Associate`] and [`Operation::Disassociate`].
        const ASSOCIATION = 1 << 6;
        /// [`Operation::Wait`].
        const WAIT = 1 << 7;
        /// [`Sink::completed`](crate::Sink::completed), for the copies, fills and launches that are wanted too.
        const COMPLETION = 1 << 8;
    }
}

/// Something that the core does on a caller's behalf.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are described with their variant")]
pub enum Operation<'a> {
    /// Takes device memory, for the host range at `host` if there is one. `address` is known only at the end.
    #[non_exhaustive]
    Allocate { device: DeviceId, bytes: usize, host: Option<usize>, address: Option<DevicePtr>, label: Label },
    /// Gives back what an allocation took.
    #[non_exhaustive]
    Release { device: DeviceId, bytes: usize, host: Option<usize>, address: DevicePtr, label: Label },
    /// Copies bytes, on a queue of `device`.
    #[non_exhaustive]
    Copy { device: DeviceId, to: Place, from: Place, bytes: usize, label: Label },
    /// Sets device memory to one byte value.
    #[non_exhaustive]
    Fill { device: DeviceId, to: DevicePtr, value: u8, bytes: usize },
    /// Runs a kernel.
    #[non_exhaustive]
    Launch { device: DeviceId, kernel: &'a str, geometry: Geometry },
    /// Loads the image whose bytes are at `source`. `address` is known only at the end.
    #[non_exhaustive]
    LoadImage { device: DeviceId, image: ImageId, source: HostRange, address: Option<DevicePtr> },
    /// Unloads an image.
    #[non_exhaustive]
    UnloadImage { device: DeviceId, image: ImageId },
    /// Enters a range in the table of mapped ranges, after its allocation.
    #[non_exhaustive]
    Map { device: DeviceId, range: HostRange, address: DevicePtr, label: Label },
    /// Takes a range out of the table, before its release.
    #[non_exhaustive]
    Unmap { device: DeviceId, range: HostRange, address: DevicePtr, label: Label },
    /// Enters a range whose device memory the caller owns.
    #[non_exhaustive]
    Associate { device: DeviceId, range: HostRange, address: DevicePtr },
    /// Takes such a range out again.
    #[non_exhaustive]
    Disassociate { device: DeviceId, range: HostRange, address: DevicePtr },
    /// Blocks the host until a queue is idle.
    #[non_exhaustive]
    Wait { device: DeviceId },
}

impl Operation<'_> {
    /// The bit of a mask that asks for it.
    #[inline]
    pub fn kind(&self) -> EventMask {
        match self {
            Self::Allocate { .. } | Self::Release { .. } => EventMask::MEMORY,
            Self::Copy { .. } => EventMask::COPY,
            Self::Fill { .. } => EventMask::FILL,
            Self::Launch { .. } => EventMask::LAUNCH,
            Self::LoadImage { .. } | Self::UnloadImage { .. } => EventMask::IMAGE,
            Self::Map { .. } | Self::Unmap { .. } => EventMask::MAPPING,
            Self::Associate { .. } | Self::Disassociate { .. } => EventMask::ASSOCIATION,
            Self::Wait { .. } => EventMask::WAIT,
        }
    }

    /// The label of its data, if it is a kind of operation that has one.
    #[inline]
    pub fn label(&self) -> Option<Label> {
        match *self {
            Self::Allocate { label, .. }
            | Self::Release { label, .. }
            | Self::Copy { label, .. }
            | Self::Map { label, .. }
            | Self::Unmap { label, .. } => Some(label),
            _ => None,
        }
    }

    /// Whether a device does it in a queue's order, so that it has a [`Completion`](crate::Completion).
    #[inline]
    pub fn is_device_work(&self) -> bool {
        matches!(self, Self::Copy { .. } | Self::Fill { .. } | Self::Launch { .. })
    }
}

/// An operation, with its id and its queue.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OperationInfo<'a> {
    /// What is done.
    pub operation: Operation<'a>,
    /// The same at its begin and its end, and for every listener of the call.
    pub id: OperationId,
    /// `None` for what is done on no queue, such as loading an image.
    pub queue: Option<QueueId>,
}

impl<'a> OperationInfo<'a> {
    /// Gives `operation` a new id.
    #[inline]
    pub fn new(operation: Operation<'a>, queue: Option<QueueId>) -> Self {
        Self { operation, id: OperationId::next(), queue }
    }
}

//! What the registry has to end in order at shutdown: queues, and then the memory that their work uses.

use crate::devices::Device;
use liboffload::{DevicePtr, HostRange, Lease, ListenerRef, MemoryKind};
use std::sync::Arc;

pub(crate) struct Queue {
    pub(crate) device: &'static Device,
    pub(crate) core: liboffload::Queue,
}

/// Where an allocation is.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) device: &'static Device,
    pub(crate) base: usize,
    pub(crate) bytes: usize,
    pub(crate) kind: MemoryKind,
}

/// Gives its memory back at shutdown, since another language may keep the device started.
pub(crate) struct Allocation {
    pub(crate) extent: Extent,
    /// `None` once released.
    pub(crate) lease: Option<Arc<Lease>>,
}

impl Allocation {
    /// For the shutdown, when the registry's queues have finished.
    pub(crate) fn release(&mut self, listener: ListenerRef<'_>) {
        if let Some(Ok(queue)) = self.lease.take().as_deref().map(Lease::borrow_queue) {
            // SAFETY: the allocation is this one's, and no work uses it.
            _ = unsafe { frontend::labels::release(&queue, DevicePtr(self.extent.base), listener) };
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.release(ListenerRef::NONE);
    }
}

/// Pinned host memory, which is unpinned when this is dropped.
pub(crate) struct Pin {
    pub(crate) range: HostRange,
    pub(crate) users: usize,
    pub(crate) lease: Arc<Lease>,
}

impl Drop for Pin {
    fn drop(&mut self) {
        _ = self.lease.unpin(self.range.start());
    }
}

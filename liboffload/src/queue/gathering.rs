//! What lets a GPU's borrowed queue make many small copies in few calls to the driver.

use super::Queue;
use crate::backend::Gather;
use crate::memory::{AllocationRequest, Placement};
use crate::{DevicePtr, EventMask, Label, ListenerRef};
use std::sync::atomic::Ordering;

/// From [`Queue::gather_copies`]. Dropping it gives the driver what it must not be kept from.
#[must_use]
pub struct Gathering<'queue>(Option<&'queue dyn Gather>);

impl Drop for Gathering<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(stream) = self.0 {
            stream.end();
        }
    }
}

impl Queue {
    #[inline]
    pub(crate) fn gathers(&self) -> bool {
        self.gathers
    }

    /// Promises that the caller gives the driver no work of its own while the result exists.
    ///
    /// A GPU's borrowed queue keeps small copies until its next other work or a wait, to make them together. One that is
    /// [ordered with the default stream](crate::Lease::order_with_default_stream) does so only under this promise, and
    /// only if `listener`, which has made none, does not hear of copies.
    #[inline]
    pub fn gather_copies(&self, listener: &ListenerRef<'_>) -> Gathering<'_> {
        let may_gather = self.gathers && !listener.wants(EventMask::COPY);
        Gathering(if may_gather { self.stream.gather().inspect(|stream| stream.begin()) } else { None })
    }

    /// See [`Gather::note_padding`].
    pub(crate) fn note_padding(&self, address: DevicePtr, bytes: u8) {
        if let Some(stream) = self.stream.gather().filter(|_| bytes > 0) {
            stream.note_padding(address, bytes);
        }
    }

    pub(crate) fn offer_headroom(&self, shared_block: DevicePtr) {
        self.headroom.store(shared_block.0, Ordering::Relaxed);
    }

    /// A few bytes of device memory beside the ranges that [`enter_briefly`] has just created on this queue, if there is
    /// room. A write to all of them then joins those ranges' upload, which suits a kernel's own arguments.
    ///
    /// They are aligned as an array of that size can need, and last until [`Queue::release`]. No listener is told.
    ///
    /// [`enter_briefly`]: crate::mapping::DataEnvironment::enter_briefly
    pub fn allocate_beside_uploads(&self, bytes: usize) -> Option<DevicePtr> {
        let block = Some(self.headroom.swap(0, Ordering::Relaxed)).filter(|&block| block != 0 && bytes > 0)?;
        let address = self.device.memory.take_headroom(DevicePtr(block), bytes)?;
        let request = AllocationRequest { placement: Placement::PART, bytes, host: None, label: Label::NONE };
        self.device.memory.register(address, request);
        Some(address)
    }
}

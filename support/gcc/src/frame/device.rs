//! A frame that is written on the host and copied to a GPU.

use super::host::{Chunk, Frame};
use super::writer::{FrameSize, FrameWriter};
use liboffload::{DevicePtr, Error, Label, Listener, ListenerRef, MemoryKind, Place, Queue};
use std::ptr;

/// A block of device memory with a frame's private copies, and then its slots.
///
/// The block is part of a launch, so no listener hears of its allocation, its copies or its release.
pub struct DeviceFrame<'a> {
    pub(super) frame: &'a mut Frame,
    pub(super) size: FrameSize,
    pub(super) queue: &'a Queue,
    pub(super) block: DevicePtr,
}

impl DeviceFrame<'_> {
    /// Allocates the block, runs `work`, and releases the block in the order of `queue`, even if `work` fails.
    ///
    /// # Safety
    /// Only work that `work` submits to `queue` may use the block.
    pub unsafe fn scope<E: From<Error>>(
        frame: &mut Frame,
        size: FrameSize,
        queue: &Queue,
        work: impl FnOnce(&mut DeviceFrame<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let bytes = block_bytes(size);
        let allocate = || queue.allocate(bytes, MemoryKind::Device, Label::NONE, Listener::NONE);
        let block = queue.allocate_beside_uploads(bytes).map_or_else(allocate, Ok)?;
        frame.resize_storage(bytes);
        let outcome = work(&mut DeviceFrame { frame, size, queue, block });
        // SAFETY: the caller vouches that the block's last use is before this on the queue.
        unsafe { queue.release(block, Listener::NONE) }?;
        outcome
    }

    /// Starts the frame afresh, with kernel addresses that lie in the block.
    pub fn writer(&mut self) -> FrameWriter<'_> {
        let start = self.frame.storage.as_mut_ptr().expose_provenance();
        // SAFETY: the storage is as large as the block, and the writer borrows the frame.
        unsafe { FrameWriter::new(&mut self.frame.slots, start..start + self.size.copy_bytes, self.block.0) }
    }

    /// Queues the copy to the device. Returns the address of the slots there, which is the kernel's first argument.
    pub fn upload(&mut self) -> Result<DevicePtr, Error> {
        let (queue, block) = (self.queue, self.block);
        let (contents, slots) = self.contents();
        // SAFETY: the block has that many bytes.
        unsafe { queue.write(block, contents, Label::NONE, Listener::NONE) }?;
        Ok(slots)
    }

    /// What the block is to hold, and where the slots then are.
    pub(super) fn contents(&mut self) -> (&[u8], DevicePtr) {
        let Frame { slots, storage } = &mut *self.frame;
        assert_eq!(
            slots.len(),
            self.size.slots,
            "the frame was written with another number of slots than its size has"
        );
        let (start, bytes) = (storage.as_mut_ptr().cast::<u8>(), block_bytes(self.size));
        let offset = bytes - size_of_val(&**slots);
        // SAFETY: the storage has `bytes` bytes, and the slots' place is aligned and after the copies.
        unsafe {
            ptr::copy_nonoverlapping(slots.as_ptr(), start.add(offset).cast(), slots.len());
            (std::slice::from_raw_parts(start, bytes), self.block.offset(offset))
        }
    }

    /// Waits for the queue, and brings the private copies back as the kernel left them. `listener` hears the wait.
    pub fn download(&mut self, listener: ListenerRef<'_>) -> Result<(), Error> {
        let host = Place::Host(self.frame.storage.as_mut_ptr().expose_provenance());
        let device = Place::Device(self.queue.device(), self.block);
        // SAFETY: both have that many bytes, and the frame stays borrowed until the copy is done.
        unsafe { self.queue.copy(host, device, block_bytes(self.size), Label::NONE, Listener::NONE) }?;
        self.queue.synchronize(listener)
    }
}

pub(super) fn block_bytes(size: FrameSize) -> usize {
    const WORD: usize = size_of::<usize>();
    (size.copy_bytes.next_multiple_of(WORD) + size.slots * WORD).next_multiple_of(size_of::<Chunk>())
}

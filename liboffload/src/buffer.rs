//! Device memory that safe code can use.

use crate::event::is_in_callback;
use crate::{DevicePtr, Error, Label, Listener, ListenerRef, MemoryKind, Place, Queue, Result};

/// Initialised device memory whose every use is ordered on one queue, its release included.
///
/// Dropping a buffer is [`Buffer::release`] with nobody listening.
pub struct Buffer<'queue> {
    queue: &'queue Queue,
    address: DevicePtr,
    len: usize,
}

impl<'queue> Buffer<'queue> {
    /// Allocates `len` bytes and sets them to zero.
    pub fn zeroed(queue: &'queue Queue, len: usize, listener: ListenerRef<'_>) -> Result<Self> {
        queue.refuse_if_recording("hold a checked buffer")?;
        let mut buffer = Self { queue, address: queue.allocate(len, MemoryKind::Device, Label::NONE, listener)?, len };
        buffer.fill(0, listener)?;
        Ok(buffer)
    }

    /// The address to give to a kernel.
    pub fn address(&self) -> DevicePtr {
        self.address
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the buffer has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Sets every byte to `value`.
    pub fn fill(&mut self, value: u8, listener: ListenerRef<'_>) -> Result<()> {
        // SAFETY: the range is this buffer, whose release is ordered after the fill.
        unsafe { self.queue.fill(self.address, value, self.len, listener) }
    }

    /// Copies `data` into the buffer at `offset`, without waiting.
    pub fn write(&mut self, offset: usize, data: &[u8], listener: ListenerRef<'_>) -> Result<()> {
        let to = self.checked(offset, data.len())?;
        // SAFETY: the range was checked, and the release is ordered after the write.
        unsafe { self.queue.write(to, data, Label::NONE, listener) }
    }

    /// Fills `out` from the buffer at `offset`, and waits for that. After a failure, `out` is as it was.
    pub fn read(&self, offset: usize, out: &mut [u8], listener: ListenerRef<'_>) -> Result<()> {
        let from = self.place(self.checked(offset, out.len())?);
        // The copy goes to memory that is leaked if a listener unwinds while the copy is in flight.
        let mut received = std::mem::ManuallyDrop::new(vec![0; out.len()]);
        let to = Place::Host(received.as_mut_ptr().expose_provenance());
        // SAFETY: the source was checked, and `received` is freed only once the queue has passed the copy.
        let submitted = unsafe { self.queue.copy(to, from, out.len(), Label::NONE, listener) };
        let waited = self.queue.record().try_wait();
        let received = std::mem::ManuallyDrop::into_inner(received);
        if waited.is_err() {
            self.queue.then(move || drop(received));
            return waited;
        }
        self.queue.synchronize(listener).and(submitted).map(|()| out.copy_from_slice(&received))
    }

    /// Copies all of `source`, which may be on another queue or device, into the buffer at `offset`.
    pub fn copy_from(&mut self, offset: usize, source: &Buffer<'_>, listener: ListenerRef<'_>) -> Result<()> {
        /// Makes the source's later work wait for the copy, even if a listener unwinds.
        struct WaitOnDrop<'a>(&'a Queue, &'a Queue);
        impl Drop for WaitOnDrop<'_> {
            fn drop(&mut self) {
                self.0.wait_for(&self.1.record());
            }
        }

        let to = self.place(self.checked(offset, source.len)?);
        if is_in_callback() {
            // Once the copy is submitted, it is too late to refuse the source's wait for it.
            source.queue.check_wait_for(&self.queue.record())?;
        }
        self.queue.try_wait_for(&source.queue.record())?;
        let _wait = WaitOnDrop(source.queue, self.queue);
        // SAFETY: the destination was checked, and the two waits order the copy within the source's life.
        unsafe { self.queue.copy(to, source.place(source.address), source.len, Label::NONE, listener) }
    }

    /// Gives the memory back once the work on its queue has finished.
    pub fn release(self, listener: ListenerRef<'_>) {
        std::mem::ManuallyDrop::new(self).free(listener);
    }

    fn free(&mut self, listener: ListenerRef<'_>) {
        // SAFETY: the buffer owns the allocation and is going away; all its uses are ordered before this one.
        _ = unsafe { self.queue.release(self.address, listener) };
    }

    fn place(&self, address: DevicePtr) -> Place {
        Place::Device(self.queue.device(), address)
    }

    fn checked(&self, offset: usize, bytes: usize) -> Result<DevicePtr> {
        match offset.checked_add(bytes) {
            Some(end) if end <= self.len => Ok(self.address.offset(offset)),
            _ => Err(Error::OutOfBounds { offset, bytes, len: self.len }),
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.free(Listener::NONE);
    }
}

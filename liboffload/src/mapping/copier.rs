//! Lets a front end make a batch's copies itself.

use crate::backend::Command;
use crate::backend::cpu::copy_bytes;
use crate::{EventMask, Label, ListenerRef, Operation, Place, Queue, Result, Timing};
use std::ops::Range;

const WORD: usize = size_of::<usize>();
/// How much of an edited download is in the buffer at a time. It stays in the processor's cache.
const INLINE_WINDOW_BYTES: usize = 128 << 10;
/// The same where each window costs a wait for the device.
const QUEUED_WINDOW_BYTES: usize = 4 << 20;

/// One copy between the host and a device.
#[derive(Clone, Copy, Debug)]
pub struct SparseCopy<'a> {
    /// Where the bytes go.
    pub to: Place,
    /// Where they come from.
    pub from: Place,
    /// How many there are, with the holes.
    pub bytes: usize,
    /// Sorted and disjoint offsets at which the destination keeps its bytes, such as those of attached pointers.
    pub holes: &'a [Range<usize>],
    /// What is copied.
    pub label: Label,
}

impl SparseCopy<'_> {
    /// The offsets that are copied.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        crate::backend::solid_parts(self.bytes, self.holes)
    }

    /// Submits it as one operation.
    ///
    /// # Safety
    /// As for [`Queue::copy`]. One place must be the host, and the other the queue's device.
    pub unsafe fn submit(&self, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.submit_and_amend(queue, listener, || Ok(())) }
    }

    /// The same, and then runs `amend`, before the listener hears that the operation has ended.
    ///
    /// # Safety
    /// As for [`Self::submit`].
    pub unsafe fn submit_and_amend(
        &self,
        queue: &Queue,
        listener: ListenerRef<'_>,
        amend: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Self { to, from, bytes, holes, label } = *self;
        let describe = || Operation::Copy { device: queue.device(), to, from, bytes, label };
        let command = Command::Copy { to, from, bytes, holes: holes.into() };
        // SAFETY: the caller's promise is the one needed.
        unsafe { queue.submit_and(EventMask::COPY, &command, describe, &listener, amend) }
    }

    /// Waits for the queue, and downloads through a buffer, as one operation. `edit` gets each run of bytes with its
    /// offset before the destination does, so no other thread sees them unedited. Only a hole or an end of the copy
    /// divides a word that is aligned on the device.
    ///
    /// # Safety
    /// As for [`Self::submit`]. The destination must be the host.
    pub unsafe fn download_edited(
        &self,
        queue: &Queue,
        listener: ListenerRef<'_>,
        edit: impl FnMut(usize, &mut [u8]),
    ) -> Result<()> {
        let Self { to, from, bytes, label, .. } = *self;
        let describe = |_: Option<&()>| Operation::Copy { device: queue.device(), to, from, bytes, label };
        listener.observe(EventMask::COPY, Some(queue.id()), describe, |completion| {
            let timed = completion.map(|completion| queue.synchronize(ListenerRef::NONE).map(|()| completion));
            let timed = timed.transpose()?.map(|completion| (completion, Timing::now()));
            // SAFETY: the caller's promise is the one needed.
            unsafe { self.download_in_windows(queue, edit) }?;
            if let Some((completion, start)) = timed {
                completion.deliver(Timing { start, end: Timing::now() });
            }
            Ok(())
        })
    }

    /// A window includes the holes in it, so that many small parts need one wait.
    unsafe fn download_in_windows(&self, queue: &Queue, mut edit: impl FnMut(usize, &mut [u8])) -> Result<()> {
        let window_bytes = if queue.works_inline() { INLINE_WINDOW_BYTES } else { QUEUED_WINDOW_BYTES };
        let (mut buffer, mut window) = (vec![0u8; self.bytes.min(window_bytes)], 0..0);
        for Range { mut start, end } in self.parts() {
            while start < end {
                if start >= window.end {
                    let from = self.from.offset(start);
                    window = start..self.bytes.min(start + window_bytes - from.address() % WORD);
                    let to = Place::Host(buffer.as_mut_ptr().expose_provenance());
                    // SAFETY: the caller vouches for the source, and the buffer has room and outlives the wait.
                    let submitted = unsafe { queue.copy(to, from, window.len(), self.label, ListenerRef::NONE) };
                    submitted.and(queue.synchronize(ListenerRef::NONE))?;
                }
                let run = &mut buffer[start - window.start..end.min(window.end) - window.start];
                edit(start, run);
                // SAFETY: the caller vouches for the destination.
                unsafe { copy_bytes(self.to.address() + start, run.as_ptr().expose_provenance(), run.len()) };
                start += run.len();
            }
        }
        Ok(())
    }
}

/// For data that has another form on the device than on the host; see [`Batch::set_copier`](super::Batch::set_copier).
pub trait Copier: Send + Sync + std::panic::RefUnwindSafe {
    /// Takes the place of [`SparseCopy::submit`]. It is called under no lock, before other threads may use the range.
    ///
    /// # Safety
    /// As for that function.
    unsafe fn copy(&self, copy: SparseCopy<'_>, queue: &Queue, listener: ListenerRef<'_>) -> Result<()>;
}

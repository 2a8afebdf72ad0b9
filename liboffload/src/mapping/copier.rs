//! Lets a front end make a batch's copies itself.

use crate::backend::Command;
use crate::{EventMask, Label, ListenerRef, Operation, Place, Queue, Result};
use std::ops::Range;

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
}

/// For data that has another form on the device than on the host; see [`Batch::set_copier`](super::Batch::set_copier).
pub trait Copier: Send + Sync + std::panic::RefUnwindSafe {
    /// Takes the place of [`SparseCopy::submit`]. It is called under no lock, before other threads may use the range.
    ///
    /// # Safety
    /// As for that function.
    unsafe fn copy(&self, copy: SparseCopy<'_>, queue: &Queue, listener: ListenerRef<'_>) -> Result<()>;
}

//! The chunk that a stream writes to, which is mapped from the file.

use crate::layout::ChunkHeader;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

/// A mapped chunk. Only its stream adds to it, and it is emptied only under the writer's lock.
#[derive(Clone, Copy)]
pub(super) struct LiveChunk(NonNull<ChunkHeader>);

// SAFETY: its header is atomic, and that orders the accesses to the rest.
unsafe impl Send for LiveChunk {}

impl LiveChunk {
    pub(super) const CAPACITY: usize = 32 << 10;

    /// # Safety
    /// A header and `CAPACITY` bytes must be there for as long as this is used.
    pub(super) unsafe fn at(start: NonNull<u8>) -> Self {
        Self(start.cast())
    }

    #[inline]
    pub(super) fn header(&self) -> &ChunkHeader {
        // SAFETY: the caller of `at` guarantees it.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(super) fn payload(self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    /// # Safety
    /// The writer's lock must be held for as long as the result is used.
    pub(super) unsafe fn contents(&self) -> &[u8] {
        let used = (self.header().used.load(Ordering::Acquire) as usize).min(Self::CAPACITY);
        // SAFETY: the stream writes only beyond `used`.
        unsafe { std::slice::from_raw_parts(self.payload(), used) }
    }
}

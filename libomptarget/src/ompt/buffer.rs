//! A tool's trace buffer while it is being filled.
//!
//! Records run up from the start. The arrays that they point at run down from the end, so they last as long as the
//! buffer does.

use super::cursor;
use super::dialect::Dialect;
use super::record::{Arrays, Record};
use std::ffi::c_int;
use std::mem::offset_of;
use std::ptr;

pub(super) type RequestBuffer = extern "C" fn(device: c_int, buffer: &mut usize, bytes: &mut usize);
pub(super) type CompleteBuffer =
    extern "C" fn(device: c_int, buffer: usize, bytes: usize, cursor: usize, is_owned: c_int);

/// A record that is not in a buffer yet.
pub(super) struct QueuedRecord {
    pub(super) record: Record,
    pub(super) arrays: Option<Arrays>,
}

pub(super) struct Buffer {
    /// Kept with the buffer, since a new trace may have another.
    complete: CompleteBuffer,
    start: usize,
    first: usize,
    next: usize,
    end: usize,
    /// Arrays that would not fit even in the empty buffer. They last until the tool's callback returns.
    outside: Option<Arrays>,
}

impl Buffer {
    /// Asks the tool for one. A buffer without room for a record goes straight back.
    pub(super) fn request(device: c_int, request: RequestBuffer, complete: CompleteBuffer) -> Option<Self> {
        /// So that the count of records fits its place.
        const MAX_BYTES: usize = u32::MAX as usize * size_of::<Record>();
        // OpenMP 6.0 has the least size here.
        let (mut start, mut bytes) = (0, size_of::<Record>());
        request(device, &mut start, &mut bytes);
        if start == 0 || bytes == 0 {
            return None;
        }
        let first = cursor::first(start)?;
        let end = start.saturating_add(bytes.min(MAX_BYTES)) & !(align_of::<Record>() - 1);
        let buffer = Self { complete, start, first, next: first, end, outside: None };
        if buffer.is_full() {
            buffer.hand_over(device, Dialect::Complete);
            return None;
        }
        Some(buffer)
    }

    pub(super) fn is_full(&self) -> bool {
        self.end.saturating_sub(self.next) < size_of::<Record>()
    }

    pub(super) fn len(&self) -> u64 {
        ((self.next - self.first) / size_of::<Record>()) as u64
    }

    /// Gives the entry back if it needs another buffer, which never happens with an empty one.
    pub(super) fn push(&mut self, mut entry: QueuedRecord) -> Option<QueuedRecord> {
        let array_bytes = entry.arrays.as_ref().map_or(0, |arrays| size_of_val(arrays.words()));
        let has_room = self.end - self.next >= size_of::<Record>() + array_bytes;
        if !has_room && self.len() > 0 {
            return Some(entry);
        }
        match entry.arrays {
            Some(mut arrays) if has_room => {
                self.end -= array_bytes;
                let inside = ptr::with_exposed_provenance_mut(self.end);
                arrays.link(&mut entry.record, inside);
                // SAFETY: the tool has provided this memory, and it lies above the room for the record.
                unsafe { ptr::copy_nonoverlapping(arrays.words().as_ptr(), inside, arrays.words().len()) };
            }
            Some(mut arrays) => {
                arrays.link(&mut entry.record, arrays.words().as_ptr());
                self.outside = Some(arrays);
            }
            None => {}
        }
        // SAFETY: the tool has provided this memory, and it lies between `next` and `end`.
        unsafe { ptr::with_exposed_provenance_mut::<Record>(self.next).write(entry.record) };
        self.next += size_of::<Record>();
        None
    }

    pub(super) fn hand_over(self, device: c_int, dialect: Dialect) {
        let count = self.first + offset_of!(Record, count);
        if count + size_of::<u32>() <= self.end {
            // SAFETY: it is in the tool's memory, and aligned since `first` is.
            unsafe { ptr::with_exposed_provenance_mut::<u32>(count).write(self.len() as u32) };
        }
        let give = |bytes, cursor, is_owned: bool| (self.complete)(device, self.start, bytes, cursor, is_owned.into());
        if self.len() == 0 {
            give(0, 0, true);
        } else if dialect == Dialect::Rocm {
            give(self.next - self.start, self.first, false);
            give(0, 0, true);
        } else {
            give(self.next - self.start, self.first, true);
        }
    }
}

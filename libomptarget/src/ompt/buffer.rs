//! A tool's trace buffer while it is being filled.
//!
//! Records run up from the start. The arrays of map records run down from the end, so they last as long as the
//! buffer does. A cursor is a record's address.

use super::record::{MapItems, Record};
use std::ffi::c_int;
use std::ptr;

pub(super) type RequestBuffer = extern "C" fn(device: c_int, buffer: &mut usize, bytes: &mut usize);
pub(super) type CompleteBuffer =
    extern "C" fn(device: c_int, buffer: usize, bytes: usize, cursor: usize, is_owned: c_int);

/// A record that is not in a buffer yet.
pub(super) struct QueuedRecord {
    pub(super) record: Record,
    /// What a map record points at.
    pub(super) items: Option<MapItems>,
}

pub(super) struct Buffer {
    /// Kept with the buffer, since a new trace may have another.
    complete: CompleteBuffer,
    start: usize,
    first: usize,
    next: usize,
    end: usize,
    /// Arrays that would not fit even in the empty buffer. They last until the tool's callback returns.
    outside: Option<MapItems>,
}

impl Buffer {
    /// Asks the tool for one. A buffer without room for a record goes straight back.
    pub(super) fn request(device: c_int, request: RequestBuffer, complete: CompleteBuffer) -> Option<Self> {
        let (mut start, mut bytes) = (0, 0);
        request(device, &mut start, &mut bytes);
        if start == 0 || bytes == 0 {
            return None;
        }
        let (first, end) =
            (start.next_multiple_of(align_of::<Record>()), start.saturating_add(bytes) & !(align_of::<Record>() - 1));
        let buffer = Self { complete, start, first, next: first, end, outside: None };
        if buffer.is_full() {
            buffer.hand_over(device);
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
        let array_bytes = entry.items.as_ref().map_or(0, |items| size_of_val(items.words()));
        let has_room = self.end - self.next >= size_of::<Record>() + array_bytes;
        if !has_room && self.len() > 0 {
            return Some(entry);
        }
        // SAFETY: the tool has provided this memory, and the writes lie between `next` and `end`. Only a map has items.
        unsafe {
            if let Some(items) = entry.items {
                let mut arrays = items.words().as_ptr();
                if has_room {
                    self.end -= array_bytes;
                    let inside = ptr::with_exposed_provenance_mut(self.end);
                    ptr::copy_nonoverlapping(arrays, inside, items.words().len());
                    arrays = inside;
                }
                entry.record.body.map = items.describe(arrays, entry.record.target_id, entry.record.body.map.code);
                if !has_room {
                    self.outside = Some(items);
                }
            }
            ptr::with_exposed_provenance_mut::<Record>(self.next).write(entry.record);
        }
        self.next += size_of::<Record>();
        None
    }

    pub(super) fn hand_over(self, device: c_int) {
        let bytes = if self.len() == 0 { 0 } else { self.next - self.start };
        (self.complete)(device, self.start, bytes, self.first, 1);
    }
}

/// The cursor after `current` in the `bytes` that were handed over, if there is one.
pub(super) fn advance(start: usize, bytes: usize, current: usize) -> Option<usize> {
    let next = current.checked_add(size_of::<Record>())?;
    (current >= start && next.checked_add(size_of::<Record>())? <= start.checked_add(bytes)?).then_some(next)
}

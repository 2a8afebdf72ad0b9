//! The entry points with which a tool reads the records in a buffer.
//!
//! A cursor is a record's address. Tools pass unset and stale ones, so each is checked against the number of records,
//! which the buffer's first record holds.

use super::record::{NATIVE, Native, Record};
use crate::omp_tools::Word;
use std::ffi::c_int;
use std::ptr;

/// Where the records start in a buffer at `start`.
pub(super) fn first(start: usize) -> Option<usize> {
    start.checked_next_multiple_of(align_of::<Record>())
}

/// # Safety
/// `buffer` must be null, or one that was handed to the tool and lasts for `'a`.
unsafe fn record_at<'a>(buffer: usize, cursor: usize) -> Option<&'a Record> {
    let first = first(buffer).filter(|_| buffer != 0)?;
    let offset = cursor.checked_sub(first).filter(|offset| offset.is_multiple_of(size_of::<Record>()))?;
    let records = ptr::with_exposed_provenance::<Record>(first);
    let index = offset / size_of::<Record>();
    // SAFETY: a buffer of 8 aligned bytes or more has its count, and that many records.
    unsafe { (index < (&raw const (*records).count).read() as usize).then(|| &*records.add(index)) }
}

/// `bytes` is what the buffer was handed over with.
pub(super) unsafe extern "C" fn advance(
    _: usize,
    buffer: usize,
    bytes: usize,
    current: usize,
    next: Option<&Word>,
) -> c_int {
    let cursor = current.saturating_add(size_of::<Record>());
    let is_in_bytes = cursor.saturating_add(size_of::<Record>()) <= buffer.saturating_add(bytes);
    // SAFETY: the tool vouches for the buffer.
    let has_next = is_in_bytes && current >= buffer && unsafe { record_at(buffer, cursor) }.is_some();
    let Some(next) = next.filter(|_| has_next) else { return 0 };
    next.set(cursor as u64);
    1
}

/// Gives an `ompt_record_t`.
pub(super) unsafe extern "C" fn get_record_type(buffer: usize, cursor: usize) -> c_int {
    // SAFETY: the tool vouches for the buffer.
    match unsafe { record_at(buffer, cursor) } {
        Some(Record { kind: NATIVE, .. }) => 2,
        Some(_) => 1,
        None => 3,
    }
}

pub(super) unsafe extern "C" fn get_record_ompt<'a>(buffer: usize, cursor: usize) -> Option<&'a Record> {
    // SAFETY: the tool vouches for the buffer.
    unsafe { record_at(buffer, cursor) }.filter(|record| record.kind != NATIVE)
}

pub(super) unsafe extern "C" fn get_record_native<'a>(
    buffer: usize,
    cursor: usize,
    operation_id: Option<&Word>,
) -> Option<&'a Native> {
    // SAFETY: the tool vouches for the buffer, and a record of that kind has that body.
    let native = unsafe { &record_at(buffer, cursor).filter(|record| record.kind == NATIVE)?.body.native };
    if let Some(id) = operation_id {
        id.set(native.operation_id);
    }
    Some(native)
}

pub(super) extern "C" fn get_record_abstract(native: Option<&Native>) -> Option<&Native> {
    native
}

//! The names that a program gives to its buffers, which listeners use in place of a variable's.
//!
//! Devices' addresses are apart from the host's, so one table has both. A label must end with its memory, or it would
//! name the next data there: `frees` sees to that for the heap, [`release`] for device memory, and [`of`] for the stack.

mod table;

use crate::stack::{Activation, CallState, CallerFrame};
use crate::{frees, intern};
use liboffload::{DevicePtr, ListenerRef, Operation, Place, Queue};
use std::cell::Cell;
use std::ffi::CStr;
use std::ops::Range;
use table::Label;

thread_local! {
    /// The block that this thread is releasing, and the label that it had.
    static RELEASING: Cell<Option<(DevicePtr, &'static CStr)>> = const { Cell::new(None) };
}

/// Ends the labels that overlap `range`, and gives it `text` unless either is empty.
pub fn set(range: Range<usize>, text: &str) {
    if text.is_empty() || range.is_empty() {
        return table::remove(range);
    }
    frees::watch(end_with_memory);
    let frame = frame_holding(range.start);
    table::insert(range.start, Label { end: range.end, text: intern(text), frame });
}

fn end_with_memory(address: usize, bytes: Option<usize>) {
    if bytes.is_none_or(table::could_be_in) {
        table::remove(span(address, bytes.unwrap_or(0)));
    }
}

/// The call whose frame has `address`, if that is on this thread's stack.
fn frame_holding(address: usize) -> Option<Activation> {
    // It spares the unwinding for most other memory.
    const LARGEST_STACK: usize = 1 << 36;
    let is_near = address.wrapping_sub((&raw const address).addr()) < LARGEST_STACK;
    Activation::containing(is_near.then(|| CallerFrame::holding(address))??.1)
}

/// Whether the program has ever given one.
#[inline]
pub fn are_in_use() -> bool {
    table::is_in_use()
}

/// The label that has all the data of `operation`. The device's side counts before the host's.
#[inline]
pub fn of(operation: &Operation<'_>) -> Option<&'static CStr> {
    if table::is_in_use() { look_up(operation) } else { None }
}

#[inline(never)]
fn look_up(operation: &Operation<'_>) -> Option<&'static CStr> {
    match *operation {
        Operation::Allocate { host, bytes, .. } => at(host?, bytes),
        Operation::Release { host: None, address, .. } => {
            RELEASING.get().filter(|&(block, _)| block == address).map(|(_, text)| text)
        }
        Operation::Release { host: Some(host), address, bytes, .. } => {
            // The program may have labelled the device's copy.
            table::remove(span(address.0, bytes));
            at(host, bytes)
        }
        Operation::Copy { to: Place::Host(host), from, bytes, .. } => {
            at(from.address(), bytes).or_else(|| at(host, bytes))
        }
        Operation::Copy { to, from, bytes, .. } => at(to.address(), bytes).or_else(|| at(from.address(), bytes)),
        Operation::Fill { to, bytes, .. } => at(to.0, bytes),
        Operation::Map { range, address, .. }
        | Operation::Unmap { range, address, .. }
        | Operation::Associate { range, address, .. }
        | Operation::Disassociate { range, address, .. } => {
            at(address.0, range.len()).or_else(|| at(range.start(), range.len()))
        }
        _ => None,
    }
}

fn span(start: usize, bytes: usize) -> Range<usize> {
    start..start.saturating_add(bytes)
}

fn at(start: usize, bytes: usize) -> Option<&'static CStr> {
    let label = table::around(span(start, bytes))?;
    match label.frame.map(Activation::state) {
        None | Some(CallState::Running | CallState::Unknown) => Some(label.text),
        Some(CallState::Replaced(_)) => None,
        Some(CallState::Returned) => {
            table::remove(span(start, bytes));
            None
        }
    }
}

/// [`Queue::release`] for memory that the program has allocated, which ends the labels in it.
///
/// # Safety
/// As for that.
#[inline]
pub unsafe fn release(queue: &Queue, address: DevicePtr, listener: ListenerRef<'_>) -> liboffload::Result<()> {
    // SAFETY: the caller's promise is the one needed.
    let release = || unsafe { queue.release(address, listener) };
    let Some(bytes) = table::is_in_use().then(|| queue.allocated_bytes(address)).flatten() else { return release() };
    // They end first, since another thread may get the same address before the listeners have returned.
    let outer = RELEASING.replace(at(address.0, bytes).map(|text| (address, text)));
    table::remove(span(address.0, bytes));
    let outcome = release();
    RELEASING.set(outer);
    outcome
}

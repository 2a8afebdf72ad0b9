//! The `target data` regions that are open on this thread. gcc passes nothing at the end of one.
//!
//! A task stays on its thread, and one that it is suspended for ends first. So a stack for each thread is enough.

use super::encounter::Encounter;
use std::cell::RefCell;
use std::mem::ManuallyDrop;

/// Frees the stack when its thread ends. The stack itself has no destructor, since later destructors may still offload.
struct Cleaner;

impl Drop for Cleaner {
    fn drop(&mut self) {
        OPEN.with_borrow_mut(|open| open.shrink_to_fit());
    }
}

thread_local! {
    static OPEN: RefCell<ManuallyDrop<Vec<Encounter>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static CLEANER: Cleaner = const { Cleaner };
}

#[inline]
pub(super) fn push(region: Encounter) {
    _ = CLEANER.try_with(|_| {});
    OPEN.with_borrow_mut(|open| open.push(region));
}

#[inline]
pub(super) fn pop() -> Option<Encounter> {
    OPEN.with_borrow_mut(|open| open.pop())
}

//! Keeps kernels' arguments for reuse, so that a launch allocates nothing.
//!
//! A queue's thread sends them back too. Freeing them would make it contend with the submitter for the heap's lock.

#![expect(clippy::vec_box, reason = "they move between threads, and are large")]

use super::arguments::Arguments;
use frontend::lock;
use frontend::sync::{Mutex, lock_to_give};
use std::cell::RefCell;

/// These two bound the memory that a burst of async kernels leaves behind.
const MAX_SENT_BACK: usize = 1024;
const MAX_STORAGE_BYTES: usize = 1024;

thread_local!(static KEPT: RefCell<Vec<Box<Arguments>>> = const { RefCell::new(Vec::new()) });

/// A thread takes them all when it has none left.
static SENT_BACK: Mutex<Vec<Box<Arguments>>> = Mutex::new(Vec::new());

#[inline]
pub(super) fn take() -> Box<Arguments> {
    let take = |kept: &RefCell<Vec<Box<Arguments>>>| {
        let kept = &mut *kept.borrow_mut();
        if kept.is_empty() {
            std::mem::swap(kept, &mut lock(&SENT_BACK));
        }
        kept.pop()
    };
    KEPT.try_with(take).ok().flatten().unwrap_or_default()
}

/// Gives them back, on the thread that took them.
#[inline]
pub(super) fn keep(arguments: Box<Arguments>) {
    _ = KEPT.try_with(|kept| kept.borrow_mut().push(arguments));
}

/// Gives them back, on any other thread.
pub(super) fn send_back(arguments: Box<Arguments>) {
    let mut sent_back = lock_to_give(&SENT_BACK);
    if sent_back.len() < MAX_SENT_BACK && arguments.frame.storage_capacity() <= MAX_STORAGE_BYTES {
        sent_back.push(arguments);
    }
}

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

thread_local!(static OWN: RefCell<Vec<Box<Arguments>>> = const { RefCell::new(Vec::new()) });

static SENT_BACK: Mutex<Vec<Box<Arguments>>> = Mutex::new(Vec::new());

#[inline]
pub(super) fn take() -> Box<Arguments> {
    let take = |own: &RefCell<Vec<Box<Arguments>>>| {
        let own = &mut *own.borrow_mut();
        if own.is_empty() {
            std::mem::swap(own, &mut lock(&SENT_BACK));
        }
        own.pop()
    };
    OWN.try_with(take).ok().flatten().unwrap_or_default()
}

/// For the thread that took it.
#[inline]
pub(super) fn keep(arguments: Box<Arguments>) {
    _ = OWN.try_with(|own| own.borrow_mut().push(arguments));
}

/// For any other thread.
pub(super) fn send_back(arguments: Box<Arguments>) {
    let mut sent_back = lock_to_give(&SENT_BACK);
    if sent_back.len() < MAX_SENT_BACK && arguments.frame.storage_capacity() <= MAX_STORAGE_BYTES {
        sent_back.push(arguments);
    }
}

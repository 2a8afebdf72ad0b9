//! Frames that are kept for later kernels.
//!
//! A queue's thread does not free its kernels' frames, which would make it fight their submitter for the heap's lock.

#![expect(clippy::vec_box, reason = "frames move between threads, and are large")]

use crate::frame::Frame;
use frontend::lock;
use frontend::sync::{Mutex, lock_to_give};
use std::cell::RefCell;

/// With the next, this bounds the memory that a burst of async kernels leaves behind.
const MAX_SENT_BACK: usize = 1024;
const MAX_PRIVATE_BYTES: usize = 1024;

thread_local!(static OWN: RefCell<Vec<Box<Frame>>> = const { RefCell::new(Vec::new()) });

static SENT_BACK: Mutex<Vec<Box<Frame>>> = Mutex::new(Vec::new());

#[inline]
pub(crate) fn take() -> Box<Frame> {
    let take = |own: &RefCell<Vec<Box<Frame>>>| {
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
pub(crate) fn keep(frame: Box<Frame>) {
    _ = OWN.try_with(|own| own.borrow_mut().push(frame));
}

/// For any other thread.
pub(crate) fn send_back(frame: Box<Frame>) {
    let mut frames = lock_to_give(&SENT_BACK);
    if frames.len() < MAX_SENT_BACK && frame.private_capacity() <= MAX_PRIVATE_BYTES {
        frames.push(frame);
    }
}

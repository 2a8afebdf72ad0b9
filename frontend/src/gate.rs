//! Lets one thread at a time do slow work that calls out to tools and constructors, which may call back.

use crate::lock;
use std::sync::{Condvar, Mutex, PoisonError};

/// Names a live thread. Unlike `std::thread::current`, it works while thread-locals are being destroyed.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Thread(libc::pthread_t);

impl Thread {
    fn current() -> Self {
        // SAFETY: `pthread_self` has no preconditions.
        Self(unsafe { libc::pthread_self() })
    }
}

/// A lock that its holder may come to again.
#[derive(Default)]
pub struct Gate {
    occupant: Mutex<Option<Thread>>,
    is_free: Condvar,
}

impl Gate {
    /// An open gate.
    pub const fn new() -> Self {
        Self { occupant: Mutex::new(None), is_free: Condvar::new() }
    }

    /// Waits for other threads to leave, and runs `work`. Gives `None` at once if this thread is inside already.
    pub fn pass<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let me = Some(Thread::current());
        let is_taken = |occupant: &mut Option<Thread>| occupant.is_some() && *occupant != me;
        let mut occupant =
            self.is_free.wait_while(lock(&self.occupant), is_taken).unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut *occupant, me) == me {
            return None;
        }
        drop(occupant);
        let result = work();
        *lock(&self.occupant) = None;
        self.is_free.notify_all();
        Some(result)
    }
}

//! Locks and threads: the standard ones, or the model checker's when built with `--cfg shuttle`.

#[cfg(shuttle)]
pub(crate) use shuttle::{
    sync::{Condvar, Mutex, MutexGuard, atomic::AtomicU64},
    thread, thread_local,
};
#[cfg(not(shuttle))]
pub(crate) use std::{
    sync::{Condvar, Mutex, MutexGuard, atomic::AtomicU64},
    thread, thread_local,
};

use std::sync::PoisonError;
use std::time::{Duration, Instant};

/// Locks, ignoring poison: no user code runs under the core's locks, so none can leave the data half changed.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Whether `holds` comes true within about `limit`. Other threads that want the processor get it meanwhile.
pub(crate) fn poll_for(limit: Duration, holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        // A model has no clock.
        if cfg!(shuttle) || start.elapsed() > limit {
            return false;
        }
        std::thread::yield_now();
    }
    true
}

/// Names a live thread. Unlike `std::thread::current`, it works while thread-locals are being destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ThreadToken(usize);

impl ThreadToken {
    #[cfg(not(shuttle))]
    #[inline]
    pub(crate) fn current() -> Self {
        // SAFETY: `pthread_self` has no preconditions.
        Self(unsafe { libc::pthread_self() } as usize)
    }

    #[cfg(shuttle)]
    pub(crate) fn current() -> Self {
        Self(1 + usize::from(shuttle::current::me()))
    }
}

//! Locks and threads: the standard ones, or the model checker's when built with `--cfg shuttle`.

#[cfg(shuttle)]
pub(crate) use shuttle::{
    sync::{Condvar, Mutex, MutexGuard, atomic::AtomicU64},
    thread,
};
#[cfg(not(shuttle))]
pub(crate) use std::{
    sync::{Condvar, Mutex, MutexGuard, atomic::AtomicU64},
    thread,
};

use std::sync::PoisonError;

/// Locks, ignoring poison: no user code runs under the core's locks, so none can leave the data half changed.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Names a live thread. Unlike `std::thread::current`, it works while thread-locals are being destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

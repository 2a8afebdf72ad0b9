//! Locks and threads: the standard ones, or the model checker's when built with `--cfg shuttle`.

#[cfg(shuttle)]
use shuttle::sync as raw;
#[cfg(shuttle)]
pub(crate) use shuttle::{thread, thread_local};
#[cfg(not(shuttle))]
use std::sync as raw;
#[cfg(not(shuttle))]
pub(crate) use std::{thread, thread_local};

pub(crate) use host_process::lock_order::{Rank, assert_unlocked};
pub(crate) use host_process::thread::poll_for;
pub(crate) use raw::{Condvar, atomic::AtomicU64};

use host_process::lock_order::Held;
use host_process::tsan;
use std::ops::{Deref, DerefMut};
use std::sync::PoisonError;

/// A mutex with a place in the [lock order](host_process::lock_order). It is a leaf unless it is given a rank.
#[derive(Default)]
pub(crate) struct Mutex<T> {
    raw: raw::Mutex<T>,
    rank: Rank,
}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self::with_rank(Rank::Leaf, value)
    }

    pub(crate) fn with_rank(rank: Rank, value: T) -> Self {
        Self { raw: raw::Mutex::new(value), rank }
    }
}

/// A held lock that ThreadSanitizer does not know of.
pub(crate) struct QuietGuard<'a, T> {
    raw: raw::MutexGuard<'a, T>,
    held: Held,
}

/// A held lock that ThreadSanitizer knows of, since it may be all that orders two threads' use of the program's data.
pub(crate) struct MutexGuard<'a, T> {
    announced: tsan::Locked<'a, Mutex<T>>,
    inner: QuietGuard<'a, T>,
}

impl<T> Deref for QuietGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.raw
    }
}

impl<T> DerefMut for QuietGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.raw
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// Locks, ignoring poison: no user code runs under the core's locks, so none can leave the data half changed.
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let inner = lock_quietly(mutex);
    MutexGuard { announced: tsan::Locked::new(mutex), inner }
}

/// Like [`lock`], for a thread that only leaves something there. See [`tsan::Locked::giving`].
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn lock_to_give<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    MutexGuard { inner: lock_quietly(mutex), announced: tsan::Locked::giving(mutex) }
}

pub(crate) fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    let mutex = guard.announced.lock();
    drop(guard.announced);
    let inner = wait_quietly(condition, guard.inner);
    MutexGuard { announced: tsan::Locked::new(mutex), inner }
}

/// For a lock that promises the program no order. If ThreadSanitizer knew of it, it would miss real races.
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn lock_quietly<T>(mutex: &Mutex<T>) -> QuietGuard<'_, T> {
    let held = Held::new(mutex.rank);
    QuietGuard { raw: mutex.raw.lock().unwrap_or_else(PoisonError::into_inner), held }
}

pub(crate) fn wait_quietly<'a, T>(condition: &Condvar, guard: QuietGuard<'a, T>) -> QuietGuard<'a, T> {
    QuietGuard { raw: condition.wait(guard.raw).unwrap_or_else(PoisonError::into_inner), held: guard.held }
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

//! Locking that survives `fork`, and that cannot form a cycle with the dynamic loader's lock.
//!
//! All locks taken through [`lock`] are counted together, and a fork waits for a moment when none is held. So they are
//! for short work that runs no callback. All threads contend for the count, so the steady path of a blocking compute
//! construct on a CPU device takes none of these locks.
//!
//! A [`Mutex`] is a leaf in the [lock order](host_process::lock_order). One that is not is a [`RankedMutex`].

pub use host_process::lock_order::{Rank, assert_unlocked};

#[cfg(not(shuttle))]
use host_process::futex;
use host_process::lock_order::Held;
use host_process::{fork, tsan};
use liboffload::fork::Pause;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, PoisonError};
use std::time::Duration;

#[cfg(shuttle)]
pub use shuttle::{
    sync::{Mutex, MutexGuard},
    thread_local,
};
#[cfg(not(shuttle))]
pub use std::{
    sync::{Mutex, MutexGuard},
    thread_local,
};

const FORKING: usize = 1 << (usize::BITS - 1);
/// How many locks are held, and the `FORKING` bit, which keeps more from being taken.
static HELD: AtomicUsize = AtomicUsize::new(0);

/// While there is one, no thread forks.
pub(crate) struct Counted(());

impl Counted {
    #[inline]
    pub(crate) fn new() -> Self {
        while HELD.fetch_add(1, Ordering::Acquire) & FORKING != 0 {
            drop(Self(()));
            while HELD.load(Ordering::Relaxed) & FORKING != 0 {
                std::thread::yield_now();
            }
        }
        Self(())
    }
}

impl Drop for Counted {
    #[inline]
    fn drop(&mut self) {
        HELD.fetch_sub(1, Ordering::Release);
    }
}

/// A held lock.
#[cfg_attr(shuttle, expect(dead_code, reason = "only the real `Signal::wait` unlocks and locks again"))]
pub struct Guard<'a, T> {
    announced: tsan::Locked<'a, Mutex<T>>,
    inner: MutexGuard<'a, T>,
    _counted: Counted,
    _held: Held,
    rank: Rank,
}

/// A mutex under which other locks are taken.
pub struct RankedMutex<T> {
    mutex: Mutex<T>,
    rank: Rank,
}

impl<T> RankedMutex<T> {
    /// Only locks of a later rank may be taken under it.
    pub const fn new(rank: Rank, value: T) -> Self {
        Self { mutex: Mutex::new(value), rank }
    }

    /// Like [`lock`].
    #[inline]
    #[cfg_attr(debug_assertions, track_caller)]
    pub fn lock(&self) -> Guard<'_, T> {
        lock_as(&self.mutex, self.rank, tsan::Locked::new)
    }
}

/// It has the rank [`Rank::FrontEnd`].
impl<T: Default> Default for RankedMutex<T> {
    fn default() -> Self {
        Self::new(Rank::FrontEnd, T::default())
    }
}

/// Locks, ignoring poison: a panic ends the process.
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    lock_as(mutex, Rank::Leaf, tsan::Locked::new)
}

/// Like [`lock`], for a thread that takes none of the program's data from there. See [`tsan::Locked::giving`].
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub fn lock_to_give<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    lock_as(mutex, Rank::Leaf, tsan::Locked::giving)
}

#[inline]
#[cfg_attr(debug_assertions, track_caller)]
fn lock_as<'a, T>(
    mutex: &'a Mutex<T>,
    rank: Rank,
    announce: fn(&'a Mutex<T>) -> tsan::Locked<'a, Mutex<T>>,
) -> Guard<'a, T> {
    let (held, counted) = (Held::new(rank), Counted::new());
    let inner = mutex.lock().unwrap_or_else(PoisonError::into_inner);
    Guard { announced: announce(mutex), inner, _counted: counted, _held: held, rank }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// Like a condition variable, but its waiters never hold their lock without being counted.
#[derive(Default)]
pub struct Signal(#[cfg(not(shuttle))] std::sync::atomic::AtomicU32, #[cfg(shuttle)] shuttle::sync::Condvar);

#[cfg(not(shuttle))]
impl Signal {
    /// A signal with no waiters.
    pub const fn new() -> Self {
        Self(std::sync::atomic::AtomicU32::new(0))
    }

    /// Gives up the lock until the signal is raised, for about `timeout` at most. It may return sooner.
    pub fn wait<'a, T>(&self, guard: Guard<'a, T>, timeout: Duration) -> Guard<'a, T> {
        let (seen, mutex) = (self.0.load(Ordering::Acquire), guard.announced.lock());
        let rank = guard.rank;
        drop(guard);
        futex::wait(&self.0, seen, timeout, futex::Sharing::Private);
        lock_as(mutex, rank, tsan::Locked::new)
    }

    /// Wakes all waiters. It is a system call, even if there are none.
    pub fn raise(&self) {
        self.0.fetch_add(1, Ordering::Release);
        futex::wake_all(&self.0, futex::Sharing::Private);
    }
}

/// Without a time limit, so that a lost wake-up shows as a deadlock.
#[cfg(shuttle)]
#[expect(missing_docs, reason = "they are as above")]
impl Signal {
    pub const fn new() -> Self {
        Self(shuttle::sync::Condvar::new())
    }

    pub fn wait<'a, T>(&self, guard: Guard<'a, T>, _: Duration) -> Guard<'a, T> {
        Guard { inner: self.0.wait(guard.inner).unwrap(), ..guard }
    }

    pub fn raise(&self) {
        self.0.notify_all();
    }
}

/// Fills `cell`, but never waits for another thread to: `make` may need the loader's lock, which this one may hold.
///
/// Several threads may run `make`, and `adopted` sees the one result that is kept.
#[inline]
pub fn race_to_fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T, adopted: impl FnOnce(&T)) -> &T {
    #[cold]
    fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T, adopted: impl FnOnce(&T)) -> &T {
        let is_ours = cell.set(make()).is_ok();
        let value = cell.get().expect("somebody has filled it");
        if is_ours {
            adopted(value);
        }
        value
    }
    cell.get().unwrap_or_else(|| fill(cell, make, adopted))
}

/// Makes every `fork` from now on wait until the front ends and the core hold no lock.
pub fn guard_forks() {
    // With no destructor, so that it also works on a thread that is exiting.
    std::thread_local!(static PAUSE: Cell<Option<ManuallyDrop<Pause>>> = const { Cell::new(None) });
    extern "C" fn before() {
        while HELD.compare_exchange_weak(0, FORKING, Ordering::Acquire, Ordering::Relaxed).is_err() {
            std::thread::yield_now();
        }
        PAUSE.set(Some(ManuallyDrop::new(Pause::begin())));
    }
    extern "C" fn in_parent() {
        drop(PAUSE.take().map(ManuallyDrop::into_inner));
        HELD.fetch_and(!FORKING, Ordering::Release);
    }
    extern "C" fn in_child() {
        if let Some(pause) = PAUSE.take() {
            ManuallyDrop::into_inner(pause).end_in_child();
        }
        HELD.store(0, Ordering::Release);
    }
    fork::Handlers { before: Some(before), in_parent: Some(in_parent), in_child: Some(in_child) }.register();
}

//! The order in which the runtime's locks may be taken, and the rule that no callback runs under one.
//!
//! A build with debug assertions checks both on every thread. In any other build, all of this compiles to nothing.
//!
//! A front end's gate is not a lock in this sense: tools run inside it, and its holder never waits for it.

/// A lock's place in the order, outermost first. A thread may take a lock only if all that it holds come earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rank {
    /// An isolated device runs one watched kernel at a time, and calls its watcher meanwhile.
    WatchedKernel,
    /// A front end's lock under which it takes its leaf locks, or calls the core for something that runs no callback.
    FrontEnd,
    /// Held while a device's back end starts.
    DeviceStart,
    /// A device's table of mapped ranges, which asks events whether their work has finished.
    MappingTable,
    /// A device's memory limit, held while the back end allocates.
    MemoryBudget,
    /// A GPU stream's state, held while work is given to the driver.
    GpuStream,
    /// A GPU's reference time, held while it is measured anew.
    GpuClock,
    /// A queue's log of failures.
    FailureLog,
    /// No lock is taken under it. Every lock that declares no rank has this one.
    #[default]
    Leaf,
}

/// Stands for a lock that this thread holds. Make it before locking, so that a wrong order panics and does not hang.
#[must_use]
pub struct Held {
    #[cfg(debug_assertions)]
    _entry: Option<checked::Entry>,
}

impl Held {
    /// Checks that this thread may take a lock of `rank`.
    #[inline]
    #[track_caller]
    pub fn new(rank: Rank) -> Self {
        _ = rank;
        Self {
            #[cfg(debug_assertions)]
            _entry: checked::Entry::new(rank),
        }
    }
}

/// Checks that this thread holds no lock, before it runs `callback`: code of a listener, a tool or the program.
#[inline]
#[track_caller]
pub fn assert_unlocked(callback: &str) {
    _ = callback;
    #[cfg(debug_assertions)]
    checked::assert_unlocked(callback);
}

/// The locks that `take` takes are neither checked nor counted as held. It is for the handler before `fork`, which
/// holds the locks of all devices at once.
#[inline]
pub fn unchecked<T>(take: impl FnOnce() -> T) -> T {
    #[cfg(debug_assertions)]
    let _suspended = checked::Suspended::new();
    take()
}

#[cfg(debug_assertions)]
mod checked {
    use super::Rank;
    #[cfg(shuttle)]
    use shuttle::thread_local;
    use std::cell::Cell;
    use std::panic::Location;

    /// A thread holds at most one lock of each rank.
    #[derive(Default)]
    struct Locks {
        taken_at: [Cell<Option<&'static Location<'static>>>; Rank::Leaf as usize + 1],
        is_suspended: Cell<bool>,
    }

    // It has no destructor, so it is there while other thread-locals are destroyed. The model checker's is not.
    thread_local!(static LOCKS: Locks = Locks::default());

    /// Where this thread took the innermost lock that it holds, of those from `rank` on.
    fn innermost(rank: usize) -> Option<&'static Location<'static>> {
        LOCKS.try_with(|locks| locks.taken_at[rank..].iter().rev().find_map(Cell::get)).ok()?
    }

    #[track_caller]
    pub(super) fn assert_unlocked(callback: &str) {
        if let Some(held) = innermost(0)
            && !std::thread::panicking()
        {
            panic!("{callback} must not run under a lock, but the one taken at {held} is held");
        }
    }

    pub(super) struct Entry(Rank);

    impl Entry {
        #[track_caller]
        pub(super) fn new(rank: Rank) -> Option<Self> {
            if LOCKS.try_with(|locks| locks.is_suspended.get()).unwrap_or(true) || std::thread::panicking() {
                return None;
            }
            if let Some(held) = innermost(rank as usize) {
                panic!("wrong lock order: a lock of rank {rank:?} must not be taken under the one taken at {held}");
            }
            let here = Location::caller();
            LOCKS.with(|locks| locks.taken_at[rank as usize].set(Some(here)));
            Some(Self(rank))
        }
    }

    impl Drop for Entry {
        fn drop(&mut self) {
            _ = LOCKS.try_with(|locks| locks.taken_at[self.0 as usize].set(None));
        }
    }

    pub(super) struct Suspended {
        was_suspended: bool,
    }

    impl Suspended {
        pub(super) fn new() -> Self {
            Self { was_suspended: LOCKS.try_with(|locks| locks.is_suspended.replace(true)).unwrap_or(false) }
        }
    }

    impl Drop for Suspended {
        fn drop(&mut self) {
            _ = LOCKS.try_with(|locks| locks.is_suspended.set(self.was_suspended));
        }
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;
    use std::panic::catch_unwind;

    #[test]
    fn only_a_later_rank_may_follow() {
        let may_follow = |first, second| catch_unwind(|| drop((Held::new(first), Held::new(second)))).is_ok();
        assert!(may_follow(Rank::MappingTable, Rank::Leaf));
        assert!(!may_follow(Rank::Leaf, Rank::MappingTable));
        assert!(!may_follow(Rank::Leaf, Rank::Leaf));
    }

    #[test]
    fn a_callback_may_run_once_every_lock_is_released_in_any_order() {
        let may_call = || catch_unwind(|| assert_unlocked("a callback")).is_ok();
        let (outer, inner) = (Held::new(Rank::FrontEnd), Held::new(Rank::Leaf));
        drop(outer);
        assert!(!may_call());
        assert!(std::thread::spawn(may_call).join().unwrap());
        drop(inner);
        assert!(may_call());
    }

    #[test]
    fn unchecked_locks_do_not_count() {
        let _all = unchecked(|| [Rank::Leaf, Rank::Leaf, Rank::DeviceStart].map(Held::new));
        let _held = Held::new(Rank::Leaf);
        assert!(catch_unwind(|| Held::new(Rank::Leaf)).is_err());
    }

    #[test]
    fn it_checks_while_thread_locals_are_destroyed() {
        struct AtExit(std::sync::mpsc::Sender<bool>);
        impl Drop for AtExit {
            fn drop(&mut self) {
                let _held = Held::new(Rank::Leaf);
                self.0.send(catch_unwind(|| assert_unlocked("a callback")).is_err()).unwrap();
            }
        }
        thread_local!(static AT_EXIT: std::cell::Cell<Option<AtExit>> = None.into());
        let (sender, was_caught) = std::sync::mpsc::channel();
        std::thread::spawn(|| {
            AT_EXIT.set(Some(AtExit(sender)));
            drop(Held::new(Rank::Leaf));
        });
        assert!(was_caught.recv().unwrap());
    }
}

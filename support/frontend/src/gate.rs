//! Lets one thread at a time do slow work that calls tools and constructors, which may call back.
//!
//! That work needs the dynamic loader's lock. A library's constructor runs under that lock and may offload, so it could
//! wait here for a thread that is waiting for it. A gate detects that deadlock, and lets the constructor's thread through.

use crate::loader;
use crate::sync::{Mutex, Signal, lock};
use host_process::cancel::postpone;
use host_process::fork::Generation;
use std::time::Duration;

/// How often a waiting thread checks for a deadlock.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Owner {
    thread: libc::pid_t,
    /// In a forked child, a thread of the parent no longer counts as the owner.
    process: Generation,
}

impl Owner {
    fn this_thread() -> Self {
        #[cfg(not(shuttle))]
        let thread = host_process::thread::id();
        // Negative, so that it is no real thread's id.
        #[cfg(shuttle)]
        let thread = -1 - usize::from(shuttle::current::me()) as libc::pid_t;
        Self { thread, process: Generation::current() }
    }
}

/// A lock that detects re-entry, and deadlock with the dynamic loader.
#[derive(Default)]
pub struct Gate {
    owner: Mutex<Option<Owner>>,
    released: Signal,
}

/// What to do if the thread inside the gate is waiting for a loader lock that this thread holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfStuck {
    /// Skip the work, as on re-entry.
    GoWithout,
    /// Do the work now. The other thread is blocked in a call to the loader, and must cope with finding the work done.
    Overtake,
}

impl Gate {
    /// An open gate.
    pub const fn new() -> Self {
        Self { owner: Mutex::new(None), released: Signal::new() }
    }

    /// Waits for other threads to leave, and runs `work`. Gives `None` at once if this thread is inside already.
    pub fn pass<T>(&self, if_stuck: IfStuck, work: impl FnOnce() -> T) -> Option<T> {
        let me = Owner::this_thread();
        let mut owner = lock(&self.owner);
        let mut has_waited = false;
        let overtaken = loop {
            match owner.filter(|other| other.process.is_current()) {
                None => break None,
                Some(other) if other == me => return None,
                Some(other) if has_waited && loader::is_waiting_for(other.thread, me.thread) => match if_stuck {
                    IfStuck::GoWithout => return None,
                    IfStuck::Overtake => break Some(other),
                },
                Some(_) => {
                    owner = self.released.wait(owner, POLL_INTERVAL);
                    has_waited = true;
                }
            }
        };
        *owner = Some(me);
        drop(owner);
        let _postponed = postpone();
        let result = work();
        *lock(&self.owner) = overtaken;
        self.released.raise();
        Some(result)
    }
}

/// The dynamic loader is not modelled, so no thread overtakes another here.
#[cfg(all(test, shuttle))]
mod model {
    use super::*;
    use shuttle::scheduler::RandomScheduler;
    use shuttle::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    #[test]
    fn threads_pass_one_at_a_time_and_re_entry_is_refused() {
        let runs = if std::env::var_os("OFFLOAD_TEST_LONG").is_some() { 40_000 } else { 1000 };
        shuttle::Runner::new(RandomScheduler::new_from_seed(1, runs), shuttle::Config::new()).run(|| {
            let (gate, passes) = (Gate::new(), AtomicUsize::new(0));
            let count = || {
                let before = passes.load(SeqCst);
                assert_eq!(gate.pass(IfStuck::Overtake, || ()), None);
                passes.store(before + 1, SeqCst);
            };
            shuttle::thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| gate.pass(IfStuck::Overtake, count).unwrap());
                }
            });
            assert_eq!(passes.load(SeqCst), 3);
        });
    }
}

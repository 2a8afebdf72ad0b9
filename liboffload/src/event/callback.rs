//! Keeps a callback from waiting for work that cannot finish until the callback returns.
//!
//! That work may be on the callback's own queue, on a queue that waits for it, or behind another queue's callback that
//! is itself blocked on such work. So a wait from a callback first searches what its signal depends on. A thread that is
//! in no callback holds nothing up, and waits without a search.

use super::signal::{Runner, Signal};
use crate::sync::{lock_quietly, thread_local};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

type Runners = SmallVec<[Arc<Runner>; 4]>;

thread_local! {
    /// Whose callbacks this thread is in, outermost first. It has no destructor, since exit handlers wait for queues too.
    static ENTERED: RefCell<ManuallyDrop<Runners>> = RefCell::default();
}

/// Whether this thread is running a completion or host function that later work has to wait for.
// Inlined, the look-up of the thread-local is hoisted onto paths that do not need it.
#[inline(never)]
pub(crate) fn is_in_callback() -> bool {
    ENTERED.with(|entered| !entered.borrow().is_empty())
}

/// Runs callbacks on behalf of `runner`.
pub(crate) fn run_callbacks(runner: &Arc<Runner>, callbacks: impl FnOnce()) {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            ENTERED.with(|entered| {
                let mut entered = entered.borrow_mut();
                entered.pop();
                entered.shrink_to_fit();
            });
        }
    }

    ENTERED.with(|entered| entered.borrow_mut().push(Arc::clone(runner)));
    let _leave = Leave;
    callbacks();
}

/// Fails if `signal` depends on a callback that this thread is in.
pub(super) fn check(signal: &Arc<dyn Signal>) -> Result<()> {
    let own = entered();
    let mut unvisited = vec![Arc::clone(signal)];
    // A later position on a runner depends on all that an earlier one does.
    let mut visited_up_to = FxHashMap::<*const Runner, (u64, Arc<Runner>)>::default();
    while let Some(signal) = unvisited.pop() {
        if let Some((runner, position)) = signal.pending_on() {
            if own.iter().any(|own| Arc::ptr_eq(own, runner)) {
                return Err(Error::WaitsForItself { device: runner.device });
            }
            if visited_up_to.get(&Arc::as_ptr(runner)).is_some_and(|&(visited, _)| position <= visited) {
                continue;
            }
            let awaited = lock_quietly(&runner.awaited).clone();
            // If the runner has passed the signal meanwhile, those waits are a later callback's.
            if signal.pending_on().is_some() {
                visited_up_to.insert(Arc::as_ptr(runner), (position, Arc::clone(runner)));
                unvisited.extend(awaited);
            }
        }
        unvisited.extend(signal.prerequisites());
    }
    Ok(())
}

/// Waits for `signal`, unless [`check`] fails.
#[cold]
pub(super) fn wait(signal: &Arc<dyn Signal>) -> Result<()> {
    struct Blocked(Runners);
    impl Drop for Blocked {
        fn drop(&mut self) {
            for runner in &self.0 {
                lock_quietly(&runner.awaited).pop();
            }
        }
    }

    // Noted before the search, so that of two callbacks that wait for each other, at least one finds the cycle.
    let blocked = Blocked(entered());
    for runner in &blocked.0 {
        lock_quietly(&runner.awaited).push(Arc::clone(signal));
    }
    check(signal)?;
    signal.wait();
    Ok(())
}

fn entered() -> Runners {
    ENTERED.with(|entered| Runners::clone(&entered.borrow()))
}

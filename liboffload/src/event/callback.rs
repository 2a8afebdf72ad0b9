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

/// The waits that this thread's callbacks are in or about to begin. While it exists, a wait from another callback that
/// would close a cycle with them is the one that fails.
#[must_use]
pub(crate) struct AnnouncedWaits {
    runners: Runners,
    signals: Vec<Arc<dyn Signal>>,
}

impl AnnouncedWaits {
    /// Fails if [`check`] does for any of them.
    pub(super) fn new(signals: Vec<Arc<dyn Signal>>) -> Result<Self> {
        // Noted before the search, so that of two callbacks that wait for each other, at least one finds the cycle.
        let waits = Self { runners: entered(), signals };
        for runner in &waits.runners {
            lock_quietly(&runner.awaited).extend_from_slice(&waits.signals);
        }
        waits.signals.iter().try_for_each(check)?;
        Ok(waits)
    }
}

impl Drop for AnnouncedWaits {
    fn drop(&mut self) {
        for runner in &self.runners {
            let mut awaited = lock_quietly(&runner.awaited);
            for signal in self.signals.iter().rev() {
                if let Some(index) = awaited.iter().rposition(|other| Arc::ptr_eq(other, signal)) {
                    awaited.remove(index);
                }
            }
        }
    }
}

/// Whether the innermost callback has announced a wait for `signal`, or for later work of its runner.
fn is_announced(signal: &Arc<dyn Signal>) -> bool {
    let Some(own) = entered().pop() else { return false };
    let announced = lock_quietly(&own.awaited).clone();
    announced.iter().any(|other| match (signal.pending_on(), other.pending_on()) {
        (Some((runner, position)), Some((others, later))) => Arc::ptr_eq(runner, others) && position <= later,
        _ => Arc::ptr_eq(signal, other),
    })
}

/// Waits for `signal`, unless [`check`] fails.
#[cold]
pub(super) fn wait(signal: &Arc<dyn Signal>) -> Result<()> {
    // A second search could find a cycle that another callback is just being refused for.
    let _waits = (!is_announced(signal)).then(|| AnnouncedWaits::new(vec![Arc::clone(signal)])).transpose()?;
    signal.wait();
    Ok(())
}

fn entered() -> Runners {
    ENTERED.with(|entered| Runners::clone(&entered.borrow()))
}

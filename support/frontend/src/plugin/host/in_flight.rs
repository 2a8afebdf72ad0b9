//! Knows which threads are in a callback, so that none outlasts its plugin's `finish` and destructors.
//!
//! A call claims a slot once. Each of its callbacks then costs only plain stores, and [`close`] pays for the fence.

use crate::cancel::{Postponed, postpone};
use crate::sync::race_to_fill;
use host_process::fence;
use host_process::fork::Handlers;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{iter, ptr};

/// A callback may be waiting for the thread that ends the process.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const NOBODY: usize = 0;

/// There are as many as threads have ever been in calls at once. Each has a cache line to itself.
#[repr(align(128))]
struct Slot {
    /// The [`this_thread`] of the thread that has claimed it.
    owner: AtomicUsize,
    is_in_callback: AtomicBool,
    next: OnceLock<Box<Slot>>,
}

static FIRST: Slot = Slot::new();
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

// The one that this thread had last, which is likely to be free.
thread_local!(static LAST: Cell<&'static Slot> = const { Cell::new(&FIRST) });

fn this_thread() -> usize {
    LAST.with(|last| ptr::from_ref(last).addr())
}

impl Slot {
    const fn new() -> Self {
        Self { owner: AtomicUsize::new(NOBODY), is_in_callback: AtomicBool::new(false), next: OnceLock::new() }
    }

    /// Either [`close`] sees the owner, or the owner sees that it has been called.
    fn try_claim(&self, thread: usize) -> bool {
        self.owner.compare_exchange(NOBODY, thread, Ordering::SeqCst, Ordering::Relaxed).is_ok()
    }

    #[cold]
    fn claim_any(thread: usize) -> &'static Self {
        let mut slot = &FIRST;
        while slot.owner.load(Ordering::Relaxed) != NOBODY || !slot.try_claim(thread) {
            slot = race_to_fill(&slot.next, || Box::new(Self::new()), |_| {}).as_ref();
        }
        slot
    }

    fn of_other_threads() -> impl Iterator<Item = &'static Self> {
        let all = iter::successors(Some(&FIRST), |slot| slot.next.get().map(Box::as_ref));
        all.filter(|slot| ![NOBODY, this_thread()].contains(&slot.owner.load(Ordering::SeqCst)))
    }
}

/// Lets this thread run callbacks, for as long as the [`Claim`] that it is from lasts.
#[derive(Clone, Copy)]
pub(super) struct Permit {
    slot: &'static Slot,
    /// Whether the claim was made in a callback.
    is_nested: bool,
}

/// It also postpones cancellation, since a callback may print, which is a cancellation point.
pub(super) struct Claim {
    permit: Permit,
    /// The slot's owner before, which is this thread if it had a claim already.
    outer: usize,
    _postponed: Postponed,
}

impl Claim {
    pub(super) fn new() -> Self {
        let (thread, mut slot) = (this_thread(), LAST.get());
        let outer = if slot.owner.load(Ordering::Relaxed) == thread { thread } else { NOBODY };
        if outer == NOBODY && !slot.try_claim(thread) {
            slot = Slot::claim_any(thread);
            LAST.set(slot);
        }
        let permit = Permit { slot, is_nested: slot.is_in_callback.load(Ordering::Relaxed) };
        Self { permit, outer, _postponed: postpone() }
    }

    #[inline]
    pub(super) fn permit(&self) -> Permit {
        self.permit
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        self.permit.slot.owner.store(self.outer, Ordering::Release);
    }
}

impl Permit {
    /// Runs `callback`, unless [`close`] has been called.
    #[inline(always)]
    pub(super) fn run(self, callback: impl FnOnce()) {
        self.slot.is_in_callback.store(true, Ordering::Relaxed);
        // Either `close` sees that after its heavy fence, or this thread sees the flag.
        fence::light();
        if !IS_CLOSED.load(Ordering::SeqCst) {
            callback();
        }
        self.slot.is_in_callback.store(self.is_nested, Ordering::Release);
    }
}

/// Stops all further callbacks, and waits for those of other threads. Only the first call gives `true`.
pub(super) fn close() -> bool {
    if IS_CLOSED.swap(true, Ordering::SeqCst) {
        return false;
    }
    // A slot that is being added must be seen too.
    std::sync::atomic::fence(Ordering::SeqCst);
    if Slot::of_other_threads().next().is_some() {
        fence::heavy();
    }
    let start = Instant::now();
    let is_any_running = || Slot::of_other_threads().any(|slot| slot.is_in_callback.load(Ordering::Acquire));
    while is_any_running() && start.elapsed() < LONGEST_WAIT {
        std::thread::sleep(Duration::from_micros(100));
    }
    true
}

/// To be called once, if any plugin runs.
pub(super) fn prepare() {
    /// A forked child has none of its parent's other threads, and must not wait for them.
    extern "C" fn in_child() {
        for slot in Slot::of_other_threads() {
            slot.is_in_callback.store(false, Ordering::Relaxed);
            slot.owner.store(NOBODY, Ordering::Relaxed);
        }
    }
    fence::prepare();
    Handlers { in_child: Some(in_child), ..Handlers::default() }.register();
}

//! Counts the callbacks that are running, so that none outlasts its plugin's `finish` and destructors.

use host_process::fork::Handlers;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// A callback may be waiting for the thread that ends the process.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Each has a cache line to itself, and threads take turns in choosing one.
#[repr(align(128))]
struct Counter(AtomicUsize);

static COUNTERS: [Counter; 16] = [const { Counter(AtomicUsize::new(0)) }; _];
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

struct Own {
    counter: Cell<Option<&'static AtomicUsize>>,
    /// How many callbacks this thread is in.
    depth: Cell<usize>,
}

thread_local!(static OWN: Own = const { Own { counter: Cell::new(None), depth: Cell::new(0) } });

impl Own {
    #[inline]
    fn counter(&self) -> &'static AtomicUsize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        self.counter.get().unwrap_or_else(|| {
            let counter = &COUNTERS[THREADS.fetch_add(1, Ordering::Relaxed) % COUNTERS.len()].0;
            self.counter.set(Some(counter));
            counter
        })
    }
}

/// Runs `callback`, unless [`close`] has been called.
#[inline(always)]
pub(super) fn run(callback: impl FnOnce()) {
    OWN.with(|own| {
        let counter = own.counter();
        // Either `close` sees this count, or this thread sees the flag.
        counter.fetch_add(1, Ordering::SeqCst);
        if !IS_CLOSED.load(Ordering::SeqCst) {
            own.depth.update(|depth| depth + 1);
            callback();
            own.depth.update(|depth| depth - 1);
        }
        counter.fetch_sub(1, Ordering::Release);
    });
}

/// Stops all further callbacks, and waits for those of other threads. Only the first call gives `true`.
pub(super) fn close() -> bool {
    if IS_CLOSED.swap(true, Ordering::SeqCst) {
        return false;
    }
    let (start, own) = (Instant::now(), OWN.with(|own| own.depth.get()));
    let running = || COUNTERS.iter().map(|counter| counter.0.load(Ordering::SeqCst)).sum::<usize>();
    while running() > own && start.elapsed() < LONGEST_WAIT {
        std::thread::sleep(Duration::from_micros(100));
    }
    true
}

/// A forked child has none of its parent's other threads, and must not wait for them.
pub(super) fn guard_forks() {
    extern "C" fn in_child() {
        COUNTERS.iter().for_each(|counter| counter.0.store(0, Ordering::Relaxed));
        OWN.with(|own| own.counter().store(own.depth.get(), Ordering::Relaxed));
    }
    Handlers { in_child: Some(in_child), ..Handlers::default() }.register();
}

//! Keeps other threads' queries out of libomp while the process exits. Its destructor frees what they use, under no lock.

use frontend::lock;
use frontend::sync::Mutex;
use host_process::fence;
use host_process::fork::Generation;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long the exiting thread waits for the others, and they for the process to be gone.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// Which thread began the destructor, and when.
static END: OnceLock<(libc::pthread_t, Instant)> = OnceLock::new();
/// For each thread that asks libomp: its process, and whether it is asking now.
static THREADS: Mutex<Vec<(Generation, Arc<AtomicBool>)>> = Mutex::new(Vec::new());

thread_local!(static IS_INSIDE: Arc<AtomicBool> = register_thread());

#[cold]
fn register_thread() -> Arc<AtomicBool> {
    fence::prepare();
    let (is_inside, threads) = (Arc::default(), &mut *lock(&THREADS));
    threads.retain(|(_, other)| Arc::strong_count(other) > 1);
    threads.push((Generation::current(), Arc::clone(&is_inside)));
    is_inside
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Runs a short query, unless another thread has ended libomp.
#[inline]
pub(crate) fn unless_ended<T>(query: impl Fn() -> T) -> Option<T> {
    let marked = IS_INSIDE.try_with(|is_inside| {
        is_inside.store(true, Ordering::Relaxed);
        // Either this thread sees the end, or the ending thread sees the flag after its heavy fence.
        fence::light();
        let answer = END.get().is_none().then(&query);
        is_inside.store(false, Ordering::Release);
        answer
    });
    marked.ok().flatten().or_else(|| may_still_ask().then(query))
}

/// Any thread but the exiting one sleeps, since the process is about to be gone. It wakes in the end, since a later
/// destructor may be waiting for it.
#[cold]
fn may_still_ask() -> bool {
    match END.get() {
        Some(&(thread, time)) if thread != this_thread() => {
            std::thread::sleep(EXIT_TIMEOUT.saturating_sub(time.elapsed()));
            false
        }
        _ => true,
    }
}

pub(super) fn has_begun() -> bool {
    END.get().is_some()
}

/// To be called just before libomp's destructor.
pub(crate) fn begin() {
    let &(_, time) = END.get_or_init(|| (this_thread(), Instant::now()));
    let mut others = lock(&THREADS).clone();
    // This thread's own variable is gone by now, and a forked child has its parent's.
    others.retain(|(process, is_inside)| process.is_current() && Arc::strong_count(is_inside) > 2);
    if !others.is_empty() {
        fence::heavy();
    }
    while !others.is_empty() && time.elapsed() < EXIT_TIMEOUT {
        std::thread::sleep(Duration::from_micros(50));
        others.retain(|(_, is_inside)| is_inside.load(Ordering::Acquire));
    }
}

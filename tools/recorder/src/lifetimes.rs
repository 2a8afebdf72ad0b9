//! For advice: whether mapped host memory is freed between its mappings. A reused address is then not the same data.

use crate::recording;
use frontend::frees;
use offload_trace::{Activity, Event, Lifetime, Writer};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Advice gives no regions to a program with more.
const MAX_RANGES: usize = 1 << 15;

struct Mapped {
    host: Range<usize>,
    /// Since its last mapping.
    is_freed: bool,
    is_renewed: bool,
}

/// By address. It never grows under the lock, since the allocator's calls come here.
static MAPPED: OnceLock<Mutex<Vec<Mapped>>> = OnceLock::new();
static SMALLEST: AtomicUsize = AtomicUsize::new(usize::MAX);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
static MAIN_STACK: OnceLock<Range<usize>> = OnceLock::new();

/// All addresses if it is not known.
fn this_stack() -> Range<usize> {
    host_process::thread::stack().unwrap_or(0..usize::MAX)
}

/// On the main thread.
pub(crate) fn load() {
    MAIN_STACK.get_or_init(this_stack);
}

/// In the child of a `fork`, another thread of the parent may have held the lock.
pub(crate) fn stop() {
    IS_STOPPED.store(true, Ordering::Relaxed);
}

fn mapped() -> Option<MutexGuard<'static, Vec<Mapped>>> {
    if IS_STOPPED.load(Ordering::Relaxed) {
        return None;
    }
    let mapped = MAPPED.get_or_init(|| Mutex::new(Vec::with_capacity(MAX_RANGES)));
    Some(mapped.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Follows the host's memory if `event` begins a mapping. Nothing shows when a variable on a stack ends.
#[cold]
pub(crate) fn note(event: &Event) {
    let host = event.host as usize..event.host.saturating_add(event.bytes) as usize;
    let is_on = |stack: &Range<usize>| stack.contains(&host.start);
    if event.activity != Activity::Allocate || host.start == 0 || IS_STOPPED.load(Ordering::Relaxed) {
        return;
    }
    if MAIN_STACK.get().is_some_and(is_on) || is_on(&this_stack()) {
        return;
    }
    if !frees::watch_unless_taken(note_free) {
        return stop();
    }
    let Some(mut mapped) = mapped() else { return };
    SMALLEST.fetch_min(host.len(), Ordering::Relaxed);
    match mapped.binary_search_by_key(&(host.start, host.end), |own| (own.host.start, own.host.end)) {
        Ok(index) if mapped[index].is_freed && !mapped[index].is_renewed => {
            mapped[index].is_renewed = true;
            drop(mapped);
            if let Some(recording) = recording::current() {
                recording.output.writer.lifetime(event.host..host.end as u64, Lifetime::Renewed);
            }
        }
        Err(index) if mapped.len() < MAX_RANGES => {
            mapped.insert(index, Mapped { host, is_freed: false, is_renewed: false });
        }
        _ => {}
    }
}

fn note_free(start: usize, bytes: Option<usize>) {
    if bytes.unwrap_or(usize::MAX - 1) < SMALLEST.load(Ordering::Relaxed) {
        return;
    }
    let Some(mut mapped) = mapped() else { return };
    let (first, end) = (mapped.partition_point(|own| own.host.start < start), start.saturating_add(bytes.unwrap_or(1)));
    mapped[first..].iter_mut().take_while(|own| own.host.start < end).for_each(|own| own.is_freed = true);
}

/// Only now is it known that no free was missed.
pub(crate) fn finish(writer: &Writer) {
    if MAPPED.get().is_none() || IS_STOPPED.load(Ordering::Relaxed) || frees::is_taken() {
        return;
    }
    let mut lasting = Vec::with_capacity(MAX_RANGES);
    if let Some(mapped) = mapped() {
        lasting.extend(mapped.iter().filter(|own| !own.is_renewed).map(|own| own.host.clone()));
    }
    for host in lasting {
        writer.lifetime(host.start as u64..host.end as u64, Lifetime::Lasting);
    }
}

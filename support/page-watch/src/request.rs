//! What the watch's user asks of it.
//!
//! Each request is a system call that does not exist, so that the handler carries it out. There, no signal of the
//! program's can interrupt the holder of the lock, and it cannot close the stack that it runs on.

use crate::pages::pages_of;
use crate::state::{IS_UNSETTLED, is_running, lock};
use crate::thread::Thread;
use crate::{Coverage, Memory};
use host_process::arch::SystemCall;
use std::cell::Cell;
use std::ffi::c_long;
use std::ops::Range;
use std::sync::atomic::Ordering;

pub(crate) const NUMBER: c_long = 0x00ff_10ad;

const WATCH_PROGRAMS: usize = 0;
const WATCH_OWN: usize = 1;
const UNWATCH: usize = 2;
const FIND_THREAD: usize = 3;
const CLOSE: usize = 4;
const WAS_EXPOSED: usize = 5;
const HAS_THREADS: usize = 6;
const STOP: usize = 7;

fn ask(request: usize, bytes: Range<usize>) -> isize {
    if !is_running() {
        return 0;
    }
    // SAFETY: it fails if it is not intercepted.
    unsafe { SystemCall::new(NUMBER, [request, bytes.start, bytes.end]).make_intercepted() }
}

pub(crate) fn carry_out(call: SystemCall, thread: &'static Thread) -> isize {
    let [request, start, end, ..] = call.arguments;
    let (mut state, pages) = (lock(), pages_of(start..end));
    match request {
        _ if !is_running() => {}
        WATCH_PROGRAMS => state.pages.watch(pages, Memory::Program),
        WATCH_OWN => state.pages.watch(pages, Memory::Own),
        UNWATCH => state.pages.unwatch(pages),
        FIND_THREAD => return std::ptr::from_ref(thread).expose_provenance() as isize,
        WAS_EXPOSED => return state.pages.was_exposed(pages).into(),
        HAS_THREADS => return state.has_threads().into(),
        CLOSE => {
            state.close_for(thread);
            return (std::mem::take(&mut state.pages.has_lost_any) || state.pages.is_any_open()).into();
        }
        _ => state.stop(),
    }
    0
}

/// Watches the pages that have these bytes, from the thread's [`leave`] on.
pub fn watch(bytes: Range<usize>, memory: Memory) {
    ask(if memory == Memory::Program { WATCH_PROGRAMS } else { WATCH_OWN }, bytes);
}

/// Stops watching the pages that have these bytes.
pub fn unwatch(bytes: Range<usize>) {
    ask(UNWATCH, bytes);
}

/// Whether a thread may have used these bytes unseen since the last [`watch`] of them, during another's system call.
pub fn was_exposed(bytes: Range<usize>) -> bool {
    ask(WAS_EXPOSED, bytes) == 1
}

/// Whether there are other threads, which can use a page unseen while an access to it is judged and stepped.
pub fn has_threads() -> bool {
    ask(HAS_THREADS, 0..0) == 1
}

/// Ends the watch for good, as a debugger needs.
pub fn stop() {
    ask(STOP, 0..0);
}

fn this_thread() -> Option<&'static Thread> {
    thread_local!(static THREAD: Cell<Option<&'static Thread>> = const { Cell::new(None) });
    if THREAD.get().is_none() {
        let address = usize::try_from(ask(FIND_THREAD, 0..0)).unwrap_or(0);
        // SAFETY: it is a record, which lasts for ever, or null.
        THREAD.set(unsafe { std::ptr::with_exposed_provenance::<Thread>(address).as_ref() });
    }
    THREAD.get()
}

/// Until the matching [`leave`], this thread's accesses are not shown to the judge.
pub fn enter() {
    if let Some(thread) = this_thread() {
        thread.enter();
    }
}

/// The outermost one closes the pages that are to be watched.
pub fn leave() -> Coverage {
    let Some(thread) = this_thread() else { return Coverage::Whole };
    thread.leave();
    let is_partial = !thread.is_inside() && IS_UNSETTLED.load(Ordering::Relaxed) && ask(CLOSE, 0..0) == 1;
    if is_partial { Coverage::Partial } else { Coverage::Whole }
}

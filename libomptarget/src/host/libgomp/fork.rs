//! Ends libgomp's worker threads before a fork, if a region may have started them.
//!
//! A child hangs in its first parallel region if the forking thread had workers. libgomp's own regions leave none behind,
//! so a program whose threads are all in regions may count on that.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local!(static MAY_HAVE_WORKERS: Cell<bool> = const { Cell::new(false) });

/// To be called after a region that could use this thread's workers. It may have forked before it started them.
#[inline]
pub(super) fn note_shared_workers() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !MAY_HAVE_WORKERS.replace(true) && !IS_REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: this library is never unloaded. As the later handler, this runs before the runtime's locks are taken.
        unsafe { libc::pthread_atfork(Some(end_workers), None, None) };
    }
}

/// In a parallel region, libgomp refuses.
extern "C" fn end_workers() {
    const SOFT: std::ffi::c_int = 1;
    if MAY_HAVE_WORKERS.get() && (super::get().pause_all)(SOFT) == 0 {
        MAY_HAVE_WORKERS.set(false);
    }
}

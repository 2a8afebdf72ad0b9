//! Ending the program on an error, and reporting queued work that fails when no routine is left to say so.

use crate::error::{Error, Result};
use std::ffi::{c_int, c_void};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

/// `CUDA_ERROR_DEINITIALIZED`: the driver's own exit handler has run, which says nothing about the work.
const DRIVER_HAS_ENDED: i32 = 4;

/// After a fault every queue fails, and one message is enough.
static HAS_REPORTED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    safe fn on_exit(handler: extern "C" fn(status: c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// It ends as on libgomp, with the exit handlers run.
pub(crate) fn stop(message: fmt::Arguments<'_>) -> ! {
    HAS_REPORTED.store(true, Ordering::Relaxed);
    frontend::stop::stop(message, frontend::stop::run_exit_handlers)
}

/// For a process that is exiting already. A failure turns its status from 0 to 1.
pub(crate) fn report(outcome: Result<()>) {
    extern "C" fn change_status(status: c_int, _: *mut c_void) {
        if status == 0 {
            // SAFETY: glibc lets an exit handler call it again, and goes on with the remaining handlers.
            unsafe { libc::exit(1) }
        }
    }
    let Err(error) = outcome else { return };
    let has_driver_ended = matches!(&error, Error::QueuedWork(core)
        if matches!(&**core, liboffload::Error::Driver { cause, .. } if cause.code == DRIVER_HAS_ENDED));
    // A kernel or callback that calls `exit` abandons the work behind it.
    if !has_driver_ended && !crate::queues::is_wait_for_itself(&error) && !HAS_REPORTED.swap(true, Ordering::Relaxed) {
        frontend::line(format_args!("error: at the program's end: {error}"));
        // The libraries' destructors are all one exit handler, and leaving it here would skip those that come later.
        on_exit(change_status, std::ptr::null_mut());
    }
}

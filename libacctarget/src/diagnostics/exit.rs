//! Ending the program on an error, and reporting queued work that fails when no routine is left to say so.

use super::error::{Error, Result};
use gcc_abi::source::Site;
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

/// Returns the result of the directive or routine called `what`, or ends the program.
#[inline]
pub(crate) fn or_stop<T>(site: Site, what: &str, work: impl FnOnce() -> Result<T>) -> T {
    #[cold]
    fn fail(site: Site, what: &str, error: &Error) -> ! {
        let message = format_args!("{what} at {site}: {error}");
        if let Error::Core(cause) = error {
            frontend::plugin::refused(frontend::plugin::Language::OpenAcc, what, site, cause);
        }
        if matches!(error, Error::StoppedByCheck) {
            // Exit handlers would report all that is mapped as left behind.
            frontend::stop::stop(message, || {})
        }
        stop(message)
    }
    work().unwrap_or_else(|error| fail(site, what, &error))
}

/// It ends as on libgomp, with the exit handlers run.
fn stop(message: fmt::Arguments<'_>) -> ! {
    HAS_REPORTED.store(true, Ordering::Relaxed);
    frontend::stop::stop(message, frontend::stop::run_exit_handlers)
}

/// For a process that is exiting already. A failure turns its status from 0 to 1.
pub(crate) fn report_at_exit(outcome: Result<()>) {
    extern "C" fn change_status(status: c_int, _: *mut c_void) {
        if status == 0 {
            // SAFETY: glibc lets an exit handler call it again, and goes on with the remaining handlers.
            unsafe { libc::exit(1) }
        }
    }
    let Err(error) = outcome else { return };
    let has_driver_ended = matches!(&error, Error::QueuedWork(core) if match &**core {
        liboffload::Error::Driver { cause, .. } => cause.code == DRIVER_HAS_ENDED,
        other => matches!(other, liboffload::Error::ContextDestroyed { .. }),
    });
    // A kernel or callback that calls `exit` abandons the work behind it.
    if !has_driver_ended && !error.is_wait_for_itself() && !HAS_REPORTED.swap(true, Ordering::Relaxed) {
        frontend::line(format_args!("error: at the program's end: {error}"));
        // The libraries' destructors are all one exit handler, and leaving it here would skip those that come later.
        on_exit(change_status, std::ptr::null_mut());
    }
}

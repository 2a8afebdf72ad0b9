//! Ends the process after a fatal error, with the program's buffered output written.
//!
//! Other threads are still running, and may hold any lock. So each step has a time limit, after which a new thread takes
//! the remaining steps.

use crate::fortran;
use crate::output::line;
use host_process::cancel::postpone;
use host_process::thread::without_signals;
use std::cell::Cell;
use std::ffi::c_int;
use std::fmt::Display;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};
use std::time::Duration;

const STEP_TIMEOUT: Duration = Duration::from_secs(10);

/// What follows the caller's clean-up, which is step 0. `exit` too flushes Fortran's output before C's.
const LATER_STEPS: [fn(); 2] = [close_fortran_units, flush_c_streams];

static NEXT_STEP: AtomicUsize = AtomicUsize::new(0);
static STATUS: AtomicI32 = AtomicI32::new(1);

/// Prints the error, runs `clean_up`, flushes the output of Fortran and C, and exits with status 1.
///
/// Exit handlers run only if `clean_up` calls [`run_exit_handlers`]. If several threads stop, the first one cleans up.
#[cold]
pub fn stop(error: impl Display, clean_up: impl FnOnce()) -> ! {
    let _postponed = postpone();
    line(format_args!("error: {error}"));
    exit(1, clean_up)
}

/// Like [`stop`], with no message and any status. It is for a kernel's `exit`, since exit handlers would wait for the kernel.
#[cold]
pub fn exit(status: c_int, clean_up: impl FnOnce()) -> ! {
    thread_local!(static IS_STOPPING: Cell<bool> = const { Cell::new(false) });
    // A clean-up that fails in its turn is abandoned.
    if !IS_STOPPING.replace(true) {
        begin_step(0);
        STATUS.store(status, Ordering::Relaxed);
        clean_up();
        crate::plugin::host::finish_after_error();
    }
    finish_from(1)
}

/// A clean-up for [`stop`]. It is not for OpenMP: libomp's destructor waits for its helper threads, and the thread that
/// stops may be one of them.
pub fn run_exit_handlers() {
    // SAFETY: only the first thread that stops gets here, and glibc allows the call from an exit handler.
    unsafe { libc::exit(1) }
}

fn finish_from(first: usize) -> ! {
    for step in first..=LATER_STEPS.len() {
        begin_step(step);
        LATER_STEPS[step - 1]();
    }
    exit_now()
}

/// Starts the step's time limit. It does not return if another thread has taken the step.
fn begin_step(step: usize) {
    if NEXT_STEP.compare_exchange(step, step + 1, Ordering::AcqRel, Ordering::Acquire).is_err() {
        wait_for_the_end();
    }
    let take_over = move || {
        std::thread::sleep(STEP_TIMEOUT);
        finish_from(step + 1)
    };
    // If there can be no further thread, the step has no limit.
    _ = without_signals(|| std::thread::Builder::new().spawn(take_over));
}

/// It has a limit of its own, since a forked child lacks the thread that would end it.
fn wait_for_the_end() -> ! {
    std::thread::sleep(STEP_TIMEOUT * (LATER_STEPS.len() as u32 + 2));
    exit_now()
}

fn exit_now() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(STATUS.load(Ordering::Relaxed)) }
}

fn close_fortran_units() {
    for close in fortran::unit_closers() {
        suspend_threads_that_crash();
        // SAFETY: the process is ending, as when Fortran's `stop` closes the units while other threads work.
        unsafe { fortran::call_with_error_handler(close) };
    }
}

/// A thread that uses a unit while it is closed must not end the process before the rest is flushed.
fn suspend_threads_that_crash() {
    extern "C" fn suspend(_: c_int) {
        wait_for_the_end()
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT] {
        // SAFETY: the handler only sleeps and exits.
        unsafe { libc::signal(signal, suspend as *const () as usize) };
    }
}

fn flush_c_streams() {
    // SAFETY: null means all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

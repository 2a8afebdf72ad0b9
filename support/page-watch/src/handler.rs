//! The one signal handler that is installed while the watch runs.

use crate::actions::{self, Origin};
use crate::state::{self, is_running, lock, process_id};
use crate::thread::{AddressSpace, Calls, Step, Thread};
use crate::{faults, system_calls};
use host_process::arch::{SignalContext, forwarding_handler_asm};
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering;

const SYS_USER_DISPATCH: c_int = 2;
const SEGV_ACCERR: c_int = 2;

/// The state that a thread goes on with after the handler.
pub(crate) struct Frame<'a> {
    pub(crate) context: SignalContext<'a>,
    pub(crate) mask: &'a mut u64,
    stack: &'a mut libc::stack_t,
}

pub(crate) fn address() -> usize {
    // SAFETY: it passes the kernel's arguments on, to `handle` and then to a handler that the program installed.
    #[unsafe(naked)]
    unsafe extern "C" fn entry() {
        std::arch::naked_asm!(forwarding_handler_asm!(), sym handle)
    }
    entry as *const () as usize
}

/// Gives the program's handler to go on to, or 0.
unsafe extern "C" fn handle(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) -> usize {
    // SAFETY: the kernel passes a context, and the three parts do not overlap. No call of the program's changes a signal
    // stack while the watch runs.
    let (mut frame, thread) = unsafe {
        let whole = context.cast::<libc::ucontext_t>();
        let (mask, stack) = (&mut *(&raw mut (*whole).uc_sigmask).cast(), &mut (*whole).uc_stack);
        let thread = if is_running() { Thread::with_stack(stack) } else { None };
        (Frame { context: SignalContext::from_raw(context), mask, stack }, thread)
    };
    match (signal, info.si_code, thread) {
        (libc::SIGTRAP, libc::TRAP_TRACE, _) => end_step(&mut frame, thread),
        (libc::SIGSYS, SYS_USER_DISPATCH, Some(thread)) => system_calls::intercept(&mut frame, thread),
        (libc::SIGSYS, SYS_USER_DISPATCH, None) => frame.context.repeat_system_call(),
        // SAFETY: this signal has an address.
        (libc::SIGSEGV, SEGV_ACCERR, _) if faults::handle(&mut frame, thread, unsafe { info.si_addr() }.addr()) => {}
        _ => return pass_on(signal, info, &mut frame, thread),
    }
    0
}

/// A new thread or process starts in the step of the call that made it.
fn end_step(frame: &mut Frame<'_>, thread: Option<&'static Thread>) {
    frame.context.stop_single_stepping();
    let Some(thread) = thread else {
        let mut state = lock();
        if is_running() {
            let Some(thread) = state.enrol() else { return state.stop() };
            *frame.stack = thread.signal_stack();
            thread.set_calls(Calls::Intercepted);
        }
        return;
    };
    // SAFETY: only the thread itself changes its step.
    match unsafe { (*thread.activity.get()).step } {
        Step::NewProcess(space) if process_id() != state::PROCESS.load(Ordering::Relaxed) => {
            if space == AddressSpace::Copied {
                // SAFETY: this is the child.
                unsafe { state::take_over_lock() }.stop();
            }
        }
        _ => lock().end_step(thread),
    }
}

fn pass_on(signal: c_int, info: &libc::siginfo_t, frame: &mut Frame<'_>, thread: Option<&'static Thread>) -> usize {
    let origin = match info.si_code {
        ..=0 => Origin::Sent,
        _ if signal == libc::SIGSEGV => Origin::Fault,
        _ => Origin::Kernel,
    };
    let mut state = lock();
    // The program's handler may never return. If it does, what it interrupted is intercepted again.
    if let Some(thread) = thread.filter(|&thread| state.activity(thread).step != Step::None) {
        frame.context.stop_single_stepping();
        state.end_step(thread);
    }
    let Some((handler, mask)) = state.actions.deliver(signal, origin) else { return 0 };
    drop(state);
    actions::set_mask(*frame.mask | mask);
    handler
}

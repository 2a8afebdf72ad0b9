//! Carries out the system calls that the kernel has turned into signals.
//!
//! Most are made by the program's own instruction again, single-stepped, with their pages open. So blocking, restarting,
//! cancellation and `vfork` work as ever. Those that cannot block and need no memory are made in the handler, which is
//! quicker. Those about signals are imitated.

use crate::actions::{OWN_SIGNALS, SIGNALS};
use crate::footprint::{self, Use};
use crate::handler::Frame;
use crate::pages::{EVERYTHING, pages_of};
use crate::state::{PROCESS, lock};
use crate::thread::{AddressSpace, Calls, Step, Thread};
use crate::{Access, faults, remote, request};
use host_process::arch::{SignalAction, SystemCall, page_size, signal_return};
use libc::*;
use std::ptr::with_exposed_provenance_mut as at;
use std::sync::atomic::Ordering;

pub(crate) fn intercept(frame: &mut Frame<'_>, thread: &'static Thread) {
    let call = frame.context.system_call();
    let [first, second, third, fourth, ..] = call.arguments;
    let has_mask_size = fourth == size_of::<u64>();
    // SAFETY: each call is the program's, or does what that asks with the memory that it gives.
    #[expect(non_upper_case_globals, reason = "they are the system's names")]
    let result = unsafe {
        match call.number {
            request::NUMBER => return frame.context.set_result(request::carry_out(call, thread)),
            SYS_sched_yield | SYS_getpid | SYS_gettid => call.make_directly(),
            SYS_futex if second as c_int == FUTEX_WAKE | FUTEX_PRIVATE_FLAG => call.make_directly(),
            // The watch's user makes these for each line of its log.
            SYS_pwrite64 | SYS_statx | SYS_prlimit64 if thread.is_inside() => {
                with_pages_open(call, frame, thread, || call.make_directly())
            }
            SYS_mmap | SYS_munmap | SYS_mprotect | SYS_mremap | SYS_brk => change_mappings(call),
            SYS_rt_sigreturn => return frame.context.jump_to(signal_return()),
            SYS_rt_sigprocmask if has_mask_size && (SIG_BLOCK..=SIG_SETMASK).contains(&(first as c_int)) => {
                thread.inside(|| change_mask(frame.mask, first as c_int, at(second), at(third)))
            }
            SYS_rt_sigaction if has_mask_size && SIGNALS.contains(&(first as c_int)) => {
                thread.inside(|| change_action(first as c_int, at(second), at(third)))
            }
            // The program's handlers get the watch's stack, which is larger than any that it is likely to give.
            SYS_sigaltstack => {
                let ss_flags = if thread.is_on_signal_stack(frame.context.stack_pointer()) { SS_ONSTACK } else { 0 };
                thread.inside(|| write_unless_null(at(second), stack_t { ss_flags, ..thread.signal_stack() }))
            }
            // It can reset the child's handlers. The C library falls back on `clone`.
            SYS_clone3 => -ENOSYS as isize,
            SYS_process_vm_readv | SYS_process_vm_writev if first as isize != PROCESS.load(Ordering::Relaxed) => {
                with_pages_open(call, frame, thread, || remote::copy(call))
            }
            _ => return repeat(call, frame, thread),
        }
    };
    frame.context.set_result(result);
    lock().close_for(thread);
}

/// # Safety
/// The call must be the program's.
unsafe fn with_pages_open(
    call: SystemCall,
    frame: &Frame<'_>,
    thread: &'static Thread,
    make: impl FnOnce() -> isize,
) -> isize {
    // SAFETY: the caller's promise is the one needed.
    unsafe { open_pages(call, frame, thread) };
    let result = make();
    lock().activity(thread).end_step();
    result
}

/// # Safety
/// The call must be the program's.
unsafe fn repeat(call: SystemCall, frame: &mut Frame<'_>, thread: &'static Thread) {
    frame.context.repeat_system_call();
    let Some(step) = step_for(call, frame, thread) else { return lock().stop() };
    if step != Step::Exit {
        // SAFETY: the caller's promise is the one needed.
        unsafe { open_pages(call, frame, thread) };
    }
    let mut state = lock();
    if call.number == SYS_clone && call.arguments[0] as c_int & CLONE_THREAD != 0 {
        // Its first signal comes before it has a stack for signals, and its own may have had another thread's data.
        const FIRST_FRAMES: usize = 64 << 10;
        let [_, stack, _, _, control_block, _] = call.arguments;
        state.pages.unwatch(pages_of(stack.saturating_sub(FIRST_FRAMES)..stack));
        state.pages.unwatch(pages_of(control_block.saturating_sub(page_size())..control_block + page_size()));
    }
    state.activity(thread).step = step;
    drop(state);
    thread.set_calls(Calls::Allowed);
    frame.context.start_single_stepping();
}

/// `None` if the watch cannot go on beside the call.
fn step_for(call: SystemCall, frame: &Frame<'_>, thread: &Thread) -> Option<Step> {
    const SET_SYSCALL_USER_DISPATCH: c_int = 59;
    let first = call.arguments[0] as c_int;
    // The child's step would end on the part of the signal stack that its parent is using.
    let shared = || {
        (!thread.is_on_signal_stack(frame.context.stack_pointer())).then_some(Step::NewProcess(AddressSpace::Shared))
    };
    #[expect(non_upper_case_globals, reason = "they are the system's names")]
    match call.number {
        SYS_exit => Some(Step::Exit),
        SYS_fork => Some(Step::NewProcess(AddressSpace::Copied)),
        SYS_vfork => shared(),
        SYS_clone if first & CLONE_VM == 0 => Some(Step::NewProcess(AddressSpace::Copied)),
        SYS_clone if first & CLONE_VFORK != 0 => shared(),
        SYS_clone if first & (CLONE_THREAD | CLONE_SETTLS) != CLONE_THREAD | CLONE_SETTLS => None,
        // With the first three, the kernel uses memory when no call is under way. The others intercept calls too.
        SYS_io_uring_setup | SYS_io_setup | SYS_userfaultfd | SYS_seccomp | SYS_pkey_mprotect => None,
        SYS_prctl if [PR_SET_SECCOMP, SET_SYSCALL_USER_DISPATCH].contains(&first) => None,
        _ => Some(Step::SystemCall),
    }
}

/// Shows the judge the call's data, and then opens all that it may use until the end of the thread's step.
///
/// # Safety
/// The call must be the program's.
unsafe fn open_pages(call: SystemCall, frame: &Frame<'_>, thread: &'static Thread) {
    let (is_programs, instruction) = (!thread.is_inside(), frame.context.instruction_address());
    let judge = |used| match used {
        Use::Data(bytes, kind) if is_programs && lock().pages.is_any_watched(pages_of(bytes.clone())) => {
            faults::judge(thread, &Access { bytes, kind, instruction, registers: None });
        }
        _ => {}
    };
    let lend = |(Use::Data(bytes, _) | Use::Other(bytes))| {
        let (mut state, pages) = (lock(), pages_of(bytes.clone()));
        state.lend(thread, pages.clone());
        // The call may last. One that is not listed is taken to be brief, until another thread finds it under way.
        if is_programs && bytes != EVERYTHING && state.has_threads() {
            state.pages.expose(pages);
        }
    };
    // SAFETY: the kernel would read the same lists. The judge's own calls end steps, so it comes first.
    thread.inside(|| unsafe {
        footprint::for_each_use(call, judge);
        footprint::for_each_use(call, lend);
    });
    if [SYS_process_vm_readv, SYS_process_vm_writev].contains(&call.number) {
        let [process, _, _, remote, count, _] = call.arguments;
        if process as isize == PROCESS.load(Ordering::Relaxed) {
            // SAFETY: as above.
            unsafe { footprint::buffers(remote, count) }.for_each(|bytes| lock().lend(thread, pages_of(bytes)));
        }
    }
}

/// The lock keeps other threads from watching the addresses while they change.
///
/// # Safety
/// The call must be the program's.
unsafe fn change_mappings(call: SystemCall) -> isize {
    let [first, second, third, fourth, fifth, _] = call.arguments;
    let span = |start: usize, count| pages_of(start..start.saturating_add(count));
    if call.number == SYS_mmap && fourth as c_int & MAP_FIXED == 0 {
        // SAFETY: the caller vouches for it.
        return unsafe { call.make_directly() };
    }
    let mut state = lock();
    if call.number == SYS_brk {
        let given_back = if first == 0 { 0..0 } else { first..state.heap_end };
        state.pages.forget(pages_of(given_back));
    } else if call.number == SYS_mprotect && third as c_int & PROT_GROWSDOWN != 0 {
        // The loader makes the stack executable that way, which must then be one mapping.
        state.pages.forget(EVERYTHING);
    } else {
        state.pages.forget(span(first, second));
    }
    if call.number == SYS_mremap && fourth as c_int & MREMAP_FIXED != 0 {
        state.pages.forget(span(fifth, third));
    }
    // SAFETY: as above.
    let result = unsafe { call.make_directly() };
    if call.number == SYS_brk {
        state.heap_end = result as usize;
    }
    result
}

unsafe fn write_unless_null<T>(place: *mut T, value: T) -> isize {
    if !place.is_null() {
        // SAFETY: the caller vouches for the place.
        unsafe { place.write_unaligned(value) };
    }
    0
}

unsafe fn change_mask(mask: &mut u64, how: c_int, new: *const u64, old: *mut u64) -> isize {
    let before = *mask;
    if !new.is_null() {
        // SAFETY: the caller vouches for both.
        let new = unsafe { new.read_unaligned() } & !OWN_SIGNALS;
        *mask = match how {
            SIG_BLOCK => before | new,
            SIG_UNBLOCK => before & !new,
            _ => new,
        };
    }
    // SAFETY: as above.
    unsafe { write_unless_null(old, before) }
}

unsafe fn change_action(signal: c_int, new: *const SignalAction, old: *mut SignalAction) -> isize {
    // SAFETY: the caller vouches for both, and neither is used under the lock.
    unsafe {
        let new = (!new.is_null()).then(|| new.read_unaligned());
        let outcome = lock().actions.replace(signal, new);
        outcome.map_or_else(|error| error, |before| write_unless_null(old, before))
    }
}

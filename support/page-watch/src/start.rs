//! Starts the watch, where that is safe.

use crate::actions::OWN_SIGNALS;
use crate::state::{IS_RUNNING, JUDGE, PROCESS, lock, process_id};
use crate::thread::Calls;
use crate::{Judge, Refusal};
use host_process::arch::SystemCall;
use std::sync::atomic::Ordering;

/// Intercepts all system calls and signals from now on. A process can call it once.
///
/// # Safety
/// Nothing else in the process may intercept them, as a sanitizer does. The judge must be sound wherever it is called.
pub unsafe fn start(judge: Judge) -> Result<(), Refusal> {
    let status = std::fs::read_to_string("/proc/thread-self/status").map_err(|_| Refusal::Unsupported)?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    if field("Threads:") != Some("1") {
        return Err(Refusal::HasThreads);
    }
    if field("TracerPid:") != Some("0") {
        return Err(Refusal::IsTraced);
    }
    JUDGE.set(judge).map_err(|_| Refusal::Unsupported)?;
    PROCESS.store(process_id(), Ordering::Relaxed);
    let change_mask = |how: libc::c_int, mask: u64| {
        let mut before = 0u64;
        let masks = [(&raw const mask).expose_provenance(), (&raw mut before).expose_provenance()];
        let call = SystemCall::new(libc::SYS_rt_sigprocmask, [how as usize, masks[0], masks[1], size_of::<u64>()]);
        // SAFETY: both masks have that size.
        unsafe { call.make_directly() };
        before
    };
    let (mask, mut state) = (change_mask(libc::SIG_BLOCK, u64::MAX), lock());
    let thread = state.enrol();
    if let Some(thread) = thread {
        let stack = thread.signal_stack();
        // SAFETY: the stack lasts for ever, and a break of 0 only asks for the current one.
        unsafe {
            SystemCall::new(libc::SYS_sigaltstack, [(&raw const stack).expose_provenance()]).make_directly();
            state.heap_end = SystemCall::new(libc::SYS_brk, []).make_directly() as usize;
        }
        state.actions.take_over();
        IS_RUNNING.store(true, Ordering::Release);
        thread.set_calls(Calls::Intercepted);
    }
    drop(state);
    change_mask(libc::SIG_SETMASK, if thread.is_some() { mask & !OWN_SIGNALS } else { mask });
    thread.map(drop).ok_or(Refusal::Unsupported)
}

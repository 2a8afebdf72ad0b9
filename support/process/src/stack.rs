//! A larger stack for work that needs one.

use corosensei::stack::DefaultStack;

/// Runs `work` on a stack of its own, since the caller's may be a fiber's or have only 64 KiB.
///
/// It maps memory, so it is not for a hot path. `None` if that fails.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    const BYTES: usize = 2 << 20;
    // A signal that found the thread elsewhere would overwrite the frames of the handler that it is in.
    if room_on_signal_stack() >= BYTES {
        return Some(work());
    }
    Some(corosensei::on_stack(DefaultStack::new(BYTES).ok()?, work))
}

/// 0 if the thread is not on one.
fn room_on_signal_stack() -> usize {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: it only fills in the record.
    unsafe { libc::sigaltstack(std::ptr::null(), &raw mut stack) };
    if stack.ss_flags & libc::SS_ONSTACK == 0 { 0 } else { (&raw const stack).addr() - stack.ss_sp.addr() }
}

//! Sleeping on a word of memory. Unlike a condition variable, it needs no mutex and keeps no state that `fork` could
//! leave half changed.
//!
//! The calls are never intercepted, which would make each cost several signals. A wait on a protected page returns early.

use crate::arch::SystemCall;
use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Who can wait on a word and wake it. Both sides must say the same.
#[derive(Clone, Copy)]
pub enum Sharing {
    /// This process's threads.
    Private,
    /// Any process that has the word mapped.
    Shared,
}

fn futex(word: &AtomicU32, operation: c_int, sharing: Sharing, value: u32, timeout: Option<&libc::timespec>) {
    let operation = match sharing {
        Sharing::Private => operation | libc::FUTEX_PRIVATE_FLAG,
        Sharing::Shared => operation,
    };
    let timeout = timeout.map_or(0, |timeout| std::ptr::from_ref(timeout).expose_provenance());
    let arguments = [word.as_ptr().expose_provenance(), operation as usize, value as usize, timeout];
    // SAFETY: waiting and waking only read the word and the time.
    unsafe { SystemCall::new(libc::SYS_futex, arguments).make_directly() };
}

/// Sleeps if `word` is still `expected`, until it is woken or `timeout` has passed. It may also return early.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Duration, sharing: Sharing) {
    let time = |tv_sec| libc::timespec { tv_sec, tv_nsec: timeout.subsec_nanos().into() };
    futex(word, libc::FUTEX_WAIT, sharing, expected, timeout.as_secs().try_into().ok().map(time).as_ref());
}

/// Wakes every thread that waits on `word`. It is a system call, even if there is none.
pub fn wake_all(word: &AtomicU32, sharing: Sharing) {
    futex(word, libc::FUTEX_WAKE, sharing, i32::MAX as u32, None);
}

/// The address of the word that another thread of this process is sleeping on, if it is.
pub fn awaited_by(thread: libc::pid_t) -> Option<usize> {
    let call = std::fs::read_to_string(format!("/proc/self/task/{thread}/syscall")).ok()?;
    let mut fields = call.split(' ');
    if fields.next()?.parse() != Ok(libc::SYS_futex) {
        return None;
    }
    usize::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok()
}

//! Sleeping on a word of memory. Unlike a condition variable, it needs no mutex and keeps no state that `fork` could
//! leave half changed.

use rustix::thread::futex::{self, Flags, Timespec};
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

impl Sharing {
    fn flags(self) -> Flags {
        match self {
            Self::Private => Flags::PRIVATE,
            Self::Shared => Flags::empty(),
        }
    }
}

/// Sleeps if `word` is still `expected`, until it is woken or `timeout` has passed. It may also return early.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Duration, sharing: Sharing) {
    _ = futex::wait(word, sharing.flags(), expected, Timespec::try_from(timeout).ok().as_ref());
}

/// Wakes every thread that waits on `word`. It is a system call, even if there is none.
pub fn wake_all(word: &AtomicU32, sharing: Sharing) {
    _ = futex::wake(word, sharing.flags(), i32::MAX as u32);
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

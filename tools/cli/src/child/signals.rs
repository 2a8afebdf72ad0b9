//! Sets of signals that a process blocks, to take them one at a time.

use std::ffi::c_int;
use std::time::Duration;
use std::{mem, ptr};

#[derive(Clone, Copy)]
pub(super) struct Signals(libc::sigset_t);

#[derive(Clone, Copy)]
pub(super) struct Received {
    pub(super) signal: c_int,
    /// 0 for the kernel, which sends a terminal's.
    pub(super) sender: libc::pid_t,
}

impl Signals {
    pub(super) fn of(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: a set is plain integers, and all zeros is the empty one. An invalid number is refused.
        unsafe {
            let mut set = mem::zeroed();
            for signal in signals {
                libc::sigaddset(&raw mut set, signal);
            }
            Self(set)
        }
    }

    /// All but those of job control, by which this process stops with its group, and those that its own writes raise.
    pub(super) fn forwarded() -> Self {
        let own = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT, libc::SIGPIPE, libc::SIGXFSZ];
        Self::of((1..=libc::SIGRTMAX()).filter(|signal| !own.contains(signal)))
    }

    /// Returns those that were blocked before.
    pub(super) fn block(self) -> Self {
        let mut before = Self::of([]);
        // SAFETY: both sets are valid.
        unsafe { libc::sigprocmask(libc::SIG_BLOCK, &raw const self.0, &raw mut before.0) };
        before
    }

    pub(super) fn set_mask(self) {
        // SAFETY: the set is valid.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &raw const self.0, ptr::null_mut()) };
    }

    /// Takes one of them, which must be blocked, if it comes in time.
    pub(super) fn take(self, timeout: Duration) -> Option<Received> {
        let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
        // SAFETY: the records are plain integers.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            let signal = libc::sigtimedwait(&raw const self.0, &raw mut info, &raw const timeout);
            (signal > 0).then(|| Received { signal, sender: info.si_pid() })
        }
    }
}

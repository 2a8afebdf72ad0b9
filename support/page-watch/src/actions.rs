//! The program's signal handlers. Ours is installed in their place, and goes on to them.

use crate::handler;
use host_process::arch::{SignalAction, SystemCall, signal_return};
use std::ffi::c_int;
use std::ops::RangeInclusive;

pub(crate) const SIGNALS: RangeInclusive<c_int> = 1..=64;

const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// The watch's own. A thread that had one blocked would be killed by it.
pub(crate) const OWN_SIGNALS: u64 = bit(libc::SIGSEGV) | bit(libc::SIGSYS) | bit(libc::SIGTRAP);

fn is_own(signal: c_int) -> bool {
    OWN_SIGNALS & bit(signal) != 0
}

fn is_function(action: &SignalAction) -> bool {
    ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.handler)
}

fn has_flag(action: &SignalAction, flag: c_int) -> bool {
    action.flags & u64::from(flag as u32) != 0
}

/// What the program has asked for, by signal.
pub(crate) struct Actions([SignalAction; *SIGNALS.end() as usize + 1]);

/// Gives the action that was installed, or the error.
fn exchange(signal: c_int, new: Option<&SignalAction>) -> Result<SignalAction, isize> {
    let mut old = SignalAction::default();
    let new = new.map_or(0, |new| std::ptr::from_ref(new).expose_provenance());
    let arguments = [signal as usize, new, (&raw mut old).expose_provenance(), size_of::<u64>()];
    // SAFETY: both records are the kernel's type. A handler is ours, or one that the program gave.
    match unsafe { SystemCall::new(libc::SYS_rt_sigaction, arguments).make_directly() } {
        0 => Ok(old),
        error => Err(error),
    }
}

/// Blocks those in `mask`, except for the watch's own.
pub(crate) fn set_mask(mask: u64) {
    let mask = mask & !OWN_SIGNALS;
    let arguments = [libc::SIG_SETMASK as usize, (&raw const mask).expose_provenance(), 0, size_of::<u64>()];
    // SAFETY: the mask has that size.
    unsafe { SystemCall::new(libc::SYS_rt_sigprocmask, arguments).make_directly() };
}

impl Actions {
    pub(crate) const fn new() -> Self {
        Self([SignalAction { handler: 0, flags: 0, restorer: 0, mask: 0 }; _])
    }

    pub(crate) fn take_over(&mut self) {
        for signal in SIGNALS {
            if let Ok(action) = exchange(signal, None)
                && (is_own(signal) || is_function(&action))
            {
                _ = self.replace(signal, Some(action));
            }
        }
    }

    /// Installs the program's handlers themselves, except for the watch's own signals.
    pub(crate) fn give_back(&self) {
        for signal in SIGNALS.filter(|&signal| !is_own(signal)) {
            if exchange(signal, None).is_ok_and(|action| action.handler == handler::address()) {
                _ = exchange(signal, Some(&self.0[signal as usize]));
            }
        }
    }

    /// `rt_sigaction`, as the program sees it.
    pub(crate) fn replace(&mut self, signal: c_int, new: Option<SignalAction>) -> Result<SignalAction, isize> {
        let in_its_place = |action: SignalAction| {
            let kept = if is_own(signal) { libc::SA_RESTART as u64 } else { action.flags };
            let added = (libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER) as u64 | SignalAction::HAS_RESTORER;
            SignalAction {
                handler: handler::address(),
                flags: kept | added,
                restorer: signal_return(),
                mask: !OWN_SIGNALS,
            }
        };
        let installed = new.map(|new| if is_own(signal) || is_function(&new) { in_its_place(new) } else { new });
        let before = exchange(signal, installed.as_ref())?;
        let asked = &mut self.0[signal as usize];
        let before = if before.handler == handler::address() { *asked } else { before };
        // A signal that is on its way to our handler still needs the program's.
        *asked = new.filter(|new| is_own(signal) || is_function(new)).unwrap_or(*asked);
        Ok(before)
    }

    /// For a signal that is the program's. Gives its handler and the signals to block while that runs. Without one, the
    /// signal has its default effect.
    pub(crate) fn deliver(&mut self, signal: c_int, origin: Origin) -> Option<(usize, u64)> {
        let action = self.0[signal as usize];
        if is_function(&action) {
            if is_own(signal) && has_flag(&action, libc::SA_RESETHAND) {
                self.0[signal as usize].handler = libc::SIG_DFL;
            }
            return Some((
                action.handler,
                action.mask | if has_flag(&action, libc::SA_NODEFER) { 0 } else { bit(signal) },
            ));
        }
        if action.handler == libc::SIG_DFL || origin != Origin::Sent {
            _ = exchange(signal, Some(&SignalAction::default()));
            if origin != Origin::Fault {
                // SAFETY: the signal ends the process, as it would have without the watch.
                unsafe {
                    let thread = SystemCall::new(libc::SYS_gettid, []).make_directly();
                    SystemCall::new(libc::SYS_tkill, [thread as usize, signal as usize]).make_directly();
                }
            }
        }
        None
    }
}

/// Where a signal comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// A process, as with `kill`.
    Sent,
    /// An instruction that will raise it again.
    Fault,
    /// The kernel, for any other reason.
    Kernel,
}

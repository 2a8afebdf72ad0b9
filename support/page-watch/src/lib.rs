//! Shows a program's accesses to chosen pages of its own memory, without changing what the program does.
//!
//! A watched page is closed, that is protected, so an access faults. The [`Judge`] sees it, and the instruction is then
//! single-stepped with the page open. The kernel does not fault on a closed page but fails the system call, and pages
//! are shared with any other data. So every system call of every thread is intercepted, and made with the pages that it
//! may use open. Signals are intercepted too, since their frames must go on a stack that is never closed.
//!
//! | Module | Job |
//! |---|---|
//! | `runs`, `mappings`, `pages` | Which pages are watched, and their protection |
//! | `thread`, `state` | What each thread is doing, and the lock over everything |
//! | `faults` | Accesses by instructions |
//! | `footprint`, `remote`, `system_calls` | Accesses by the kernel |
//! | `actions`, `handler` | The program's signal handlers, and the one that is really installed |
//! | `request` | This interface, whose calls are carried out in that handler |
//!
//! A fault can come from inside `malloc` or the look-up of a thread-local. So the handler uses neither, and keeps all
//! its data in memory that is never watched.

cfg_select! {
    target_arch = "x86_64" => {
        mod actions;
        mod faults;
        mod footprint;
        mod handler;
        mod mappings;
        mod pages;
        mod remote;
        mod request;
        mod runs;
        mod start;
        mod state;
        mod system_calls;
        mod thread;

        pub use request::{enter, has_threads, leave, stop, unwatch, was_exposed, watch};
        pub use start::start;
        pub use state::is_running;
    }
    _ => {
        mod unsupported;

        pub use unsupported::*;
    }
}

use host_process::arch::{FaultKind, Registers};
use std::fmt;
use std::ops::Range;

/// A use of a watched page, before it happens.
#[derive(Clone)]
pub struct Access<'a> {
    /// The first byte on that page for an instruction, and the whole buffer for a system call.
    pub bytes: Range<usize>,
    /// What is done to them.
    pub kind: FaultKind,
    /// The address of the instruction.
    pub instruction: usize,
    /// `None` for a system call.
    pub registers: Option<&'a Registers>,
}

/// What becomes of an [`Access`].
pub enum Verdict {
    /// It is carried out, and the page stays watched.
    Step,
    /// These addresses' pages are no longer watched.
    Unwatch(Range<usize>),
}

/// Runs in a signal handler, on the thread that made the access, which may be anywhere but between [`enter`] and
/// [`leave`]. It can use watched memory and make system calls.
pub type Judge = fn(&Access<'_>) -> Verdict;

/// Whose memory is to be watched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// The program's. Only what is private and writable is watched.
    Program,
    /// The caller's, which is readable and writable.
    Own,
}

/// How much of what was asked for is being watched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// All of it.
    Whole,
    /// Some pages are in a system call's use, cannot be watched, or are too many.
    Partial,
}

/// Why the watch cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The system calls of other threads could not be intercepted.
    HasThreads,
    /// A debugger would take the watch's signals.
    IsTraced,
    /// The kernel cannot intercept system calls.
    Unsupported,
    /// A thread cannot step itself on this processor.
    Processor,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HasThreads => "a library had started threads before the watch could begin",
            Self::IsTraced => "a debugger or tracer is attached",
            Self::Unsupported => "the system has no syscall user dispatch, which came with Linux 5.11",
            Self::Processor => "that needs an x86-64 processor",
        })
    }
}

//! Tells a forked child from its parent, with no system call.
//!
//! It relies on `pthread_atfork`. After `_Fork` or a raw `clone`, which run no handlers, call [`check_process_id`].

use std::sync::atomic::{AtomicU32, Ordering};

static GENERATION: AtomicU32 = AtomicU32::new(0);
/// The process that the generation belongs to.
static PROCESS_ID: AtomicU32 = AtomicU32::new(0);

/// Differs between a process and its descendants. State that keeps one can tell that it was inherited through `fork`,
/// and so has lost its threads and shares its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generation(u32);

impl Generation {
    /// This process's.
    #[inline]
    pub fn current() -> Self {
        Self(GENERATION.load(Ordering::Relaxed))
    }

    /// False in a child that was forked after this value was made.
    #[inline]
    pub fn is_current(self) -> bool {
        self == Self::current()
    }
}

impl Default for Generation {
    fn default() -> Self {
        Self::current()
    }
}

impl From<Generation> for u32 {
    #[inline]
    fn from(generation: Generation) -> Self {
        generation.0
    }
}

/// Begins a new generation if this process was forked without running the handlers. It makes a system call.
pub fn check_process_id() {
    if PROCESS_ID.load(Ordering::Relaxed) != std::process::id() {
        begin_generation();
    }
}

extern "C" fn begin_generation() {
    PROCESS_ID.store(std::process::id(), Ordering::Relaxed);
    GENERATION.fetch_add(1, Ordering::Relaxed);
}

// Child handlers run in order of registration. The priority puts this one before those of other constructors in the
// same library, so that they see the new generation.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        PROCESS_ID.store(std::process::id(), Ordering::Relaxed);
        Handlers { in_child: Some(begin_generation), ..Handlers::default() }.register();
    }
    on_load
};

/// Functions to run around every `fork`, on the thread that calls it.
#[derive(Default)]
pub struct Handlers {
    /// Before the fork.
    pub before: Option<extern "C" fn()>,
    /// After it, in the parent.
    pub in_parent: Option<extern "C" fn()>,
    /// After it, in the child.
    pub in_child: Option<extern "C" fn()>,
}

impl Handlers {
    /// They stay registered until this library is unloaded.
    pub fn register(self) {
        let [before, in_parent, in_child] =
            [self.before, self.in_parent, self.in_child].map(|handler| handler.map(|handler| handler as _));
        // SAFETY: the handlers are safe functions, and the C library drops them when this library is unloaded.
        unsafe { libc::pthread_atfork(before, in_parent, in_child) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `check` gives in a child of `fork`.
    fn in_child(fork: impl FnOnce() -> libc::pid_t, check: impl FnOnce() -> bool) -> bool {
        let mut status = -1;
        // SAFETY: the child takes no lock, and ends without running exit handlers.
        unsafe {
            match fork() {
                0 => libc::_exit(check().into()),
                child => libc::waitpid(child, &raw mut status, 0),
            };
        }
        libc::WEXITSTATUS(status) == 1
    }

    #[test]
    fn only_the_child_begins_a_generation() {
        let parent = Generation::current();
        // SAFETY: see `in_child`.
        assert!(in_child(|| unsafe { libc::fork() }, || !parent.is_current()));
        check_process_id();
        assert!(parent.is_current());
    }

    #[test]
    fn a_fork_without_handlers_shows_once_the_id_is_checked() {
        let parent = Generation::current();
        // SAFETY: see `in_child`. With these arguments, `clone` is `fork`.
        let raw_fork = || unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) } as libc::pid_t;
        assert!(in_child(raw_fork, || {
            check_process_id();
            !parent.is_current()
        }));
    }
}

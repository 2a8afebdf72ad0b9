//! Starts threads in a program that does not know of them, and answers questions about threads.

use crate::limits::{UNLIMITED, address_space_limit, stack_limit};
use std::ops::Range;
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

/// The kernel sends these to the thread that causes them, or for `SIGPROF` to the one that used the time.
const SYNCHRONOUS_SIGNALS: [libc::c_int; 10] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGPIPE,
    libc::SIGPROF,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
    libc::SIGXFSZ,
];

const MIB: u64 = 1 << 20;
/// Linux's default for the main thread.
const DEFAULT_STACK: u64 = 8 * MIB;

/// The kernel's id for this thread. It makes a system call.
pub fn id() -> libc::pid_t {
    rustix::thread::gettid().as_raw_pid()
}

/// The addresses of this thread's stack. If the main thread's has no limit, the heap can grow into them.
pub fn stack() -> Option<Range<usize>> {
    fn ask() -> Option<Range<usize>> {
        let (mut attributes, mut start, mut bytes) = (mem::MaybeUninit::uninit(), ptr::null_mut(), 0);
        // SAFETY: the attributes are used only if the first call has filled them.
        unsafe {
            (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then(|| {
                libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut bytes);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
                start.addr()..start.addr() + bytes
            })
        }
    }
    thread_local!(static STACK: Option<Range<usize>> = ask());
    STACK.with(Clone::clone)
}

/// Whether `address` is in the part of this thread's stack that is in use. On a fiber, any part counts.
pub fn is_on_stack(address: usize) -> bool {
    let here = (&raw const address).addr();
    stack().is_some_and(|stack| stack.contains(&address) && (address >= here || !stack.contains(&here)))
}

/// Lets other threads have the processor. The call is never intercepted.
pub fn yield_now() {
    // SAFETY: it has no preconditions.
    unsafe { crate::arch::SystemCall::new(libc::SYS_sched_yield, []).make_directly() };
}

/// Whether `condition` comes true within about `limit`. Other threads that want the processor get it meanwhile.
pub fn poll_for(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        // A model has no clock.
        if cfg!(shuttle) || start.elapsed() > limit {
            return false;
        }
        yield_now();
    }
    true
}

/// Whether `main` has called `pthread_exit`. Most of `/proc/self` is then empty, though not of `/proc/thread-self`.
pub fn has_main_ended() -> bool {
    std::fs::read_link("/proc/self/exe").is_err()
}

/// Runs `spawn` with the program's signals blocked, so that the new thread never receives one.
///
/// Otherwise a handler could run there and fail to interrupt the program's own system call, or a signal that the
/// program later blocks for `sigwait` could kill it.
pub fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: the sets are plain integers, and this thread gets its own mask back.
    unsafe {
        let (mut blocked, mut before) = mem::zeroed();
        libc::sigfillset(&raw mut blocked);
        for signal in SYNCHRONOUS_SIGNALS {
            libc::sigdelset(&raw mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut before);
        let result = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
        result
    }
}

/// Calls `spawn` with the stack size for a thread that runs kernels, and halves the size while that fails.
pub fn with_kernel_stack<T>(mut spawn: impl FnMut(usize) -> io::Result<T>) -> io::Result<T> {
    let mut bytes = kernel_stack(stack_limit(), address_space_limit());
    loop {
        match spawn(bytes as usize) {
            Err(_) if bytes > DEFAULT_STACK => bytes = DEFAULT_STACK.max(bytes / 2),
            outcome => return outcome,
        }
    }
}

/// A kernel that fits the main thread's stack must fit this one. Untouched pages cost only address space,
/// so the size is generous unless `ulimit -v` makes that scarce.
fn kernel_stack(main_stack: u64, address_space: u64) -> u64 {
    let (needed, generous) = if main_stack == UNLIMITED { (0, 1024 * MIB) } else { (main_stack, 64 * MIB) };
    generous.min(address_space / 128).max(needed).max(DEFAULT_STACK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_follows_both_limits() {
        let sizes = [MIB, 8 * MIB, 300 * MIB, UNLIMITED].map(|main_stack| kernel_stack(main_stack, UNLIMITED) / MIB);
        assert_eq!(sizes, [64, 64, 300, 1024]);
        let sizes = [MIB, 300 * MIB, UNLIMITED].map(|main_stack| kernel_stack(main_stack, 2048 * MIB) / MIB);
        assert_eq!(sizes, [16, 300, 16]);
        assert_eq!(kernel_stack(MIB, 200 * MIB), DEFAULT_STACK);
    }
}

//! What a library needs to live in someone else's process, whose descriptors, threads and limits are not its own.

pub mod cache;
pub mod cancel;
pub mod descriptor;
pub mod lock_order;
pub mod fork;
pub mod thread;
pub mod tsan;

pub use cancel::without_cancellation;

use corosensei::stack::DefaultStack;

/// Runs `work` on a stack of its own, since the caller's may be a fiber's or have only 64 KiB. Reading debug
/// information needs more. It maps memory, so it is not for a steady path. `None` if there is no address space for that.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    const BYTES: usize = 2 << 20;
    Some(corosensei::on_stack(DefaultStack::new(BYTES).ok()?, work))
}

/// What `ulimit -f` allows a file, in bytes. Going beyond it raises `SIGXFSZ`, which ends the program.
pub fn file_size_limit() -> u64 {
    soft_limit(libc::RLIMIT_FSIZE)
}

/// What `ulimit -v` allows the process, in bytes.
pub fn address_space_limit() -> u64 {
    soft_limit(libc::RLIMIT_AS)
}

/// How many descriptors `ulimit -n` allows the process.
pub fn descriptor_limit() -> u64 {
    soft_limit(libc::RLIMIT_NOFILE)
}

fn soft_limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(resource, &raw mut limit) };
    limit.rlim_cur
}

/// The program's file. Valgrind hides its own only behind `/proc/self`, which is empty once the main thread has ended.
pub fn executable() -> std::io::Result<std::path::PathBuf> {
    std::env::current_exe().or_else(|_| std::fs::read_link("/proc/thread-self/exe"))
}

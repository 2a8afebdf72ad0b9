//! What a library needs to live in someone else's process, whose descriptors, threads and limits are not its own.

pub mod arch;
pub mod cache;
pub mod cancel;
pub mod descriptor;
pub mod fence;
pub mod fork;
pub mod futex;
mod limits;
pub mod lock_order;
pub mod shared_object;
pub mod thread;
pub mod tsan;

pub use cancel::without_cancellation;
pub use limits::{address_space_limit, descriptor_limit, file_size_limit};

use corosensei::stack::DefaultStack;

/// Runs `work` on a stack of its own, since the caller's may be a fiber's or have only 64 KiB. Reading debug
/// information needs more. It maps memory, so it is not for a steady path. `None` if there is no address space for that.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    const BYTES: usize = 2 << 20;
    Some(corosensei::on_stack(DefaultStack::new(BYTES).ok()?, work))
}

/// The program's file. Valgrind hides its own only behind `/proc/self`, which is empty once the main thread has ended.
pub fn executable() -> std::io::Result<std::path::PathBuf> {
    std::env::current_exe().or_else(|_| std::fs::read_link("/proc/thread-self/exe"))
}

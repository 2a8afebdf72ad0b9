//! What a library needs to live in someone else's process, whose descriptors, threads and limits are not its own.

pub mod arch;
pub mod cache;
pub mod cancel;
pub mod debugger;
pub mod descriptor;
pub mod fence;
pub mod fork;
pub mod futex;
mod limits;
pub mod lock_order;
mod memory;
pub mod shared_object;
mod stack;
pub mod thread;
pub mod tsan;

pub use cancel::without_cancellation;
pub use limits::{address_space_limit, descriptor_limit, file_size_limit, stack_limit};
pub use memory::{is_mapped, read_own_memory};
pub use stack::on_large_stack;

/// The path of the program's executable.
///
/// Under valgrind only `/proc/self/exe` gives the program's, but that link is gone once the main thread has ended.
pub fn executable() -> std::io::Result<std::path::PathBuf> {
    std::env::current_exe().or_else(|_| std::fs::read_link("/proc/thread-self/exe"))
}

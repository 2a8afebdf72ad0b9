//! The process's soft resource limits. Where there is none, the answer is `u64::MAX`.

use rustix::process::{Resource, getrlimit};

/// Stands for no limit.
pub(crate) const UNLIMITED: u64 = u64::MAX;

/// `ulimit -f`, in bytes. A write beyond it raises `SIGXFSZ`, which ends the program.
pub fn file_size_limit() -> u64 {
    soft_limit(Resource::Fsize)
}

/// `ulimit -v`, in bytes.
pub fn address_space_limit() -> u64 {
    soft_limit(Resource::As)
}

/// `ulimit -s`, in bytes.
pub fn stack_limit() -> u64 {
    soft_limit(Resource::Stack)
}

/// `ulimit -n`.
pub fn descriptor_limit() -> u64 {
    soft_limit(Resource::Nofile)
}

fn soft_limit(resource: Resource) -> u64 {
    getrlimit(resource).current.unwrap_or(UNLIMITED)
}

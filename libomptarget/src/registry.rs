//! The executables and shared libraries that have device code. Registering one loads nothing.

use crate::abi::descriptor::{Contents, Entry};
use crate::error::Result;
use crate::{exit_watch, loader};
use frontend::registry::Registry;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const UNIFIED_SHARED_MEMORY: u64 = 0x8;

/// An error is reported when one of the library's regions is reached, where there is a line to name.
pub(crate) type Library = frontend::registry::Library<Result<Contents>>;

pub(crate) static LIBRARIES: Registry<Result<Contents>> = Registry::new();
static REQUIREMENTS: AtomicU64 = AtomicU64::new(0);

pub(crate) fn register(address: usize, contents: Result<Contents>) {
    for entry in contents.iter().flat_map(|contents| &contents.entries) {
        if let Entry::Requires(flags) = *entry {
            require(flags);
        }
    }
    LIBRARIES.register(address, contents);
}

/// Only a library that is being closed goes. The executable stays even if it has not offloaded yet.
pub(crate) fn unregister(address: usize) -> Option<Arc<Library>> {
    if exit_watch::is_exiting() || loader::object_at(address).is_some_and(|object| object.is_executable()) {
        return None;
    }
    LIBRARIES.unregister(address)
}

/// Adds the clauses of a `requires` directive. What one part of a program requires holds for all.
pub(crate) fn require(flags: u64) {
    REQUIREMENTS.fetch_or(flags, Ordering::Relaxed);
}

#[inline]
pub(crate) fn requires_shared_memory() -> bool {
    REQUIREMENTS.load(Ordering::Relaxed) & UNIFIED_SHARED_MEMORY != 0
}

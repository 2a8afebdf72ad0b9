//! The executables and shared libraries that have device code. Registering one loads nothing.

use crate::abi::descriptor::{Contents, Entry};
use crate::error::Result;
use crate::{exit_watch, loader, lock};
use frontend::sync::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const UNIFIED_SHARED_MEMORY: u64 = 0x8;

static LIBRARIES: Mutex<Vec<Arc<Library>>> = Mutex::new(Vec::new());
/// Starts above the 0 of a device that has loaded nothing.
static GENERATION: AtomicU64 = AtomicU64::new(1);
static REQUIREMENTS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Library {
    /// The address of its descriptor.
    pub(crate) address: usize,
    /// The generation that its registration began. Unlike the address, it is never used again.
    pub(crate) generation: u64,
    /// An error is reported when one of its regions is reached, where there is a line to name.
    pub(crate) contents: Result<Contents>,
}

pub(crate) fn register(address: usize, contents: Result<Contents>) {
    for entry in contents.iter().flat_map(|contents| &contents.entries) {
        if let Entry::Requires(flags) = *entry {
            require(flags);
        }
    }
    let mut libraries = lock(&LIBRARIES);
    if !libraries.iter().any(|library| library.address == address) {
        let generation = GENERATION.fetch_add(1, Ordering::AcqRel) + 1;
        libraries.push(Arc::new(Library { address, generation, contents }));
    }
}

/// Only a library that is being closed goes. The executable stays even if it has not offloaded yet.
pub(crate) fn unregister(address: usize) -> Option<Arc<Library>> {
    if exit_watch::is_exiting() || loader::object_at(address).is_some_and(|object| object.is_executable()) {
        return None;
    }
    lock(&LIBRARIES).extract_if(.., |library| library.address == address).next()
}

/// Grows with each registration.
#[inline]
pub(crate) fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

/// The earliest library that was registered after `generation`.
pub(crate) fn first_after(generation: u64) -> Option<Arc<Library>> {
    lock(&LIBRARIES).iter().find(|library| library.generation > generation).cloned()
}

/// Adds the clauses of a `requires` directive. What one part of a program requires holds for all.
pub(crate) fn require(flags: u64) {
    REQUIREMENTS.fetch_or(flags, Ordering::Relaxed);
}

#[inline]
pub(crate) fn requires_shared_memory() -> bool {
    REQUIREMENTS.load(Ordering::Relaxed) & UNIFIED_SHARED_MEMORY != 0
}

pub(crate) fn has(library: &Library) -> bool {
    lock(&LIBRARIES).iter().any(|own| own.generation == library.generation)
}

pub(crate) fn all() -> Vec<Arc<Library>> {
    lock(&LIBRARIES).clone()
}

/// The address of each library's descriptor.
pub(crate) fn addresses() -> Vec<usize> {
    lock(&LIBRARIES).iter().map(|library| library.address).collect()
}

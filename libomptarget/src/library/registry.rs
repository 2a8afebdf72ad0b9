//! The libraries that are registered, and what they require.

use super::contents::{Contents, Entry};
use crate::error::Result;
use crate::host::libomp;
use frontend::driver_exit;
use frontend::registry::Registry;
use liboffload::ImageFormat;
use std::sync::atomic::{AtomicBool, Ordering};

/// An error is reported when one of the library's regions is reached, where there is a line to name.
pub(crate) type Library = frontend::registry::Library<Result<Contents>>;

pub(crate) static LIBRARIES: Registry<Result<Contents>> = Registry::new();
static REQUIRES_SHARED_MEMORY: AtomicBool = AtomicBool::new(false);

pub(crate) fn register(address: usize, contents: Result<Contents>) {
    if contents.as_ref().is_ok_and(|contents| contents.entries.contains(&Entry::RequiresSharedMemory)) {
        require_shared_memory();
    }
    for image in contents.iter().flat_map(|contents| &contents.images) {
        if let Some(kind) = ImageFormat::of(image).device_kind() {
            driver_exit::expect_use(kind);
            libomp::finish_tasks_at_exit(kind);
        }
    }
    LIBRARIES.register(address, contents);
}

/// `requires unified_shared_memory`. What one part of a program requires holds for all.
pub(crate) fn require_shared_memory() {
    REQUIRES_SHARED_MEMORY.store(true, Ordering::Relaxed);
}

#[inline]
pub(crate) fn requires_shared_memory() -> bool {
    REQUIRES_SHARED_MEMORY.load(Ordering::Relaxed)
}

//! What the program's device images have said as they registered, whichever device they are for.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// `GOMP_REQUIRES_UNIFIED_SHARED_MEMORY` and `GOMP_REQUIRES_SELF_MAPS` in gcc's `gomp-constants.h`.
const SHARED_MEMORY: u32 = 0x20 | 0x400;
const REVERSE_OFFLOAD: u32 = 0x80;
/// `unified_address`, which every device has, and the mark of a program with `target` constructs.
const ALWAYS_MET: u32 = 0x10 | 0x200;

static COUNT: AtomicU32 = AtomicU32::new(0);
static FOREIGN_COUNT: AtomicU32 = AtomicU32::new(0);
static REQUIREMENTS: AtomicU32 = AtomicU32::new(0);
static OBSERVER: OnceLock<fn()> = OnceLock::new();

/// What an image is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Ptx,
    /// One that only libgomp can load.
    Foreign,
}

pub(crate) fn note(format: Format, requirements: u32) {
    COUNT.fetch_add(1, Ordering::Relaxed);
    FOREIGN_COUNT.fetch_add((format == Format::Foreign).into(), Ordering::Relaxed);
    REQUIREMENTS.fetch_or(requirements, Ordering::Relaxed);
    if let Some(observer) = OBSERVER.get() {
        observer();
    }
}

/// Has `observer` called after each later registration, under the dynamic loader's lock. Only the first one counts.
pub fn observe(observer: fn()) {
    _ = OBSERVER.set(observer);
}

/// Whether any has registered, even one that has gone since.
#[inline]
pub fn is_any_registered() -> bool {
    COUNT.load(Ordering::Relaxed) > 0
}

/// Whether any is in a format that only libgomp can load, such as that for AMD GPUs.
pub fn has_foreign() -> bool {
    FOREIGN_COUNT.load(Ordering::Relaxed) > 0
}

/// Whether any requires that devices use the host's memory. A program without images does not record that.
pub fn require_shared_memory() -> bool {
    REQUIREMENTS.load(Ordering::Relaxed) & SHARED_MEMORY != 0
}

/// Whether any requires that its kernels can run regions on the host.
pub fn require_reverse_offload() -> bool {
    REQUIREMENTS.load(Ordering::Relaxed) & REVERSE_OFFLOAD != 0
}

/// The bits of requirements that gcc 16 does not have.
pub fn unknown_requirements() -> Option<u32> {
    Some(REQUIREMENTS.load(Ordering::Relaxed) & !(SHARED_MEMORY | REVERSE_OFFLOAD | ALWAYS_MET))
        .filter(|&bits| bits != 0)
}

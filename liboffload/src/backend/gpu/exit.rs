//! Notices HIP's end. Its static objects are destroyed as the process exits, and a call after that would crash. CUDA
//! refuses such a call itself.

use super::api::Vendor;
use std::sync::atomic::{AtomicBool, Ordering};

static HAS_HIP_ENDED: AtomicBool = AtomicBool::new(false);

/// To be called when HIP's constructors have just run, so that this handler comes right before their destructors.
pub(super) fn watch_hip() {
    extern "C" fn note_end() {
        HAS_HIP_ENDED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler runs before this code is unloaded.
    unsafe { libc::atexit(note_end) };
}

#[inline]
pub(super) fn has_ended(vendor: Vendor) -> bool {
    vendor == Vendor::Amd && HAS_HIP_ENDED.load(Ordering::Relaxed)
}

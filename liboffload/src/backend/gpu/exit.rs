//! Notices a driver's end. Its static objects are destroyed as the process exits, and a call after that could crash.

use super::api::Vendor;
use std::sync::atomic::{AtomicBool, Ordering};

static HAS_ENDED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// To be called when the driver's constructors have just run, so that this handler comes right before their destructors.
pub(super) fn watch(vendor: Vendor) {
    extern "C" fn note_end<const VENDOR: usize>() {
        HAS_ENDED[VENDOR].store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler runs before this code is unloaded.
    unsafe { libc::atexit([note_end::<0>, note_end::<1>][vendor as usize]) };
}

#[inline]
pub(super) fn has_ended(vendor: Vendor) -> bool {
    HAS_ENDED[vendor as usize].load(Ordering::Relaxed)
}

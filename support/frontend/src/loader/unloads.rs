//! Notices when a library is unloaded, so that its addresses are not taken for those of the next one in its place.

use super::object::Object;
use super::patch;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};

static COUNT: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    fn __cxa_finalize(owner: *const c_void);
}

/// How many watched libraries have been unloaded.
#[inline]
pub fn count() -> u64 {
    COUNT.load(Ordering::Acquire)
}

/// Makes [`count`] grow when `library` is unloaded. Its last destructor, which the compiler adds, calls `__cxa_finalize`.
///
/// # Safety
/// The library must be fully relocated.
pub unsafe fn watch(library: &Object) {
    unsafe extern "C" fn finalize(owner: *const c_void) {
        // SAFETY: the call is passed on as it came.
        unsafe { __cxa_finalize(owner) };
        COUNT.fetch_add(1, Ordering::Release);
    }
    // SAFETY: the replacement has the same type, and the caller vouches for the library.
    unsafe { patch::redirect(&[library.extent().start()], c"__cxa_finalize", finalize as *const () as usize) };
}

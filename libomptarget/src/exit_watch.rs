//! Tells the end of the process from a `dlclose`, both of which make a library unregister its device code.
//!
//! At the end of the process that happens before the library's destructors run, and those may still offload.

use crate::loader;
use crate::registry::LIBRARIES;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

/// Its address also names this module's exit handler to the C library.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_RENEWING: Cell<bool> = const { Cell::new(false) });

unsafe extern "C" {
    fn __cxa_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void, owner: *const c_void) -> c_int;
    fn __cxa_finalize(owner: *const c_void);
}

pub(crate) fn is_exiting() -> bool {
    IS_EXITING.load(Ordering::Acquire)
}

/// Exit handlers run newest first, so this one is made anew after each library has made its own.
pub(crate) fn renew() {
    let owner = ptr::from_ref(&IS_EXITING).cast();
    IS_RENEWING.set(true);
    // SAFETY: the owner is ours alone, so only our old handler is run and dropped; this library is never unloaded.
    unsafe {
        __cxa_finalize(owner);
        __cxa_atexit(notice_exit, ptr::null_mut(), owner);
    }
    IS_RENEWING.set(false);
}

extern "C" fn notice_exit(_: *mut c_void) {
    if !IS_RENEWING.get() {
        // The libraries stay registered from now on, so a later handler must not be able to unload them.
        for object in loader::objects_at(&LIBRARIES.addresses()) {
            loader::Scope::loaded(object.name());
        }
        IS_EXITING.store(true, Ordering::Release);
    }
}

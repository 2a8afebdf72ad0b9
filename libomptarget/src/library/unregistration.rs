//! A library unregisters its device code both at `dlclose` and at the end of the process.
//!
//! At the end of the process that happens before its destructors run, and those may still offload. So an exit handler
//! tells the two apart.

use super::registry::{LIBRARIES, Library};
use frontend::loader;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Its address also names this module's exit handler to the C library.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_RENEWING: Cell<bool> = const { Cell::new(false) });

unsafe extern "C" {
    fn __cxa_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void, owner: *const c_void) -> c_int;
    fn __cxa_finalize(owner: *const c_void);
}

/// Removes a library only if it is being closed. The executable never is, even before the handler has been registered.
pub(crate) fn unregister(address: usize) -> Option<Arc<Library>> {
    if IS_EXITING.load(Ordering::Acquire) || loader::object_at(address).is_some_and(|object| object.is_executable()) {
        return None;
    }
    LIBRARIES.unregister(address)
}

/// Exit handlers run newest first, so this one is registered again after each library has registered its own.
pub(crate) fn renew_exit_handler() {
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

//! Runs the destructors of this library's thread-local variables.
//!
//! The C library's version takes the dynamic loader's lock at each variable's first use on a thread. A constructor holds that
//! lock, and may be waiting for that very thread. This one needs no lock, since the library is never unloaded.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

type Destructor = unsafe extern "C" fn(*mut c_void);

/// A node in this thread's list of destructors.
struct Registration {
    destructor: Destructor,
    variable: *mut c_void,
    next: *mut Registration,
}

thread_local!(static NEWEST: Cell<*mut Registration> = const { Cell::new(std::ptr::null_mut()) });

// Hidden, so that only this library's calls come here, and weak as the standard library declares it.
std::arch::global_asm!(
    ".weak __cxa_thread_atexit_impl",
    ".hidden __cxa_thread_atexit_impl",
    ".type __cxa_thread_atexit_impl, @function",
    "__cxa_thread_atexit_impl:",
    frontend::abi::tail_call_asm!(),
    sym register,
);

extern "C" fn register(destructor: Destructor, variable: *mut c_void) -> c_int {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let mut key = 0;
    // SAFETY: the call gets a place for the key.
    let create = || (unsafe { libc::pthread_key_create(&raw mut key, Some(run_all)) } == 0).then_some(key);
    // Without a key the variable is leaked, which is sound.
    let Some(key) = *KEY.get_or_init(create) else { return 0 };
    NEWEST.set(Box::into_raw(Box::new(Registration { destructor, variable, next: NEWEST.get() })));
    // SAFETY: the key is live, and its value only has to be other than null.
    unsafe { libc::pthread_setspecific(key, NEWEST.get().cast()) }
}

unsafe extern "C" fn run_all(_: *mut c_void) {
    while !NEWEST.get().is_null() {
        // SAFETY: `register` made the box, and its variable is this thread's, which has not been destroyed.
        unsafe {
            let registration = Box::from_raw(NEWEST.get());
            NEWEST.set(registration.next);
            (registration.destructor)(registration.variable);
        }
    }
}

//! Keeps `pthread_cancel` from ending a thread inside the runtime, where it would unwind through Rust and leave locks
//! and mapped ranges held.

use std::ffi::c_int;
use std::marker::PhantomData;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// While this lasts, a deferred cancellation of the thread stays pending, for the program's next cancellation point.
///
/// It costs two atomic writes, so it goes around calls to other people's code and not around every entry point.
#[must_use]
pub struct Postponed {
    previous: c_int,
    _on_this_thread: PhantomData<*const ()>,
}

/// Postpones cancellation until the result is dropped.
#[inline]
pub fn postpone() -> Postponed {
    let mut previous = 0;
    // SAFETY: the state is a valid one, and the call gets a place for the old one.
    unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &raw mut previous) };
    Postponed { previous, _on_this_thread: PhantomData }
}

impl Drop for Postponed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above. Enabling deferred cancellation does not act on it.
        unsafe { pthread_setcancelstate(self.previous, &raw mut self.previous) };
    }
}

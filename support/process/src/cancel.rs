//! Keeps `pthread_cancel` from ending a thread inside the runtime, where it would unwind through Rust and leave locks
//! and mapped ranges held.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, Ordering};

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, previous: &mut c_int) -> c_int;
}

/// While this exists, a deferred cancellation of the thread stays pending until the program's next cancellation point.
///
/// It costs two atomic writes, so it goes around calls to tools, drivers and kernels, and not around every entry point.
#[must_use]
pub struct Postponed {
    previous: c_int,
    _on_this_thread: PhantomData<*const ()>,
}

/// Postpones cancellation until the result is dropped.
#[inline]
pub fn postpone() -> Postponed {
    let mut previous = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut previous);
    Postponed { previous, _on_this_thread: PhantomData }
}

/// For a hot path: it does nothing in a single-threaded process, where no other thread could cancel this one.
#[inline]
pub fn postpone_if_threaded() -> Option<Postponed> {
    #[inline(never)]
    fn unless_disabled() -> Option<Postponed> {
        (!IS_DISABLED.get()).then(postpone)
    }
    let address = crate::weak_symbol!("__libc_single_threaded");
    // SAFETY: it is null before glibc 2.32, and otherwise a byte that is cleared when a second thread is made.
    let flag = unsafe { address.cast::<AtomicU8>().as_ref() };
    if flag.is_none_or(|flag| flag.load(Ordering::Relaxed) == 0) { unless_disabled() } else { None }
}

thread_local!(static IS_DISABLED: Cell<bool> = const { Cell::new(false) });

/// For a thread of the runtime's own, on which [`postpone_if_threaded`] then has nothing to do.
pub fn disable_for_this_thread() {
    std::mem::forget(postpone());
    IS_DISABLED.set(true);
}

/// Runs `work` with cancellation postponed.
pub fn without_cancellation<T>(work: impl FnOnce() -> T) -> T {
    let _postponed = postpone();
    work()
}

impl Drop for Postponed {
    #[inline]
    fn drop(&mut self) {
        // Enabling deferred cancellation does not act on it.
        pthread_setcancelstate(self.previous, &mut 0);
    }
}

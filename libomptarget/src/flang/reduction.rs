//! Reductions. flang has each team combine its result into the original variable, as if there were no other team.

use super::place::{Place, Role};
use crate::host::libomp::{Ident, Reduce, Threads};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::Ordering;

thread_local!(static HAS_LOCK: Cell<bool> = const { Cell::new(false) });

/// `__kmpc_reduce` and `__kmpc_reduce_nowait`.
pub(super) unsafe extern "C" fn begin<const NOWAIT: bool>(
    location: *const Ident,
    thread: i32,
    count: i32,
    bytes: usize,
    values: *mut c_void,
    combine: *mut c_void,
    lock: *mut c_void,
) -> i32 {
    Place::with(|team, role| {
        let answer = match role {
            // libomp would wait for each of its own teams, which need not run equally many of the kernel's.
            Role::Initial => Reduce::COMBINE,
            // SAFETY: device code passes what libomp expects.
            _ => unsafe {
                (Threads::get().reduction::<NOWAIT>().begin)(location, thread, count, bytes, values, combine, lock)
            },
        };
        if answer == Reduce::COMBINE
            && let Some(is_combining) = team.and_then(|team| team.is_combining)
        {
            while is_combining.swap(true, Ordering::Acquire) {
                std::thread::yield_now();
            }
            HAS_LOCK.set(true);
        }
        answer
    })
}

/// `__kmpc_end_reduce` and `__kmpc_end_reduce_nowait`.
pub(super) unsafe extern "C" fn end<const NOWAIT: bool>(location: *const Ident, thread: i32, lock: *mut c_void) {
    Place::with(|team, role| {
        if HAS_LOCK.replace(false)
            && let Some(is_combining) = team.and_then(|team| team.is_combining)
        {
            is_combining.store(false, Ordering::Release);
        }
        if !matches!(role, Role::Initial) {
            // SAFETY: device code passes what libomp expects.
            unsafe { (Threads::get().reduction::<NOWAIT>().end)(location, thread, lock) }
        }
    });
}

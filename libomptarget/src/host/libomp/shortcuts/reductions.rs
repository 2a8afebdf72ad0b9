//! Reductions that have only one thread's result to combine.

use super::role::is_alone;
use crate::host::libomp::Reduce;
use crate::host::libomp::symbols::{self, Ident, Libomp, ThreadId};
use std::ffi::c_void;

pub(super) fn functions() -> [(&'static str, *const ()); 4] {
    [
        ("__kmpc_reduce", begin::<false> as _),
        ("__kmpc_end_reduce", end::<false> as _),
        ("__kmpc_reduce_nowait", begin::<true> as _),
        ("__kmpc_end_reduce_nowait", end::<true> as _),
    ]
}

/// libomp, if other threads take part. For a league's only team it would wait for all threads of the team that started
/// the league, and so a deferred kernel's reduction would never end.
#[inline]
fn if_shared() -> Option<&'static Libomp> {
    let has_others = |libomp: &Libomp| (libomp.get_num_threads)() > 1 || (libomp.threads.get_num_teams)() > 1;
    Some(symbols::loaded()).filter(|libomp| !is_alone(libomp) && has_others(libomp))
}

unsafe extern "C" fn begin<const NOWAIT: bool>(
    location: *const Ident,
    thread: ThreadId,
    count: i32,
    bytes: usize,
    values: *mut c_void,
    combine: *mut c_void,
    lock: *mut c_void,
) -> i32 {
    let Some(libomp) = if_shared() else { return Reduce::COMBINE };
    // SAFETY: device code passes what libomp expects.
    unsafe { (libomp.threads.reduction::<NOWAIT>().begin)(location, thread, count, bytes, values, combine, lock) }
}

unsafe extern "C" fn end<const NOWAIT: bool>(location: *const Ident, thread: ThreadId, lock: *mut c_void) {
    if let Some(libomp) = if_shared() {
        // SAFETY: device code passes what libomp expects.
        unsafe { (libomp.threads.reduction::<NOWAIT>().end)(location, thread, lock) }
    }
}

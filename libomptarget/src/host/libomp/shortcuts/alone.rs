//! The functions through which a kernel would meet its team, for a thread that has none in libomp.

use super::regions;
use super::role::is_alone;
use crate::host::libomp::fork;
use crate::host::libomp::symbols::{self, Ident, Libomp, ThreadId};
use std::ffi::c_int;

pub(super) fn functions(libomp: &Libomp) -> [(&'static str, *const ()); 6] {
    [
        // A deferred kernel needs no team even once it asks for this.
        ("__kmpc_global_thread_num", libomp.global_thread_num as _),
        ("__kmpc_barrier", barrier as _),
        ("__kmpc_serialized_parallel", begin_serial_region as _),
        ("__kmpc_end_serialized_parallel", end_serial_region as _),
        ("omp_get_thread_num", get_thread_num as _),
        ("omp_get_num_threads", get_num_threads as _),
    ]
}

/// libomp, if it knows this thread's team.
#[inline]
fn in_team() -> Option<&'static Libomp> {
    Some(symbols::loaded()).filter(|libomp| !is_alone(libomp))
}

extern "C" fn get_thread_num() -> c_int {
    in_team().map_or(0, |libomp| (libomp.get_thread_num)())
}

extern "C" fn get_num_threads() -> c_int {
    in_team().map_or(1, |libomp| (libomp.get_num_threads)())
}

unsafe extern "C" fn barrier(location: *const Ident, thread: ThreadId) {
    if let Some(libomp) = in_team() {
        // SAFETY: device code passes what libomp expects.
        unsafe { (libomp.threads.barrier)(location, thread) }
    }
}

extern "C" fn begin_serial_region(location: &Ident, thread: ThreadId) {
    match in_team() {
        Some(_) => regions::begin_serial_region(location, thread),
        None => _ = fork::take_num_threads(),
    }
}

extern "C" fn end_serial_region(location: &Ident, thread: ThreadId) {
    if let Some(libomp) = in_team() {
        (libomp.end_serialized_parallel)(location, thread);
    }
}

//! The functions that replace libomp's in an image with flang's code. No other code calls them.

use super::place::{self, Place};
use super::{loops, parallel, reduction};
use crate::host::libomp::fork::{self, Fork};
use crate::host::libomp::{self, Ident, Threads};
use liboffload::Import;
use std::ffi::c_int;

pub(crate) fn imports() -> Vec<Import<'static>> {
    let functions = [
        ("__kmpc_fork_call", Fork::entry::<parallel::ClangsRegion>()),
        ("__kmpc_push_num_threads", fork::push_num_threads as _),
        ("__kmpc_serialized_parallel", parallel::begin_serial_region as _),
        ("__kmpc_cancel", parallel::cancel as _),
        ("__kmpc_barrier", barrier as _),
        ("__kmpc_ordered", loops::begin_ordered as _),
        ("__kmpc_end_ordered", loops::end_ordered as _),
        ("__kmpc_reduce", reduction::begin::<false> as _),
        ("__kmpc_end_reduce", reduction::end::<false> as _),
        ("__kmpc_reduce_nowait", reduction::begin::<true> as _),
        ("__kmpc_end_reduce_nowait", reduction::end::<true> as _),
    ];
    // The second name is for a program that declares the routine `external`, and does not use `omp_lib`.
    let routines = [
        (["omp_get_team_num", "omp_get_team_num_"], get_team_num as *const ()),
        (["omp_get_num_teams", "omp_get_num_teams_"], get_num_teams as _),
        (["omp_get_num_threads", "omp_get_num_threads_"], get_num_threads as _),
        (["omp_get_max_threads", "omp_get_max_threads_"], get_max_threads as _),
        (["omp_get_thread_limit", "omp_get_thread_limit_"], get_thread_limit as _),
    ];
    let routines = routines.into_iter().flat_map(|(names, function)| names.map(|name| (name, function)));
    functions.into_iter().chain(routines).map(|(name, function)| Import { name, function: function as usize }).collect()
}

/// flang puts one after a reduction over teams.
unsafe extern "C" fn barrier(location: *const Ident, thread: i32) {
    if !place::is_initial() {
        // SAFETY: device code passes what libomp expects.
        unsafe { (Threads::get().barrier)(location, thread) }
    }
}

extern "C" fn get_team_num() -> c_int {
    place::team().number as c_int
}

extern "C" fn get_num_teams() -> c_int {
    place::team().count as c_int
}

extern "C" fn get_num_threads() -> c_int {
    if place::is_initial() { 1 } else { libomp::get_num_threads() }
}

extern "C" fn get_max_threads() -> c_int {
    (Threads::get().get_max_threads)().min(get_thread_limit())
}

extern "C" fn get_thread_limit() -> c_int {
    let own = Place::with(|team, _| team?.thread_limit).map_or(c_int::MAX, |limit| limit as c_int);
    own.min((Threads::get().get_thread_limit)())
}

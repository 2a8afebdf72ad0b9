//! Runs a CPU kernel in a team of one, which in libomp is a serialized parallel region.
//!
//! libomp runs target tasks on helper threads, and copies a helper's current team into each target task that it makes.
//! If the helper is in a serialized region just then, libomp fails an assertion. So a deferred kernel gets its team only
//! when it first asks libomp which thread it is, as a worksharing or tasking construct does. Most kernels never ask.

use super::symbols::{self, HERE, Ident, Libomp, ThreadId};
use liboffload::Import;
use std::cell::Cell;
use std::ffi::c_int;

/// The team of the deferred kernel that a thread is running.
#[derive(Clone, Copy)]
enum Team {
    NotNeeded,
    /// `level` is the nesting level at which the kernel started.
    Pending {
        level: c_int,
    },
    Entered,
}

thread_local!(static TEAM: Cell<Team> = const { Cell::new(Team::NotNeeded) });

pub(super) fn run_in_own(libomp: &Libomp, kernel: &mut dyn FnMut()) {
    let thread = libomp.thread_id();
    (libomp.serialized_parallel)(&HERE, thread);
    kernel();
    (libomp.end_serialized_parallel)(&HERE, thread);
}

/// The kernel's image must have the [`imports`].
pub(super) fn run_in_own_on_demand(libomp: &Libomp, kernel: &mut dyn FnMut()) {
    let outer = TEAM.replace(Team::Pending { level: (libomp.get_level)() });
    kernel();
    if let Team::Entered = TEAM.replace(outer) {
        (libomp.end_serialized_parallel)(&HERE, libomp.thread_id());
    }
}

/// The functions through which device code learns about its team. Every construct needs the first one's result.
pub(super) fn imports() -> Vec<Import<'static>> {
    extern "C" fn global_thread_num(location: *const Ident) -> ThreadId {
        // SAFETY: device code passes what libomp expects.
        unsafe { (enter_pending_team().global_thread_num)(location) }
    }
    extern "C" fn get_thread_num() -> c_int {
        (enter_pending_team().get_thread_num)()
    }

    vec![
        Import { name: "__kmpc_global_thread_num", function: global_thread_num as *const () as usize },
        Import { name: "omp_get_thread_num", function: get_thread_num as *const () as usize },
        Import { name: "omp_get_num_threads", function: get_num_threads as *const () as usize },
    ]
}

pub(crate) extern "C" fn get_num_threads() -> c_int {
    (enter_pending_team().get_num_threads)()
}

/// Whether a deferred kernel has yet to get its team. At a deeper level, it is in a parallel region of its own.
#[inline]
pub(super) fn is_pending(libomp: &Libomp) -> bool {
    matches!(TEAM.get(), Team::Pending { level } if level == (libomp.get_level)())
}

#[inline]
fn enter_pending_team() -> &'static Libomp {
    let libomp = symbols::loaded();
    if is_pending(libomp) {
        TEAM.set(Team::Entered);
        (libomp.serialized_parallel)(&HERE, libomp.thread_id());
    }
    libomp
}

//! Whether a region may use the calling thread's team state and worker threads, outside parallel regions.
//!
//! The whole process counts. A library's region may be met in the program's loop and call a third object, and a smaller
//! team makes libgomp end the other workers, with the program's `threadprivate` data.

use frontend::loader::{self, Object, patch};
use std::cell::Cell;

/// The beginnings of the names of libgomp's functions that keep state in the calling thread, even outside a team.
const STATEFUL: [&[u8]; 7] = [
    b"GOMP_loop_",
    b"GOMP_sections",
    b"GOMP_single_copy",
    b"GOMP_scope",
    b"GOMP_task\0",
    b"GOMP_taskloop",
    b"GOMP_taskgroup_reduction",
];

#[inline]
pub(super) fn is_harmless() -> bool {
    // With how many objects had been loaded by then.
    thread_local!(static VERDICT: Cell<(u64, bool)> = const { Cell::new((0, false)) });
    let loads = loader::load_count();
    if VERDICT.get().0 != loads {
        VERDICT.set((loads, !is_any_object_stateful()));
    }
    VERDICT.get().1
}

#[cold]
fn is_any_object_stateful() -> bool {
    let users = [&b"GOMP_"[..], b"omp_"].map(patch::objects_importing);
    users.iter().flatten().any(is_stateful)
}

fn is_stateful(object: &Object) -> bool {
    let address = object.extent().start();
    object.has_thread_locals()
        || patch::imports_thread_locals(address)
        || STATEFUL.iter().any(|name| patch::imports(address, name))
}

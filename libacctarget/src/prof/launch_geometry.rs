//! `accx_get_launch_geometry`, which `include/accx-completion.h` declares and documents.

use liboffload::Geometry;
use std::cell::Cell;
use std::ffi::c_int;

// That of the launch whose start event this thread is raising.
thread_local!(static CURRENT: Cell<Option<Geometry>> = const { Cell::new(None) });

pub(super) extern "C" fn get(grid: &mut [u32; 3], block: &mut [u32; 3]) -> c_int {
    let Some(Geometry { groups, threads, .. }) = CURRENT.get() else { return 0 };
    (*grid, *block) = (groups, threads);
    1
}

/// Runs `raise`, whose callbacks get `geometry`.
pub(super) fn with<T>(geometry: Geometry, raise: impl FnOnce() -> T) -> T {
    let outer = CURRENT.replace(Some(geometry));
    let result = raise();
    CURRENT.set(outer);
    result
}

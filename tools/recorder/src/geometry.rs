//! Kernels' grids and blocks.

use crate::recording;
use crate::thread::with_state;
use offload_trace::{Annotation, Geometry};
use std::ffi::c_int;

/// `ompx_get_launch_geometry` and `accx_get_launch_geometry`.
pub(crate) type Get = extern "C" fn(grid: &mut [u32; 3], block: &mut [u32; 3]) -> c_int;

/// To be called just after a kernel's begin is recorded.
#[inline]
pub(crate) fn record(geometry: Geometry) {
    if geometry != Geometry::default() && recording::current().is_some() {
        with_state(|state| state.local.stream.annotate(&Annotation::Geometry(geometry)));
    }
}

/// Like [`record`], for what the runtime's extension says.
#[inline]
pub(crate) fn record_from(get: Get) {
    let mut geometry = Geometry::default();
    get(&mut geometry.grid, &mut geometry.block);
    record(geometry);
}

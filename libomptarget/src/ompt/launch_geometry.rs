//! `ompx_get_launch_geometry`, which `include/ompx-source-info.h` declares and documents.

use super::call_tools::Current;
use liboffload::{Geometry, Operation};
use std::ffi::c_int;

pub(super) extern "C" fn get(grid: &mut [u32; 3], block: &mut [u32; 3]) -> c_int {
    let launched = |current: &Current<'_>| match *current.operation? {
        Operation::Launch { device, geometry, .. } => Some(geometry.as_launched_on(device.kind())),
        _ => None,
    };
    let Some(Geometry { groups, threads, .. }) = Current::with(launched).flatten() else { return 0 };
    (*grid, *block) = (groups, threads);
    1
}

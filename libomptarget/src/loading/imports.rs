//! The functions that replace some of a CPU image's imports.

use crate::device::{Device, MAX_DEVICES};
use crate::host;
use liboffload::{DeviceKind, Import};
use std::ffi::c_int;

/// In a CPU image these would bind to the host runtime, which answers for the host.
pub(super) fn for_device(device: &Device) -> Vec<Import<'static>> {
    // An import is a bare function, so there is one for each possible result.
    extern "C" fn constant<const VALUE: c_int>() -> c_int {
        VALUE
    }
    macro_rules! constants {
        ($($eights:literal)*) => { [$(constants!($eights: 0 1 2 3 4 5 6 7)),*] };
        ($eights:literal: $($ones:literal)*) => { [$(constant::<{ 8 * $eights + $ones }>),*] };
    }
    const CONSTANTS: [[extern "C" fn() -> c_int; 8]; MAX_DEVICES / 8] =
        constants!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    let constant = |value: usize| CONSTANTS.as_flattened()[value] as usize;
    let mut imports = vec![
        Import { name: "omp_is_initial_device", function: constant(0) },
        Import { name: "omp_get_device_num", function: constant(device.number() as usize) },
    ];
    if device.id().kind() == DeviceKind::Cpu
        && let Some(host) = host::get()
    {
        imports.extend(host.kernel_imports());
    }
    imports
}

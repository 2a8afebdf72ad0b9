//! The functions that replace some of a CPU image's imports.

use crate::device::{Device, IndirectCalls, MAX_DEVICES};
use crate::host;
use liboffload::{DeviceKind, Import};
use std::ffi::c_int;

/// In a CPU image these would bind to the host runtime, which answers for the host.
pub(super) fn for_device(device: &Device, image: &[u8]) -> Vec<Import<'static>> {
    // An import is a bare function, so there is one for each possible result or device.
    extern "C" fn constant<const VALUE: c_int>() -> c_int {
        VALUE
    }
    extern "C" fn translate<const DEVICE: usize>(host: usize) -> usize {
        IndirectCalls::translate(DEVICE, host)
    }
    macro_rules! for_each_number {
        ($function:ident) => { for_each_number!($function, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
        ($function:ident, $($eights:literal)*) => { [$(for_each_number!($function, $eights: 0 1 2 3 4 5 6 7)),*] };
        ($function:ident, $eights:literal: $($ones:literal)*) => { [$($function::<{ 8 * $eights + $ones }>),*] };
    }
    const CONSTANTS: [[extern "C" fn() -> c_int; 8]; MAX_DEVICES / 8] = for_each_number!(constant);
    const TRANSLATORS: [[extern "C" fn(usize) -> usize; 8]; MAX_DEVICES / 8] = for_each_number!(translate);
    let translator = TRANSLATORS.as_flattened()[device.number() as usize];
    let constant = |value: usize| CONSTANTS.as_flattened()[value] as usize;
    let mut imports = vec![
        Import { name: "omp_is_initial_device", function: constant(0) },
        Import { name: "omp_get_device_num", function: constant(device.number() as usize) },
        // For Fortran that declares them `external`.
        Import { name: "omp_is_initial_device_", function: constant(0) },
        Import { name: "omp_get_device_num_", function: constant(device.number() as usize) },
        Import { name: "__llvm_omp_indirect_call_lookup", function: translator as usize },
    ];
    imports.extend(host::libomp::group_memory::imports());
    if device.id().kind() == DeviceKind::Cpu
        && let Some(host) = host::get()
    {
        imports.extend(host.kernel_imports(image));
    }
    imports.extend(host::libomp::loop_imports());
    imports
}

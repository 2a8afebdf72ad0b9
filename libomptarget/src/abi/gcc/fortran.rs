//! Entry points for gfortran's forms of the device routines. It calls `omp_target_*` by their C names.

use crate::abi::export::libgomp_entry_points;
use crate::routines::{self, Routine};
use crate::runtime::{GCC_INVALID_DEVICE, Runtime};
use crate::site::Site;
use frontend::abi::{Caller, slice};
use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr;

/// Where a function whose result is `character(:), pointer` writes the address and the length.
pub(super) type TextAddress<'a> = &'a mut MaybeUninit<*const c_char>;
pub(super) type TextLength<'a> = &'a mut MaybeUninit<usize>;

pub(super) fn return_text(address: TextAddress<'_>, length: TextLength<'_>, text: Option<&'static CStr>) {
    address.write(text.map_or(ptr::null(), CStr::as_ptr));
    length.write(text.map_or(0, CStr::count_bytes));
}

fn uid(caller: Caller, device: c_int) -> Option<&'static CStr> {
    routines::uid(Routine { name: "omp_get_uid_from_device", site: Site::of_call(caller) }, device)
}

libgomp_entry_points! {
    version "OMP_4.0";

    fn omp_get_num_devices_() -> c_int {
        Runtime::get().host_number()
    }
}

libgomp_entry_points! {
    version "OMP_4.5";

    fn omp_get_initial_device_() -> c_int {
        Runtime::get().host_number()
    }
}

libgomp_entry_points! {
    version "OMP_5.0.2";

    fn omp_get_device_num_() -> c_int {
        routines::current_device()
    }
}

libgomp_entry_points! {
    version "GOMP_6.0";

    fn omp_get_uid_from_device_[caller](address: TextAddress<'_>, length: TextLength<'_>, device: c_int) {
        return_text(address, length, uid(caller, device));
    }

    fn omp_get_uid_from_device_8_[caller](address: TextAddress<'_>, length: TextLength<'_>, device: i64) {
        return_text(address, length, uid(caller, device.clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int));
    }

    fn omp_get_device_from_uid_(uid: *const u8, length: usize) -> c_int {
        // SAFETY: the ABI.
        routines::device_with_uid(unsafe { slice(uid, length) }.trim_ascii_end()).unwrap_or(GCC_INVALID_DEVICE)
    }
}

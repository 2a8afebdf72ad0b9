//! Entry points for gfortran's `openacc` module and `openacc_lib.h`. Arguments come by reference.
//!
//! The routines that gfortran lacks are the C ones, through `include/openacc_3_3.inc`.

use super::entry::routines;
use crate::async_value::Async;
use crate::async_value::Waits::{All, These};
use crate::device_type::DeviceType;
use crate::routines::memory::{self, Action};
use crate::routines::{devices, waits};
use frontend::abi::slice;
use frontend::entry_points;
use gcc_abi::fortran::Descriptor;
use std::ffi::c_int;

const SYNC: Async = Async::SYNC;

/// A default `logical`.
type Logical = c_int;

/// The address and size of the smallest range that has all of an array.
///
/// # Safety
/// `array` must be the address of a descriptor.
unsafe fn extent(array: usize) -> (usize, usize) {
    // SAFETY: the caller vouches for the descriptor.
    let array = unsafe { Descriptor::at(array) };
    array.hull(array.element_bytes()).map_or((array.data(), usize::MAX), |hull| (hull.start(), hull.len()))
}

macro_rules! queue_or_sync {
    () => {
        SYNC
    };
    ($queue:ident) => {
        *$queue
    };
}

/// A routine takes an address and a 32-bit or 64-bit size, or a whole array. Brackets name its queue, if it has one.
macro_rules! data_routines {
    ($($version:literal $action:path [$($queue:ident)?]: $short:ident, $long:ident, $array:ident;)*) => {$(routines! {
        version $version;
        fn $short[site](host: usize, bytes: &i32, $($queue: &Async)?) {
            // SAFETY: the ABI.
            unsafe { memory::apply(site, $action, host, *bytes as usize, queue_or_sync!($($queue)?)) }.map(drop)
        }
        fn $long[site](host: usize, bytes: &usize, $($queue: &Async)?) {
            // SAFETY: the ABI.
            unsafe { memory::apply(site, $action, host, *bytes, queue_or_sync!($($queue)?)) }.map(drop)
        }
        fn $array[site](array: usize, $($queue: &Async)?) {
            // SAFETY: the ABI.
            unsafe {
                let (host, bytes) = extent(array);
                memory::apply(site, $action, host, bytes, queue_or_sync!($($queue)?)).map(drop)
            }
        }
    })*};
}

data_routines! {
    "OACC_2.0" Action::COPY_IN []: acc_copyin_32_h_, acc_copyin_64_h_, acc_copyin_array_h_;
    "OACC_2.0" Action::COPY_IN []: acc_present_or_copyin_32_h_, acc_present_or_copyin_64_h_, acc_present_or_copyin_array_h_;
    "OACC_2.0" Action::CREATE []: acc_create_32_h_, acc_create_64_h_, acc_create_array_h_;
    "OACC_2.0" Action::CREATE []: acc_present_or_create_32_h_, acc_present_or_create_64_h_, acc_present_or_create_array_h_;
    "OACC_2.0" Action::COPY_OUT []: acc_copyout_32_h_, acc_copyout_64_h_, acc_copyout_array_h_;
    "OACC_2.5" Action::COPY_OUT_FINALIZE []: acc_copyout_finalize_32_h_, acc_copyout_finalize_64_h_, acc_copyout_finalize_array_h_;
    "OACC_2.0" Action::DELETE []: acc_delete_32_h_, acc_delete_64_h_, acc_delete_array_h_;
    "OACC_2.5" Action::DELETE_FINALIZE []: acc_delete_finalize_32_h_, acc_delete_finalize_64_h_, acc_delete_finalize_array_h_;
    "OACC_2.0" Action::UPDATE_DEVICE []: acc_update_device_32_h_, acc_update_device_64_h_, acc_update_device_array_h_;
    "OACC_2.0" Action::UPDATE_SELF []: acc_update_self_32_h_, acc_update_self_64_h_, acc_update_self_array_h_;
    "OACC_2.5" Action::COPY_IN [queue]: acc_copyin_async_32_h_, acc_copyin_async_64_h_, acc_copyin_async_array_h_;
    "OACC_2.5" Action::CREATE [queue]: acc_create_async_32_h_, acc_create_async_64_h_, acc_create_async_array_h_;
    "OACC_2.5" Action::COPY_OUT [queue]: acc_copyout_async_32_h_, acc_copyout_async_64_h_, acc_copyout_async_array_h_;
    "OACC_2.5" Action::DELETE [queue]: acc_delete_async_32_h_, acc_delete_async_64_h_, acc_delete_async_array_h_;
    "OACC_2.6.1" Action::COPY_OUT_FINALIZE [queue]: acc_copyout_finalize_async_32_h_, acc_copyout_finalize_async_64_h_, acc_copyout_finalize_async_array_h_;
    "OACC_2.6.1" Action::DELETE_FINALIZE [queue]: acc_delete_finalize_async_32_h_, acc_delete_finalize_async_64_h_, acc_delete_finalize_async_array_h_;
    "OACC_2.5" Action::UPDATE_DEVICE [queue]: acc_update_device_async_32_h_, acc_update_device_async_64_h_, acc_update_device_async_array_h_;
    "OACC_2.5" Action::UPDATE_SELF [queue]: acc_update_self_async_32_h_, acc_update_self_async_64_h_, acc_update_self_async_array_h_;
}

routines! {
    version "OACC_2.0";
    fn acc_get_num_devices_h_[_](kind: &DeviceType) -> c_int { devices::count(*kind) }
    fn acc_set_device_type_h_[_](kind: &DeviceType) { devices::set_type(*kind) }
    fn acc_get_device_type_h_[_]() -> DeviceType { devices::current_type() }
    fn acc_set_device_num_h_[_](number: &c_int, kind: &DeviceType) { devices::set_number(*number, *kind) }
    fn acc_get_device_num_h_[_](kind: &DeviceType) -> c_int { devices::current_number(*kind) }
    fn acc_init_h_[site](kind: &DeviceType) { devices::initialize(site, None, *kind) }
    fn acc_shutdown_h_[site](kind: &DeviceType) { devices::shut_down(site, None, *kind) }

    fn acc_async_test_h_[_](queue: &Async) -> Logical { waits::is_idle(These(&[*queue]), None).map(Logical::from) }
    fn acc_async_test_all_h_[_]() -> Logical { waits::is_idle(All, None).map(Logical::from) }
    fn acc_wait_h_[site](queue: &Async) { waits::wait(site, These(&[*queue]), SYNC, None) }
    fn acc_wait_async_h_[site](queue: &Async, waiting: &Async) { waits::wait(site, These(&[*queue]), *waiting, None) }
    fn acc_wait_all_h_[site]() { waits::wait(site, All, SYNC, None) }
    fn acc_wait_all_async_h_[site](waiting: &Async) { waits::wait(site, All, *waiting, None) }

    fn acc_is_present_32_h_[site](host: usize, bytes: &i32) -> Logical { Ok(memory::device_address(site, host, *bytes as usize)?.is_some().into()) }
    fn acc_is_present_64_h_[site](host: usize, bytes: &usize) -> Logical { Ok(memory::device_address(site, host, *bytes)?.is_some().into()) }
    fn acc_is_present_array_h_[site](array: usize) -> Logical {
        // SAFETY: the ABI.
        let (host, bytes) = unsafe { extent(array) };
        Ok(memory::device_address(site, host, bytes)?.is_some().into())
    }
}

// These two take values.
routines! {
    version "OACC_2.6";
    fn acc_get_property_h_[_](number: c_int, kind: DeviceType, property: c_int) -> usize { devices::property(number, kind, property) }
    fn acc_get_property_string_h_[_](number: c_int, kind: DeviceType, property: c_int, string: *mut u8, len: usize) {
        let text = devices::property_text(number, kind, property)?.unwrap_or_default().to_bytes();
        // SAFETY: the ABI; a Fortran string is padded with spaces.
        unsafe {
            string.write_bytes(b' ', len);
            string.copy_from_nonoverlapping(text.as_ptr(), text.len().min(len));
        }
        Ok(())
    }
}

entry_points! {
    version "OACC_2.0";
    fn acc_on_device_h_(kind: &DeviceType) -> Logical {
        devices::is_running_on(*kind).into()
    }
}

routines! {
    version "OACC_3.3";
    fn acc_wait_any_f[site](count: c_int, queues: *const Async) -> c_int {
        // SAFETY: the ABI.
        waits::wait_for_any(site, unsafe { slice(queues, count.max(0) as usize) }, None).map(count_from_one)
    }
    fn acc_wait_any_device_f[site](count: c_int, queues: *const Async, device: c_int) -> c_int {
        // SAFETY: the ABI.
        waits::wait_for_any(site, unsafe { slice(queues, count.max(0) as usize) }, Some(device)).map(count_from_one)
    }
}

fn count_from_one(index: c_int) -> c_int {
    if index < 0 { index } else { index + 1 }
}

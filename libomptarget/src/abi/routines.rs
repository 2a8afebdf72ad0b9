//! Entry points for the `omp_*` routines, and for LLVM's extensions to them.

use super::export::{entry_points, shared_entry_points};
use crate::host::DependObjects;
use crate::host::compiler::Compiler;
use crate::routines::{self, Address, Rectangle, Routine, Schedule};
use crate::runs::Placement;
use crate::runtime::{GCC_INVALID_DEVICE, INVALID_DEVICE, Runtime};
use crate::site::Site;
use frontend::abi::{Caller, slice};
use liboffload::MemoryKind;
use std::ffi::{CStr, c_char, c_int, c_void};

const FAILURE: c_int = -1;

fn routine(name: &'static str, caller: Caller) -> Routine {
    Routine { name, site: Site::of_call(caller) }
}

fn status(outcome: Option<()>) -> c_int {
    outcome.map_or(FAILURE, |()| 0)
}

fn as_task(count: c_int, list: *const c_void) -> Schedule {
    Schedule::Task(DependObjects { list, count: usize::try_from(count).unwrap_or(0) })
}

macro_rules! allocator_entry_points {
    ($($define:ident $($version:literal)?, $kind:expr => $allocate:ident, $free:ident;)*) => {$($define! {
        $(also $version)?
        fn $allocate[caller](bytes: usize, device: c_int) -> usize {
            routines::allocate(routine(stringify!($allocate), caller), device, bytes, $kind(device)).unwrap_or(0)
        }

        $(also $version)?
        fn $free[caller](address: usize, device: c_int) {
            // SAFETY: the ABI.
            unsafe { routines::free(routine(stringify!($free), caller), device, address) };
        }
    })*};
}

allocator_entry_points! {
    shared_entry_points "OMP_4.5", routines::default_memory_kind => omp_target_alloc, omp_target_free;
    entry_points, |_| MemoryKind::Device => llvm_omp_target_alloc_device, llvm_omp_target_free_device;
    entry_points, |_| MemoryKind::Host => llvm_omp_target_alloc_host, llvm_omp_target_free_host;
    entry_points, |_| MemoryKind::Shared => llvm_omp_target_alloc_shared, llvm_omp_target_free_shared;
}

/// The `_async` forms take a list of depend objects as well, whose two arguments are named in brackets.
macro_rules! copy_entry_points {
    ($([$($count:ident, $list:ident)?] $schedule:expr => $version:literal: $copy:ident, $rectangle:ident, $fill:ident;)*) => {$(shared_entry_points! {
        also $version
        fn $copy[caller](
            to: usize, from: usize, bytes: usize, to_offset: usize, from_offset: usize, to_device: c_int,
            from_device: c_int, $($count: c_int, $list: *const c_void)?
        ) -> c_int {
            let (to, from) = (Address { address: to, device: to_device }, Address { address: from, device: from_device });
            let shape = Ok(Rectangle::contiguous(bytes, to_offset, from_offset));
            // SAFETY: the ABI.
            status(unsafe { routines::copy(routine(stringify!($copy), caller), $schedule, to, from, shape) })
        }

        also $version
        fn $rectangle[caller](
            to: usize, from: usize, element: usize, rank: c_int, volume: *const usize, to_offsets: *const usize,
            from_offsets: *const usize, to_dimensions: *const usize, from_dimensions: *const usize, to_device: c_int,
            from_device: c_int, $($count: c_int, $list: *const c_void)?
        ) -> c_int {
            if to == 0 && from == 0 {
                // This asks how many dimensions are supported.
                return c_int::MAX;
            }
            let (to, from) = (Address { address: to, device: to_device }, Address { address: from, device: from_device });
            // SAFETY: the ABI.
            let array = |start| unsafe { slice(start, usize::try_from(rank).unwrap_or(0)) };
            let in_destination = Placement { offsets: array(to_offsets), dimensions: array(to_dimensions) };
            let in_source = Placement { offsets: array(from_offsets), dimensions: array(from_dimensions) };
            let shape = Rectangle::new(element, array(volume), in_destination, in_source);
            // SAFETY: the ABI.
            status(unsafe { routines::copy(routine(stringify!($rectangle), caller), $schedule, to, from, shape) })
        }

        also "GOMP_6.0.1"
        fn $fill[caller](
            address: usize, value: c_int, bytes: usize, device: c_int, $($count: c_int, $list: *const c_void)?
        ) -> usize {
            let to = Address { address, device };
            // SAFETY: the ABI.
            unsafe { routines::fill(routine(stringify!($fill), caller), $schedule, to, value as u8, bytes) };
            address
        }
    })*};
}

copy_entry_points! {
    [] Schedule::Now => "OMP_4.5": omp_target_memcpy, omp_target_memcpy_rect, omp_target_memset;
    [count, list] as_task(count, list) =>
        "OMP_5.1.1": omp_target_memcpy_async, omp_target_memcpy_rect_async, omp_target_memset_async;
}

shared_entry_points! {
    also "OMP_4.0"
    fn omp_get_num_devices[caller]() -> c_int {
        Runtime::get().host_number()
    }

    also "OMP_4.5"
    fn omp_get_initial_device[caller]() -> c_int {
        Runtime::get().host_number()
    }

    also "OMP_5.0.2"
    fn omp_get_device_num[caller]() -> c_int {
        routines::current_device()
    }

    also "VERSION" also "GOMP_6.0"
    fn omp_get_uid_from_device[caller](device: c_int) -> *const c_char {
        routines::uid(routine("omp_get_uid_from_device", caller), device).map_or(std::ptr::null(), CStr::as_ptr)
    }

    also "VERSION" also "GOMP_6.0"
    fn omp_get_device_from_uid[caller](uid: *const c_char) -> c_int {
        // SAFETY: the ABI.
        let found = unsafe { frontend::abi::string(uid) }.and_then(|uid| routines::device_with_uid(uid.to_bytes()));
        found.unwrap_or_else(|| match Compiler::of_code(caller.return_address()) {
            Some(Compiler::Gcc) => GCC_INVALID_DEVICE,
            Some(Compiler::Clang) | None => INVALID_DEVICE,
        })
    }

    also "OMP_4.5"
    fn omp_target_is_present[caller](host: usize, device: c_int) -> c_int {
        routines::mapped_address(routine("omp_target_is_present", caller), device, host).is_some().into()
    }

    also "OMP_5.1.1"
    fn omp_get_mapped_ptr[caller](host: usize, device: c_int) -> usize {
        routines::mapped_address(routine("omp_get_mapped_ptr", caller), device, host).unwrap_or(0)
    }

    also "OMP_5.1.1"
    fn omp_target_is_accessible[caller](host: usize, _bytes: usize, device: c_int) -> c_int {
        (routines::reaches_host_memory(routine("omp_target_is_accessible", caller), device) && host != 0).into()
    }

    also "OMP_4.5"
    fn omp_target_associate_ptr[caller](host: usize, address: usize, bytes: usize, offset: usize, device: c_int) -> c_int {
        let with = Address { address, device };
        // SAFETY: the ABI.
        status(unsafe { routines::associate(routine("omp_target_associate_ptr", caller), host, bytes, with, offset) })
    }

    also "OMP_4.5"
    fn omp_target_disassociate_ptr[caller](host: usize, device: c_int) -> c_int {
        status(routines::disassociate(routine("omp_target_disassociate_ptr", caller), device, host))
    }
}

entry_points! {
    // Pinned memory has the same address on the device.
    fn llvm_omp_target_lock_mem[caller](host: usize, bytes: usize, device: c_int) -> usize {
        // SAFETY: the ABI.
        unsafe { routines::pin(routine("llvm_omp_target_lock_mem", caller), device, host, bytes) }.map_or(0, |()| host)
    }

    fn llvm_omp_target_unlock_mem[caller](host: usize, device: c_int) {
        routines::unpin(routine("llvm_omp_target_unlock_mem", caller), device, host);
    }

    fn omp_get_gprivate_limit[caller](device: c_int, access_group: c_int) -> usize {
        /// `omp_access_cgroup`. No other kind of group can have such memory.
        const TEAM: c_int = 0;
        let limit = routines::group_memory_limit(routine("omp_get_gprivate_limit", caller), device);
        if access_group == TEAM { limit as usize } else { 0 }
    }

    // These answer for the host, which has no such memory; libomp has them only from 23. Device code calls its own.
    fn omp_get_dyn_gprivate_ptr() -> usize {
        0
    }

    fn omp_get_dyn_gprivate_nofb_ptr() -> usize {
        0
    }

    fn omp_get_dyn_gprivate_size() -> usize {
        0
    }

    fn omp_get_dyn_gprivate_memspace() -> usize {
        0
    }

    // Only a GPU's teams have such memory.
    fn llvm_omp_target_dynamic_shared_alloc() -> usize {
        0
    }
}

//! Entry points for the `omp_*` routines, and for LLVM's extensions to them.

use super::export::entry_points;
use crate::host::DependObjects;
use crate::invocation::Mode;
use crate::routines::{self, End, Fill, Rectangle, Side, Transfer};
use crate::runtime::Runtime;
use crate::site::Site;
use frontend::abi::{Caller, slice};
use liboffload::MemoryKind;
use std::ffi::{CStr, c_char, c_int, c_void};

const FAILURE: c_int = -1;

fn site(caller: Caller) -> Site {
    Site::returning_to(caller.return_address())
}

fn status(outcome: Option<()>) -> c_int {
    outcome.map_or(FAILURE, |()| 0)
}

fn depend_objects(count: c_int, list: *const c_void) -> DependObjects {
    DependObjects { list, count: usize::try_from(count).unwrap_or(0) }
}

macro_rules! allocator_entry_points {
    ($($kind:expr => $allocate:ident, $free:ident;)*) => {$(entry_points! {
        fn $allocate[caller](bytes: usize, device: c_int) -> usize {
            routines::allocate(site(caller), stringify!($allocate), device, bytes, $kind(device)).unwrap_or(0)
        }

        fn $free[caller](address: usize, device: c_int) {
            // SAFETY: the ABI.
            unsafe { routines::free(site(caller), stringify!($free), device, address) };
        }
    })*};
}

allocator_entry_points! {
    routines::usual_memory => omp_target_alloc, omp_target_free;
    |_| MemoryKind::Device => llvm_omp_target_alloc_device, llvm_omp_target_free_device;
    |_| MemoryKind::Host => llvm_omp_target_alloc_host, llvm_omp_target_free_host;
    |_| MemoryKind::Shared => llvm_omp_target_alloc_shared, llvm_omp_target_free_shared;
}

/// Each pair is a routine and its `_async` form, which takes a list of depend objects as well.
macro_rules! copy_entry_points {
    ($($mode:ident, [$($count:ident, $list:ident)?]: $copy:ident, $rectangle:ident, $fill:ident;)*) => {$(entry_points! {
        fn $copy[caller](
            to: usize, from: usize, bytes: usize, to_offset: usize, from_offset: usize, to_device: c_int,
            from_device: c_int, $($count: c_int, $list: *const c_void)?
        ) -> c_int {
            let (to, from) = (End { address: to, device: to_device }, End { address: from, device: from_device });
            let transfer = Transfer { to, from, shape: Rectangle::line(bytes, to_offset, from_offset) };
            // SAFETY: the ABI.
            status(unsafe {
                let after = [$(depend_objects($count, $list),)? DependObjects::NONE][0];
                routines::copy(site(caller), stringify!($copy), Mode::$mode, after, transfer)
            })
        }

        fn $rectangle[caller](
            to: usize, from: usize, element: usize, rank: c_int, volume: *const usize, to_offsets: *const usize,
            from_offsets: *const usize, to_extents: *const usize, from_extents: *const usize, to_device: c_int,
            from_device: c_int, $($count: c_int, $list: *const c_void)?
        ) -> c_int {
            if to == 0 && from == 0 {
                // This asks how many dimensions are supported.
                return c_int::MAX;
            }
            let (to, from) = (End { address: to, device: to_device }, End { address: from, device: from_device });
            // SAFETY: the ABI.
            status(unsafe {
                let array = |start| slice(start, usize::try_from(rank).unwrap_or(0));
                let side = |offsets, extents| Side { offsets: array(offsets), extents: array(extents) };
                let shape = Rectangle::new(element, array(volume), side(to_offsets, to_extents), side(from_offsets, from_extents));
                let after = [$(depend_objects($count, $list),)? DependObjects::NONE][0];
                routines::copy(site(caller), stringify!($rectangle), Mode::$mode, after, Transfer { to, from, shape })
            })
        }

        fn $fill[caller](
            address: usize, value: c_int, bytes: usize, device: c_int, $($count: c_int, $list: *const c_void)?
        ) -> usize {
            let fill = Fill { to: End { address, device }, value: value as u8, bytes };
            // SAFETY: the ABI.
            unsafe {
                let after = [$(depend_objects($count, $list),)? DependObjects::NONE][0];
                routines::fill(site(caller), stringify!($fill), Mode::$mode, after, fill);
            }
            address
        }
    })*};
}

copy_entry_points! {
    Blocking, []: omp_target_memcpy, omp_target_memcpy_rect, omp_target_memset;
    Deferred, [count, list]: omp_target_memcpy_async, omp_target_memcpy_rect_async, omp_target_memset_async;
}

entry_points! {
    fn omp_get_num_devices() -> c_int {
        Runtime::get().host_number()
    }

    fn omp_get_initial_device() -> c_int {
        Runtime::get().host_number()
    }

    // Device code calls its own version.
    fn omp_get_device_num() -> c_int {
        Runtime::get().host_number()
    }

    also "VERSION"
    fn omp_get_uid_from_device[caller](device: c_int) -> *const c_char {
        routines::uid(site(caller), device).map_or(std::ptr::null(), CStr::as_ptr)
    }

    also "VERSION"
    fn omp_get_device_from_uid(uid: *const c_char) -> c_int {
        // SAFETY: the ABI.
        routines::device_with_uid(unsafe { frontend::abi::string(uid) })
    }

    fn omp_target_is_present[caller](host: usize, device: c_int) -> c_int {
        routines::mapped_address(site(caller), "omp_target_is_present", device, host).is_some().into()
    }

    fn omp_get_mapped_ptr[caller](host: usize, device: c_int) -> usize {
        routines::mapped_address(site(caller), "omp_get_mapped_ptr", device, host).unwrap_or(0)
    }

    fn omp_target_is_accessible[caller](host: usize, _: usize, device: c_int) -> c_int {
        (routines::reaches_host_memory(site(caller), "omp_target_is_accessible", device) && host != 0).into()
    }

    fn omp_target_associate_ptr[caller](host: usize, address: usize, bytes: usize, offset: usize, device: c_int) -> c_int {
        // SAFETY: the ABI.
        status(unsafe { routines::associate(site(caller), host, bytes, End { address, device }, offset) })
    }

    fn omp_target_disassociate_ptr[caller](host: usize, device: c_int) -> c_int {
        status(routines::disassociate(site(caller), device, host))
    }

    // Pinned memory has the same address on the device.
    fn llvm_omp_target_lock_mem[caller](host: usize, bytes: usize, device: c_int) -> usize {
        // SAFETY: the ABI.
        unsafe { routines::pin(site(caller), device, host, bytes) }.map_or(0, |()| host)
    }

    fn llvm_omp_target_unlock_mem[caller](host: usize, device: c_int) {
        routines::unpin(site(caller), device, host);
    }

    // Only a GPU's teams have such memory.
    fn llvm_omp_target_dynamic_shared_alloc() -> usize {
        0
    }
}

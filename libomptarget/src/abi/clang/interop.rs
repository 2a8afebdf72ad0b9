//! Entry points for the `interop` construct.
//!
//! With `nowait` the construct still waits for its dependences, which is allowed, and leaves nothing unfinished.

use super::device_clause;
use super::source::{Location, site};
use crate::abi::export::entry_points;
use crate::host::libomp::{self, Dependence};
use crate::interop::{Interop, InteropType};
use frontend::abi::slice;
use std::ffi::c_int;

#[repr(C)]
struct DependenceLists {
    count: i32,
    unaliased_count: i32,
    list: *const Dependence,
    unaliased_list: *const Dependence,
}

unsafe fn wait_for(count: i32, list: *const Dependence) {
    // SAFETY: the caller vouches for the list.
    libomp::wait_for(unsafe { slice(list, usize::try_from(count).unwrap_or(0)) });
}

unsafe fn wait_for_lists(lists: Option<&DependenceLists>) {
    if let Some(lists) = lists {
        // SAFETY: the caller vouches for the lists.
        unsafe {
            wait_for(lists.count, lists.list);
            wait_for(lists.unaliased_count, lists.unaliased_list);
        }
    }
}

/// Gives 0, or -1 for `omp_interop_none`.
fn complete(object: Option<&Interop>) -> c_int {
    let Some(object) = object else { return -1 };
    object.complete();
    0
}

entry_points! {
    // The variable may be uninitialised, so it is only written.
    fn __tgt_interop_init[caller](
        location: Location, _: i32, variable: *mut Option<Box<Interop>>, kind: i32, device: i32,
        count: i32, list: *const Dependence,
    ) {
        let interop_type = if kind == 2 { InteropType::TargetSync } else { InteropType::Target };
        // SAFETY: the ABI.
        unsafe {
            wait_for(count, list);
            variable.write(Interop::new(site(caller, location), device_clause::decode(device.into()), interop_type));
        }
    }

    fn __tgt_interop_use(_: Location, _: i32, variable: &Option<Box<Interop>>, _: i32, count: i32, list: *const Dependence) {
        // SAFETY: the ABI.
        unsafe { wait_for(count, list) };
        complete(variable.as_deref());
    }

    fn __tgt_interop_destroy(
        _: Location, _: i32, variable: &mut Option<Box<Interop>>, _: i32, count: i32, list: *const Dependence,
    ) {
        // SAFETY: the ABI.
        unsafe { wait_for(count, list) };
        complete(variable.take().as_deref());
    }

    // It numbers the types from 0, where the older entry point starts at 1.
    fn __tgt_interop_get[caller](
        location: Location, kind: i32, device: i64, _: i32, _: usize, _: usize, lists: Option<&DependenceLists>,
    ) -> Option<Box<Interop>> {
        // SAFETY: the ABI.
        unsafe { wait_for_lists(lists) };
        let interop_type = if kind == 1 { InteropType::TargetSync } else { InteropType::Target };
        Interop::new(site(caller, location), device_clause::decode(device), interop_type)
    }

    fn __tgt_interop_use60(_: Location, object: Option<&Interop>, _: usize, lists: Option<&DependenceLists>) -> c_int {
        // SAFETY: the ABI.
        unsafe { wait_for_lists(lists) };
        complete(object)
    }

    fn __tgt_interop_release(_: Location, object: Option<Box<Interop>>, _: usize, lists: Option<&DependenceLists>) -> c_int {
        // SAFETY: the ABI.
        unsafe { wait_for_lists(lists) };
        complete(object.as_deref())
    }
}

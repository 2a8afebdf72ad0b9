//! Entry points for the `interop` construct, and for gfortran's forms of its routines.
//!
//! With `nowait` the construct still waits for its dependences, which is allowed, and leaves nothing unfinished.

use super::arguments::DeviceArgument;
use super::fortran::{TextAddress, TextLength, return_text};
use crate::abi::export::libgomp_entry_points;
use crate::abi::interop::text_property;
use crate::host::libgomp::{self, Dependences};
use crate::interop::{Interop, InteropType, Property, Status, Value};
use crate::site::Site;
use frontend::abi::slice;
use std::ffi::{c_int, c_uint};

type Variable = *mut Option<Box<Interop>>;

/// # Safety
/// `list` must have `count` items.
unsafe fn items<'a, T>(list: *const T, count: c_int) -> &'a [T] {
    // SAFETY: the caller vouches for the list.
    unsafe { slice(list, usize::try_from(count).unwrap_or(0)) }
}

libgomp_entry_points! {
    version "GOMP_5.1.3";

    fn GOMP_interop[caller](
        device: DeviceArgument, new_count: c_int, new: *const Variable, types: *const c_int, _preferences: usize,
        used_count: c_int, used: *const Option<&Interop>, old_count: c_int, old: *const Variable, _flags: c_uint,
        dependences: Dependences,
    ) {
        const TARGETSYNC: c_int = 2;
        let host = libgomp::get();
        // SAFETY: the ABI. A new variable may be uninitialised, so it is only written.
        unsafe {
            host.wait_for(dependences);
            items(used, used_count).iter().flatten().for_each(|object| object.complete());
            items(old, old_count).iter().filter_map(|&variable| (*variable).take()).for_each(|object| object.complete());
            for (variable, bits) in items(new, new_count).iter().zip(items(types, new_count)) {
                let interop_type = if bits & TARGETSYNC == 0 { InteropType::Target } else { InteropType::TargetSync };
                let device = device.decode(host.whereabouts().default_device);
                variable.write(Interop::new(Site::of_call(caller), device, interop_type));
            }
        }
    }

    fn omp_get_interop_str_(
        address: TextAddress<'_>, length: TextLength<'_>, object: Option<&Interop>, id: c_int, status: Option<&mut Status>,
    ) {
        return_text(address, length, text_property(object, id, status));
    }

    fn omp_get_interop_name_(address: TextAddress<'_>, length: TextLength<'_>, _object: usize, id: c_int) {
        return_text(address, length, Property::with_id(id).map(|property| property.name));
    }

    fn omp_get_interop_type_desc_(address: TextAddress<'_>, length: TextLength<'_>, object: Option<&Interop>, id: c_int) {
        return_text(address, length, Interop::property(object, id).ok().map(Value::type_name));
    }

    fn omp_get_interop_rc_desc_(address: TextAddress<'_>, length: TextLength<'_>, _object: usize, code: c_int) {
        return_text(address, length, Status::describe(code));
    }
}

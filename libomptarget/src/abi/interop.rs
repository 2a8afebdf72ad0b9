//! Entry points for the `interop` construct and its routines.
//!
//! With `nowait` the construct still waits for its dependences, which is allowed, and leaves nothing unfinished.

use super::{Sited, entry_points, slice};
use crate::interop::{Completion, Interop, Property, Purpose, Status, Value};
use crate::libomp::{self, Dependence};
use crate::source::Location;
use std::ffi::{CStr, c_char, c_int};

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

/// Reads a property of the type that `pick` accepts.
fn property<T>(
    object: Option<&Interop>,
    id: c_int,
    status: Option<&mut Status>,
    pick: fn(Value) -> Option<T>,
) -> Option<T> {
    let outcome = Interop::property(object, id).and_then(|value| pick(value).ok_or(value.type_status()));
    if let Some(status) = status {
        *status = outcome.as_ref().err().copied().unwrap_or(Status::Success);
    }
    outcome.ok()
}

fn text(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(std::ptr::null(), CStr::as_ptr)
}

entry_points! {
    // The variable may be uninitialised, so it is only written.
    fn __tgt_interop_init[caller](
        location: Location, _: i32, variable: *mut Option<Box<Interop>>, kind: i32, device: i32,
        count: i32, list: *const Dependence,
    ) {
        // SAFETY: the ABI.
        unsafe {
            wait_for(count, list);
            variable.write(Interop::new(caller.site(location), device.into(), if kind == 2 { Purpose::TargetSync } else { Purpose::Target }));
        }
    }

    fn __tgt_interop_use(_: Location, _: i32, variable: &Option<Box<Interop>>, _: i32, count: i32, list: *const Dependence) {
        // SAFETY: the ABI.
        unsafe { wait_for(count, list) };
        variable.iter().for_each(|object| object.complete());
    }

    fn __tgt_interop_destroy(
        _: Location, _: i32, variable: &mut Option<Box<Interop>>, _: i32, count: i32, list: *const Dependence,
    ) {
        // SAFETY: the ABI.
        unsafe { wait_for(count, list) };
        variable.take().iter().for_each(|object| object.complete());
    }

    // It numbers the types from 0, where the older entry point starts at 1.
    fn __tgt_interop_get[caller](
        location: Location, kind: i32, device: i64, _: i32, _: usize, _: usize, lists: Option<&DependenceLists>,
    ) -> Option<Box<Interop>> {
        // SAFETY: the ABI.
        unsafe { wait_for_lists(lists) };
        Interop::new(caller.site(location), device, if kind == 1 { Purpose::TargetSync } else { Purpose::Target })
    }

    fn __tgt_interop_use60(_: Location, object: Option<&Interop>, _: usize, lists: Option<&DependenceLists>) -> c_int {
        // SAFETY: the ABI.
        unsafe { wait_for_lists(lists) };
        object.map(Interop::complete).map_or(-1, |()| 0)
    }

    fn __tgt_interop_release(_: Location, object: Option<Box<Interop>>, _: usize, lists: Option<&DependenceLists>) -> c_int {
        // SAFETY: the ABI.
        unsafe { wait_for_lists(lists) };
        object.as_deref().map(Interop::complete).map_or(-1, |()| 0)
    }

    fn ompx_interop_add_completion_callback(object: Option<&Interop>, callback: Option<Completion>, data: usize) -> c_int {
        object.zip(callback).map(|(object, callback)| object.on_completion(callback, data)).map_or(-1, |()| 0)
    }

    also "VERSION"
    fn omp_get_interop_int(object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> isize {
        property(object, id, status, |value| match value {
            Value::Integer(number) => Some(number),
            Value::Handle(number) => Some(number.cast_signed()),
            _ => None,
        })
        .unwrap_or(0)
    }

    also "VERSION"
    fn omp_get_interop_ptr(object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> usize {
        property(object, id, status, |value| if let Value::Pointer(word) | Value::Handle(word) = value { Some(word) } else { None }).unwrap_or(0)
    }

    also "VERSION"
    fn omp_get_interop_str(object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> *const c_char {
        text(property(object, id, status, |value| if let Value::Text(text) = value { Some(text) } else { None }))
    }

    also "VERSION"
    fn omp_get_interop_name(_: usize, id: c_int) -> *const c_char {
        text(Property::with_id(id).map(|property| property.name))
    }

    also "VERSION"
    fn omp_get_interop_type_desc(object: Option<&Interop>, id: c_int) -> *const c_char {
        text(Interop::property(object, id).ok().map(Value::type_name))
    }

    also "VERSION"
    fn omp_get_interop_rc_desc(_: usize, code: c_int) -> *const c_char {
        text(Status::describe(code))
    }

    // The name under which libomp looks for the routine above.
    fn omp_get_interop_rec_desc(_: usize, code: c_int) -> *const c_char {
        text(Status::describe(code))
    }
}

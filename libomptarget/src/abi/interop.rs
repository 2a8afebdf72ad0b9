//! Entry points for the routines that take an interop object.

use super::export::{entry_points, shared_entry_points};
use crate::interop::{CompletionCallback, Interop, Property, Status, Value};
use std::ffi::{CStr, c_char, c_int};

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

pub(super) fn text_property(object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> Option<&'static CStr> {
    property(object, id, status, |value| if let Value::Text(text) = value { Some(text) } else { None })
}

fn text(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(std::ptr::null(), CStr::as_ptr)
}

entry_points! {
    fn ompx_interop_add_completion_callback(object: Option<&Interop>, callback: Option<CompletionCallback>, data: usize) -> c_int {
        let (Some(object), Some(callback)) = (object, callback) else { return -1 };
        object.on_completion(callback, data);
        0
    }

    // The name under which libomp looks for the routine above.
    fn omp_get_interop_rec_desc(_: usize, code: c_int) -> *const c_char {
        text(Status::describe(code))
    }
}

shared_entry_points! {
    also "VERSION" also "GOMP_5.1.3"
    fn omp_get_interop_int[caller](object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> isize {
        property(object, id, status, |value| match value {
            Value::Integer(number) => Some(number),
            Value::Handle(number) => Some(number.cast_signed()),
            _ => None,
        })
        .unwrap_or(0)
    }

    also "VERSION" also "GOMP_5.1.3"
    fn omp_get_interop_ptr[caller](object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> usize {
        property(object, id, status, |value| match value {
            Value::Pointer(word) | Value::Handle(word) => Some(word),
            _ => None,
        })
        .unwrap_or(0)
    }

    also "VERSION" also "GOMP_5.1.3"
    fn omp_get_interop_str[caller](object: Option<&Interop>, id: c_int, status: Option<&mut Status>) -> *const c_char {
        text(text_property(object, id, status))
    }

    also "VERSION" also "GOMP_5.1.3"
    fn omp_get_interop_name[caller](_object: usize, id: c_int) -> *const c_char {
        text(Property::with_id(id).map(|property| property.name))
    }

    also "VERSION" also "GOMP_5.1.3"
    fn omp_get_interop_type_desc[caller](object: Option<&Interop>, id: c_int) -> *const c_char {
        text(Interop::property(object, id).ok().map(Value::type_name))
    }

    also "VERSION" also "GOMP_5.1.3"
    fn omp_get_interop_rc_desc[caller](_object: usize, code: c_int) -> *const c_char {
        text(Status::describe(code))
    }
}

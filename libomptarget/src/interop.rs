//! Interop objects.

use crate::construct;
use crate::lock;
use crate::source::Site;
use std::ffi::{CStr, c_int};
use std::sync::Mutex;

pub(crate) type Completion = extern "C" fn(object: &Interop, data: usize);

/// What an `omp_interop_t` points at.
pub(crate) struct Interop {
    device: c_int,
    completions: Mutex<Vec<(Completion, usize)>>,
}

/// `omp_interop_rc_t`.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum Status {
    NoValue = 1,
    Success = 0,
    Empty = -1,
    OutOfRange = -2,
    IsInteger = -3,
    IsText = -5,
}

impl Status {
    pub(crate) fn describe(code: c_int) -> Option<&'static CStr> {
        Some(match code {
            1 => c"the property has no value on this device",
            0 => c"success",
            -1 => c"the interop object is omp_interop_none",
            -2 => c"there is no such property",
            -3 => c"the property is an integer; use omp_get_interop_int",
            -4 => c"the property is a pointer; use omp_get_interop_ptr",
            -5 => c"the property is a string; use omp_get_interop_str",
            -6 => c"some other error",
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Integer(isize),
    Text(&'static CStr),
}

impl Value {
    /// What a routine for another type answers.
    pub(crate) fn type_status(self) -> Status {
        match self {
            Self::Integer(_) => Status::IsInteger,
            Self::Text(_) => Status::IsText,
        }
    }

    pub(crate) fn type_name(self) -> &'static CStr {
        match self {
            Self::Integer(_) => c"int",
            Self::Text(_) => c"const char *",
        }
    }
}

pub(crate) struct Property {
    pub(crate) name: &'static CStr,
    value: fn(&Interop) -> Option<Value>,
}

impl Property {
    /// From `omp_ipr_fr_id`, which is -1, downwards. Vendor 0 is OpenMP's "unknown".
    const ALL: &[Self] = &[
        Self { name: c"fr_id", value: |_| None },
        Self { name: c"fr_name", value: |_| None },
        Self { name: c"vendor", value: |_| Some(Value::Integer(0)) },
        Self { name: c"vendor_name", value: |_| Some(Value::Text(c"unknown")) },
        Self { name: c"device_num", value: |object| Some(Value::Integer(object.device as isize)) },
        Self { name: c"platform", value: |_| None },
        Self { name: c"device", value: |_| None },
        Self { name: c"device_context", value: |_| None },
        Self { name: c"targetsync", value: |_| None },
    ];

    pub(crate) fn with_id(id: c_int) -> Option<&'static Self> {
        Self::ALL.get(usize::try_from(-1 - id).ok()?)
    }
}

impl Interop {
    /// `None`, which is `omp_interop_none`, for the host.
    pub(crate) fn new(site: Site, device: i64) -> Option<Box<Self>> {
        let device = construct::choose_device(site, "interop", device)?.number();
        Some(Box::new(Self { device, completions: Mutex::default() }))
    }

    pub(crate) fn property(object: Option<&Self>, id: c_int) -> Result<Value, Status> {
        let object = object.ok_or(Status::Empty)?;
        (Property::with_id(id).ok_or(Status::OutOfRange)?.value)(object).ok_or(Status::NoValue)
    }

    pub(crate) fn on_completion(&self, callback: Completion, data: usize) {
        lock(&self.completions).push((callback, data));
    }

    /// Runs the callbacks that were added since the last time.
    pub(crate) fn complete(&self) {
        let due = std::mem::take(&mut *lock(&self.completions));
        due.into_iter().for_each(|(callback, data)| callback(self, data));
    }
}

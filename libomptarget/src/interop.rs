//! Interop objects.

use crate::construct::{self, DeviceClause};
use crate::error::Result;
use crate::site::Site;
use crate::{loading, stop};
use Value::{Handle, Integer, Pointer, Text};
use frontend::sync::{Mutex, lock};
use liboffload::{DeviceKind, Listener, NativeDevice, Queue};
use std::ffi::{CStr, c_int};

pub(crate) type CompletionCallback = extern "C" fn(object: &Interop, data: usize);

/// What an `omp_interop_t` points at.
pub(crate) struct Interop {
    device: c_int,
    site: Site,
    gpu: Option<ForeignRuntime>,
    completions: Mutex<Vec<(CompletionCallback, usize)>>,
}

/// A GPU as its vendor's runtime knows it.
struct ForeignRuntime {
    kind: DeviceKind,
    native: NativeDevice,
    /// For `targetsync`.
    queue: Option<Queue>,
}

impl ForeignRuntime {
    fn by_vendor(&self, nvidia: Value, amd: Value) -> Value {
        if self.kind == DeviceKind::Cuda { nvidia } else { amd }
    }
}

/// The type in an `init` clause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InteropType {
    Target,
    TargetSync,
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
    IsPointer = -4,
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
    Pointer(usize),
    /// A vendor's device number, which OpenMP makes an integer and programs for LLVM read as a pointer.
    Handle(usize),
    Text(&'static CStr),
}

impl Value {
    /// What a routine for another type answers.
    pub(crate) fn type_status(self) -> Status {
        match self {
            Self::Integer(_) | Self::Handle(_) => Status::IsInteger,
            Self::Pointer(_) => Status::IsPointer,
            Self::Text(_) => Status::IsText,
        }
    }

    pub(crate) fn type_name(self) -> &'static CStr {
        match self {
            Self::Integer(_) | Self::Handle(_) => c"int",
            Self::Pointer(_) => c"void *",
            Self::Text(_) => c"const char *",
        }
    }
}

pub(crate) struct Property {
    pub(crate) name: &'static CStr,
    value: fn(&Interop) -> Option<Value>,
}

impl Property {
    /// From `omp_ipr_fr_id`, which is -1, downwards. The numbers are those of OpenMP's Additional Definitions.
    const ALL: &[Self] = &[
        Self { name: c"fr_id", value: |object| Some(object.gpu.as_ref()?.by_vendor(Integer(1), Integer(5))) },
        Self { name: c"fr_name", value: |object| Some(object.gpu.as_ref()?.by_vendor(Text(c"cuda"), Text(c"hip"))) },
        Self {
            name: c"vendor",
            value: |object| Some(object.gpu.as_ref().map_or(Integer(0), |gpu| gpu.by_vendor(Integer(11), Integer(1)))),
        },
        Self {
            name: c"vendor_name",
            value: |object| {
                Some(object.gpu.as_ref().map_or(Text(c"unknown"), |gpu| gpu.by_vendor(Text(c"nvidia"), Text(c"amd"))))
            },
        },
        Self { name: c"device_num", value: |object| Some(Integer(object.device as isize)) },
        Self { name: c"platform", value: |_| None },
        Self { name: c"device", value: |object| Some(Handle(object.gpu.as_ref()?.native.device as usize)) },
        Self {
            name: c"device_context",
            value: |object| Some(object.gpu.as_ref()?.native.context).filter(|&context| context != 0).map(Pointer),
        },
        Self { name: c"targetsync", value: |object| object.gpu.as_ref()?.queue.as_ref()?.native().map(Pointer) },
    ];

    pub(crate) fn with_id(id: c_int) -> Option<&'static Self> {
        Self::ALL.get(usize::try_from(-1 - id).ok()?)
    }
}

impl Interop {
    /// `None`, which is `omp_interop_none`, for the host.
    pub(crate) fn new(site: Site, device: DeviceClause, interop_type: InteropType) -> Option<Box<Self>> {
        let device = construct::choose_device(site, "interop", device)?;
        let foreign = || -> Result<_> {
            let lease = loading::ready(device, site)?.lease;
            let queue = (interop_type == InteropType::TargetSync).then(|| lease.create_queue()).transpose()?;
            Ok(lease.native().map(|native| ForeignRuntime { kind: device.info().kind, native, queue }))
        };
        let gpu = if device.gpu().is_some() { foreign() } else { Ok(None) };
        let gpu = gpu.unwrap_or_else(|error| stop::with_error(site, "interop", error));
        Some(Box::new(Self { device: device.number(), site, gpu, completions: Mutex::default() }))
    }

    pub(crate) fn property(object: Option<&Self>, id: c_int) -> Result<Value, Status> {
        let object = object.ok_or(Status::Empty)?;
        (Property::with_id(id).ok_or(Status::OutOfRange)?.value)(object).ok_or(Status::NoValue)
    }

    pub(crate) fn on_completion(&self, callback: CompletionCallback, data: usize) {
        lock(&self.completions).push((callback, data));
    }

    /// Waits for the program's work on the stream, and runs the callbacks that were added since the last time.
    pub(crate) fn complete(&self) {
        if let Some(ForeignRuntime { queue: Some(queue), .. }) = &self.gpu {
            queue.synchronize(Listener::NONE).unwrap_or_else(|error| stop::with_error(self.site, "interop", error));
        }
        let due = std::mem::take(&mut *lock(&self.completions));
        for (callback, data) in due {
            callback(self, data);
        }
    }
}

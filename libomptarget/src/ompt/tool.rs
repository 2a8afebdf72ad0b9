//! The tools, their callbacks, and their state for each device.

use super::dialect::Dialect;
use super::tracer::Tracer;
use crate::device::Device;
use crate::omp_tools::{
    DEVICE_FINALIZE, DEVICE_INITIALIZE, DEVICE_LOAD, DEVICE_UNLOAD, Event, LAST_EVENT, Lookup, StartResult,
};
use crate::runtime::Runtime;
use frontend::loader;
use frontend::sync::{Mutex, lock};
use liboffload::{DevicePtr, HostRange, ImageId};
use std::ffi::{CStr, CString, c_int, c_uint};
use std::os::unix::ffi::OsStringExt;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

pub(super) const MAX_TOOLS: usize = 8;

pub(super) static TOOLS: [Tool; MAX_TOOLS] = [const { Tool::new() }; MAX_TOOLS];
/// One bit for each tool between its initializer and its finalizer.
static ACTIVE: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn has_tools() -> bool {
    ACTIVE.load(Ordering::Acquire) != 0
}

pub(super) fn active_tools() -> impl Iterator<Item = &'static Tool> {
    let active = ACTIVE.load(Ordering::Acquire);
    TOOLS.iter().enumerate().filter(move |(index, _)| active & 1 << index != 0).map(|(_, tool)| tool)
}

/// Raises `device_finalize` for every device. The devices go on working, but raise no more events.
pub(crate) fn close_devices() {
    active_tools().for_each(Tool::close_devices);
}

/// Raises `device_load` for code that a device runs where it is, and that the core therefore never loads.
pub(crate) fn announce_load(device: &'static Device, image: ImageId, code: HostRange) {
    open_devices(device).for_each(|own| own.notify_load(image, code, DevicePtr(code.start())));
}

pub(crate) fn announce_unload(device: &'static Device, image: ImageId) {
    open_devices(device).for_each(|own| own.notify_unload(image));
}

fn open_devices(device: &'static Device) -> impl Iterator<Item = &'static ToolDevice> {
    active_tools().map(|tool| tool.device(device)).filter(|own| own.is_open())
}

pub(super) struct Tool {
    /// By event number.
    callbacks: [AtomicUsize; LAST_EVENT as usize + 1],
    /// What its `ompt_start_tool` gave; null once it is finalised, or if the host runtime started it.
    pub(super) start: AtomicPtr<StartResult>,
    /// It does not change once the tool is active.
    dialect: Mutex<Dialect>,
    /// Whether it has called `ompx_merge_endpoints`.
    merges_endpoints: AtomicBool,
    devices: OnceLock<Vec<ToolDevice>>,
}

impl Tool {
    const fn new() -> Self {
        Self {
            callbacks: [const { AtomicUsize::new(0) }; _],
            start: AtomicPtr::new(ptr::null_mut()),
            dialect: Mutex::new(Dialect::Complete),
            merges_endpoints: AtomicBool::new(false),
            devices: OnceLock::new(),
        }
    }

    pub(super) fn index(&self) -> usize {
        (ptr::from_ref(self).addr() - TOOLS.as_ptr().addr()) / size_of::<Self>()
    }

    pub(super) fn activate(&self) {
        ACTIVE.fetch_or(1 << self.index(), Ordering::AcqRel);
    }

    pub(super) fn dialect(&self) -> Dialect {
        *lock(&self.dialect)
    }

    /// Gives false if it is too late.
    pub(super) fn set_dialect(&self, dialect: Dialect) -> bool {
        let is_in_time = ACTIVE.load(Ordering::Acquire) & 1 << self.index() == 0;
        if is_in_time {
            *lock(&self.dialect) = dialect;
        }
        is_in_time
    }

    pub(super) fn merge_endpoints(&self, is_wanted: bool) {
        self.merges_endpoints.store(is_wanted, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn merges_endpoints(&self) -> bool {
        self.merges_endpoints.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn callback<F: Copy>(&self, event: Event<F>) -> Option<F> {
        frontend::sync::assert_unlocked("an OMPT callback");
        // SAFETY: a tool registers each callback with the type that its event has.
        unsafe { loader::function_at(self.registered(event.0)) }
    }

    /// 0 if there is none.
    #[inline]
    pub(super) fn registered(&self, event: c_uint) -> usize {
        self.callbacks.get(event as usize).map_or(0, |slot| slot.load(Ordering::Acquire))
    }

    /// # Safety
    /// `callback` must be 0 or a function of the event's type.
    pub(super) unsafe fn register(&self, event: c_uint, callback: usize) {
        if let Some(slot) = self.callbacks.get(event as usize) {
            slot.store(callback, Ordering::Release);
        }
    }

    #[inline]
    pub(super) fn device(&'static self, device: &Device) -> &'static ToolDevice {
        let make = || Runtime::get().devices().iter().map(|device| ToolDevice::new(self, device)).collect();
        &self.devices.get_or_init(make)[device.number() as usize]
    }

    /// The device that an `ompt_device_t` names: all of them if it is null, and none if it is not this tool's.
    pub(super) fn devices_named(&self, handle: usize) -> &[ToolDevice] {
        let all = self.devices.get().map_or(&[][..], Vec::as_slice);
        if handle == 0 {
            return all;
        }
        all.iter().find(|&device| ptr::from_ref(device).addr() == handle).map_or(&[], std::slice::from_ref)
    }

    pub(super) fn close_devices(&self) {
        self.devices.get().into_iter().flatten().for_each(ToolDevice::close);
    }

    /// Ends its devices and then the tool, once.
    pub(super) fn finalize(&self) {
        let bit = 1 << self.index();
        if ACTIVE.fetch_and(!bit, Ordering::AcqRel) & bit == 0 {
            return;
        }
        self.close_devices();
        let start = self.start.swap(ptr::null_mut(), Ordering::AcqRel);
        // SAFETY: a tool's result stays valid until its finalizer has run.
        if let Some(finalize) = unsafe { start.as_ref() }.and_then(|start| start.finalize) {
            // SAFETY: as above.
            finalize(unsafe { &raw mut (*start).data });
        }
    }
}

/// One device as one tool sees it. Its address is the tool's `ompt_device_t`.
pub(super) struct ToolDevice {
    pub(super) tool: &'static Tool,
    pub(super) device: &'static Device,
    pub(super) dialect: Dialect,
    pub(super) tracer: Tracer,
    description: CString,
    /// Whether the tool has had `device_initialize`, and not yet `device_finalize`.
    is_open: AtomicBool,
    images: Mutex<Vec<ImageId>>,
}

impl ToolDevice {
    fn new(tool: &'static Tool, device: &'static Device) -> Self {
        let (dialect, info) = (tool.dialect(), device.info());
        let description = match info.gpu {
            _ if !dialect.follows_llvm() => format!("{} ({})", info.kind, info.name),
            Some(_) => info.architecture.clone(),
            None => "generic-64bit".to_owned(),
        };
        Self {
            tool,
            device,
            dialect,
            tracer: Tracer::new(device.number(), dialect),
            description: CString::new(description).unwrap_or_default(),
            is_open: false.into(),
            images: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn number(&self) -> c_int {
        self.device.number()
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Acquire)
    }

    /// Raises `device_initialize`, which hands the tool `lookup` and `documentation`.
    pub(super) fn open(&'static self, lookup: Lookup, documentation: &'static CStr) {
        self.is_open.store(true, Ordering::Release);
        if let Some(callback) = self.tool.callback(DEVICE_INITIALIZE) {
            let handle = ptr::from_ref(self).cast();
            callback(self.number(), self.description.as_ptr(), handle, lookup, documentation.as_ptr());
        }
    }

    #[cold]
    pub(super) fn notify_load(&self, image: ImageId, source: HostRange, address: DevicePtr) {
        let (callback, host) = (self.tool.callback(DEVICE_LOAD), source.start());
        if self.dialect.follows_llvm() {
            // The image is not noted, so it has no unload event either.
            return callback
                .map_or((), |callback| callback(self.number(), ptr::null(), 0, 0, source.len(), host, 0, 0));
        }
        lock(&self.images).push(image);
        let Some(callback) = callback else { return };
        let object = loader::object_at(host);
        let path = object.as_ref().and_then(|object| CString::new(object.path().into_os_string().into_vec()).ok());
        let offset = object.as_ref().and_then(|object| object.offset_in_file(host)).map_or(-1, |offset| offset as i64);
        let address_in_file = object.map_or(usize::MAX, |object| host - object.bias());
        // A GPU's driver does not say, for which OpenMP has `ompt_addr_none`.
        let address = if address.0 == 0 { usize::MAX } else { address.0 };
        let path = path.as_ref().map_or(ptr::null(), |path| path.as_ptr());
        callback(self.device.number(), path, offset, address_in_file, source.len(), host, address, image.0);
    }

    #[cold]
    pub(super) fn notify_unload(&self, image: ImageId) {
        let was_loaded = lock(&self.images).extract_if(.., |&mut loaded| loaded == image).next().is_some();
        if let Some(callback) = self.tool.callback(DEVICE_UNLOAD).filter(|_| was_loaded) {
            callback(self.device.number(), image.0);
        }
    }

    fn close(&self) {
        if !self.is_open.swap(false, Ordering::AcqRel) {
            return;
        }
        self.tracer.flush();
        let images = lock(&self.images).clone();
        for image in images.into_iter().rev() {
            self.notify_unload(image);
        }
        // The trace stops only afterwards, since tools stop it themselves here and check the result.
        if let Some(callback) = self.tool.callback(DEVICE_FINALIZE) {
            callback(self.number());
        }
        self.tracer.stop();
    }
}

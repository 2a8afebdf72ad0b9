//! What the events of one call have in common, and how one is raised.

use super::plugins::has_plugins;
use super::registry::{self, Order};
use super::types::{ApiInfo, Construct, Event, EventInfo, EventPair, ProfInfo, Reason, VERSION};
use crate::async_value::Async;
use crate::device_type::DeviceType;
use arc_swap::ArcSwapOption;
use frontend::plugin::host;
use gcc_abi::source::Site;
use liboffload::NativeDevice;
use std::ffi::{CStr, c_int};
use std::mem::offset_of;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

/// What tools are told about a device.
pub(crate) struct DeviceIdentity {
    pub(crate) kind: DeviceType,
    pub(crate) number: c_int,
    /// Those of a GPU's latest initialisation. Programs and tools keep addresses in them.
    pub(crate) native: ArcSwapOption<&'static NativeDevice>,
    pub(crate) plugins: host::Device,
}

impl DeviceIdentity {
    pub(crate) fn native(&self) -> Option<&'static NativeDevice> {
        self.native.load().as_deref().copied()
    }

    pub(crate) fn set_native(&self, native: NativeDevice) {
        if self.native() != Some(&native) {
            self.native.store(Some(Arc::new(Box::leak(Box::new(native)))));
        }
    }
}

/// What tools are told about one call.
pub(crate) struct Context {
    pub(crate) site: Site,
    pub(crate) device: &'static DeviceIdentity,
    pub(super) construct: Construct,
    /// The argument of the `async` clause.
    pub(crate) async_value: Async,
    /// Which of the device's queues that is.
    pub(crate) queue_index: Option<usize>,
    /// What plugins are told of a call that has a queue.
    pub(crate) queued_mode: host::Mode,
    /// The address of the host function, in a compute construct.
    pub(crate) kernel: Option<usize>,
    /// The innermost construct that plugins have been told of, or 0. It is atomic only because listeners are `Sync`.
    pub(super) construct_id: AtomicU64,
}

/// What differs between the events of one call.
#[derive(Clone, Copy)]
pub(super) struct Details {
    pub(super) reason: Reason,
    /// The last four fields of a data or launch event. Other events have none.
    pub(super) fields: Option<[usize; 4]>,
}

impl Context {
    #[inline]
    pub(crate) fn new(site: Site, device: &'static DeviceIdentity, construct: Construct) -> Self {
        Self {
            site,
            device,
            construct,
            async_value: Async::SYNC,
            queue_index: None,
            queued_mode: host::Mode::Async,
            kernel: None,
            construct_id: AtomicU64::new(0),
        }
    }

    /// Runs `work` between a start and an end event.
    #[inline]
    pub(crate) fn around<T>(&self, pair: EventPair, reason: Reason, work: impl FnOnce() -> T) -> T {
        let details = Details { reason, fields: None };
        let tool_info =
            if registry::is_wanted() { self.raise(pair.start(), Order::AsRegistered, details, 0) } else { 0 };
        let announced = if has_plugins() { self.announce(pair, reason) } else { None };
        let result = work();
        if let Some(announced) = announced {
            self.announce_end(announced);
        }
        if registry::is_wanted() {
            self.raise(pair.end(), Order::Reversed, details, tool_info);
        }
        result
    }

    /// Raises the last event of all.
    pub(crate) fn raise_runtime_shutdown(&self) {
        self.raise(Event::RUNTIME_SHUTDOWN, Order::AsRegistered, Details { reason: Reason::Implicit, fields: None }, 0);
        registry::close();
    }

    /// Returns what the tools left in `tool_info`, which the matching end event passes back to them.
    #[inline(never)]
    pub(super) fn raise(&self, event: Event, order: Order, details: Details, tool_info: usize) -> usize {
        if !registry::wants(event) {
            return tool_info;
        }
        let valid_bytes = if details.fields.is_some() { size_of::<EventInfo>() } else { offset_of!(EventInfo, fields) };
        let mut info = EventInfo {
            event,
            valid_bytes: valid_bytes as c_int,
            construct: self.construct,
            reason: details.reason,
            tool_info,
            fields: details.fields.unwrap_or_default(),
        };
        let (mut prof, mut api) = (self.prof_info(event), self.api_info());
        registry::dispatch(event, order, |callback| callback(&mut prof, &mut info, &mut api));
        info.tool_info
    }

    fn prof_info(&self, event: Event) -> ProfInfo {
        let position = self.site.position();
        ProfInfo {
            event,
            valid_bytes: size_of::<ProfInfo>() as c_int,
            version: VERSION,
            device_type: self.device.kind,
            device_number: self.device.number,
            thread: thread_number(),
            async_value: self.async_value.0 as isize,
            queue_index: self.queue_index.map_or(Async::SYNC.0 as isize, |index| index as isize),
            file: position.file.map_or(ptr::null(), CStr::as_ptr),
            function: position.function.map_or(ptr::null(), CStr::as_ptr),
            lines: [position.line.map_or(-1, |line| line as c_int), -1, -1, -1],
        }
    }

    fn api_info(&self) -> ApiInfo {
        let device_type = self.device.kind;
        // The queue's stream is left out, since exposing a stream changes how its queue works.
        let handles = match self.device.native() {
            Some(native) => [(&raw const native.device).expose_provenance(), native.context, 0],
            None => [0; 3],
        };
        let api = if device_type == DeviceType::NVIDIA { ApiInfo::CUDA } else { ApiInfo::NONE };
        ApiInfo { api, valid_bytes: size_of::<ApiInfo>() as c_int, device_type, vendor: -1, handles }
    }
}

/// Threads are numbered from 0, in the order of their first events.
fn thread_number() -> c_int {
    static NEXT: AtomicI32 = AtomicI32::new(0);
    thread_local!(static NUMBER: c_int = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|&number| number)
}

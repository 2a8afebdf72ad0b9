//! What the events of one call have in common, and the listener that turns the core's operations into events.

use super::completion;
use super::registry::{self, Order};
use super::types::{ApiInfo, Construct, Event, EventInfo, Pair, ProfInfo, Reason, VERSION};
use crate::device::Device;
use crate::queues::Async;
use crate::runtime::DeviceType;
use crate::source::{self, Site};
use frontend::plugin::{CallInfo, CallPlugins, Language};
use liboffload::{Error, EventMask, Listener, ListenerRef, Operation, Place, Sink, Timing, Token};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

pub(crate) struct Context {
    pub(crate) site: Site,
    device: &'static Device,
    construct: Construct,
    /// The argument of the `async` clause, and which of the device's queues that is.
    pub(crate) number: Async,
    pub(crate) position: Option<usize>,
    /// The address of the kernel, in a compute construct.
    pub(crate) kernel: Cell<usize>,
    /// The `tool_info` of each operation that has started and not ended.
    started: RefCell<SmallVec<[usize; 2]>>,
}

/// What differs between the events of one call.
#[derive(Clone, Copy)]
struct Details {
    reason: Reason,
    /// `None` for an event that is about neither data nor a launch.
    words: Option<[usize; 4]>,
}

impl Context {
    #[inline]
    pub(crate) fn new(site: Site, device: &'static Device, construct: Construct) -> Self {
        let (kernel, started) = Default::default();
        Self { site, device, construct, number: Async::SYNC, position: None, kernel, started }
    }

    pub(crate) fn device(&self) -> &'static Device {
        self.device
    }

    /// Runs `work` between two events.
    #[inline(always)]
    pub(crate) fn around<T>(&self, pair: Pair, reason: Reason, work: impl FnOnce() -> T) -> T {
        let details = Details { reason, words: None };
        let tool_info =
            if registry::is_wanted() { self.raise(pair.start(), Order::AsRegistered, details, 0) } else { 0 };
        let result = work();
        if registry::is_wanted() {
            self.raise(pair.end(), Order::Reversed, details, tool_info);
        }
        result
    }

    /// Lends `work` this call's listener. Queued work may outlast the call, so a completion has only its token to go by.
    #[inline(always)]
    pub(crate) fn listening<T>(&self, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        const OPERATIONS: EventMask = EventMask::MEMORY
            .union(EventMask::COPY)
            .union(EventMask::LAUNCH)
            .union(EventMask::MAPPING)
            .union(EventMask::ASSOCIATION);
        let wanted = if registry::is_wanted() { OPERATIONS | completion::wanted() } else { EventMask::empty() };
        let own = Listener::new(&Router, wanted, ptr::from_ref(self).expose_provenance() as u64);
        let (construct, device_number) = (self.construct.name(), self.device.number());
        let call = CallInfo { language: Language::OpenAcc, construct, site: &self.site, device_number };
        match CallPlugins::of(&call) {
            Some(plugins) => plugins.compose(own, work),
            None => work(own),
        }
    }

    pub(super) fn announce_runtime_shutdown(&self) {
        self.raise(Event::RUNTIME_SHUTDOWN, Order::AsRegistered, Details { reason: Reason::Implicit, words: None }, 0);
    }

    /// Gives what the tools left in `tool_info`, for the event that ends this one.
    #[inline(never)]
    fn raise(&self, event: Event, order: Order, Details { reason, words }: Details, tool_info: usize) -> usize {
        if !registry::wants(event) {
            return tool_info;
        }
        let (position, device_type) = (self.site.position(), self.device.kind());
        let text = |text: Option<&CStr>| text.map_or(ptr::null(), CStr::as_ptr);
        let mut prof = ProfInfo {
            event,
            valid_bytes: size_of::<ProfInfo>() as c_int,
            version: VERSION,
            device_type,
            device_number: self.device.number(),
            thread: thread_number(),
            queue_number: self.number.0 as isize,
            queue_position: self.position.map_or(Async::SYNC.0 as isize, |position| position as isize),
            file: text(position.file),
            function: text(position.function),
            lines: [position.line.map_or(-1, |line| line as c_int), -1, -1, -1],
        };
        let valid_bytes = if words.is_some() { size_of::<EventInfo>() } else { offset_of!(EventInfo, detail) } as c_int;
        let mut info = EventInfo {
            event,
            valid_bytes,
            construct: self.construct,
            reason,
            tool_info,
            detail: words.unwrap_or_default(),
        };
        // `acc_device_api_cuda` is 1. A queue's stream is left out, since handing it over changes how the queue works.
        let (api, native) = ((device_type == DeviceType::NVIDIA).into(), self.device.native());
        let handles =
            native.map_or([0; 3], |native| [(&raw const native.device).expose_provenance(), native.context, 0]);
        let mut api = ApiInfo { api, valid_bytes: size_of::<ApiInfo>() as c_int, device_type, vendor: -1, handles };
        registry::dispatch(event, order, |callback| callback(&mut prof, &mut info, &mut api));
        info.tool_info
    }

    /// The events before and after an operation.
    fn events(&self, operation: &Operation<'_>) -> Option<([Option<Event>; 2], Details)> {
        let around = |pair: Pair| [Some(pair.start()), Some(pair.end())];
        // gcc passes no variable's name.
        let data = |bytes, host, device| [0, bytes, host, device];
        let (events, words) = match *operation {
            Operation::Allocate { bytes, host, address, .. } => {
                ([None, Some(Event::ALLOCATE)], data(bytes, host.unwrap_or(0), address?.0))
            }
            Operation::Release { bytes, host, address, .. } => {
                ([Some(Event::FREE), None], data(bytes, host.unwrap_or(0), address.0))
            }
            Operation::Map { range, address, .. } | Operation::Associate { range, address, .. } => {
                ([Some(Event::CREATE), None], data(range.len(), range.start(), address.0))
            }
            // A declared variable's range came without an event, so it goes without one.
            Operation::Disassociate { range, address, .. } if address.0 == range.start() => return None,
            Operation::Unmap { range, address, .. } | Operation::Disassociate { range, address, .. } => {
                ([Some(Event::DELETE), None], data(range.len(), range.start(), address.0))
            }
            Operation::Copy { to: Place::Host(host), from, bytes, .. } => {
                (around(Pair::Download), data(bytes, host, from.address()))
            }
            Operation::Copy { to, from, bytes, .. } => {
                (around(Pair::Upload), data(bytes, if let Place::Host(host) = from { host } else { 0 }, to.address()))
            }
            Operation::Launch { geometry, kernel, .. } => {
                let name = match self.kernel.get() {
                    // A replay has only the name that was recorded.
                    0 => (!kernel.is_empty()).then(|| frontend::intern(kernel)),
                    address => source::position(address).symbol,
                };
                let name = name.map_or(0, |name| name.as_ptr().expose_provenance());
                let [gangs, workers, lanes] =
                    [geometry.groups[0], geometry.threads[1], geometry.threads[0]].map(|size| size.max(1) as usize);
                (around(Pair::Launch), [name, gangs, workers, lanes])
            }
            _ => return None,
        };
        Some((events, Details { reason: Reason::Explicit, words: Some(words) }))
    }
}

/// Threads are numbered from 0, in the order of their first events.
fn thread_number() -> c_int {
    static NEXT: AtomicI32 = AtomicI32::new(0);
    thread_local!(static NUMBER: c_int = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|&number| number)
}

struct Router;

impl Router {
    fn context<'a>(address: u64) -> &'a Context {
        // SAFETY: it is the address of a context on this thread's stack, which is inside `listening`.
        unsafe { &*ptr::with_exposed_provenance(address as usize) }
    }
}

impl Sink for Router {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        let context = Self::context(context);
        match context.events(operation) {
            Some(([Some(event), None], details)) => _ = context.raise(event, Order::AsRegistered, details, 0),
            Some(([Some(event), Some(_)], details)) => {
                *token = completion::token(event, context.device.number());
                let tool_info = completion::about(*token, || context.raise(event, Order::AsRegistered, details, 0));
                context.started.borrow_mut().push(tool_info);
            }
            _ => {}
        }
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, _: Option<&Error>) {
        let context = Self::context(context);
        match context.events(operation) {
            Some(([None, Some(event)], details)) => _ = context.raise(event, Order::AsRegistered, details, 0),
            Some(([Some(_), Some(event)], details)) => {
                let tool_info = context.started.borrow_mut().pop().unwrap_or(0);
                completion::about(*token, || context.raise(event, Order::Reversed, details, tool_info));
            }
            _ => {}
        }
    }

    fn completed(&self, _: u64, token: Token, timing: Timing) {
        completion::report(token, timing);
    }
}

//! The listener that turns the core's operations into acc_prof events.

use super::completion::Kind;
use super::context::{Context, Details};
use super::launch_geometry;
use super::registry::{self, Order};
use super::types::{Event, EventPair, Reason};
use frontend::plugin::{self, CallInfo, CallPlugins, Language};
use gcc_abi::{names, source};
use liboffload::{
    Completion, Error, EventMask, Geometry, Listen, ListenerRef, Operation, OperationId, OperationInfo, Place, Token,
};

/// The operations that acc_prof has events for.
const OPERATIONS: EventMask = EventMask::MEMORY
    .union(EventMask::COPY)
    .union(EventMask::LAUNCH)
    .union(EventMask::MAPPING)
    .union(EventMask::ASSOCIATION);

/// Whether a tool or plugin hears the next call. It is exact once a device has started.
#[inline]
pub(crate) fn is_heard() -> bool {
    registry::is_wanted() || plugin::is_heard(Language::OpenAcc)
}

impl Context {
    /// Runs `work` with this call's listener: the acc_prof tools, and the process's plugins.
    #[inline]
    pub(crate) fn with_listener<T>(&self, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        let has_tools = registry::is_wanted();
        let tools = ToolListener { context: self, reports_completions: has_tools && Kind::Work.has_callbacks() };
        let wanted = if has_tools { OPERATIONS } else { EventMask::empty() };
        let tools = ListenerRef::borrowing(&tools, wanted);
        let call = self.call_info();
        if plugin::are_idle(Language::OpenAcc) { work(tools) } else { self.with_plugins(&call, tools, work) }
    }

    /// What the runtime's own plugins are told of this call.
    #[inline]
    pub(crate) fn call_info(&self) -> CallInfo<'_> {
        let (construct, device_number) = (self.construct.name(), self.device.number);
        CallInfo { language: Language::OpenAcc, construct, site: &self.site, device_number }
    }

    #[inline(never)]
    fn with_plugins<T>(
        &self,
        call: &CallInfo<'_>,
        tools: ListenerRef<'_>,
        work: impl FnOnce(ListenerRef<'_>) -> T,
    ) -> T {
        let work = |listener: ListenerRef<'_>| match CallPlugins::of(call) {
            Some(plugins) => plugins.compose(listener, work),
            None => work(listener),
        };
        match self.plugin_call() {
            Some(plugins) => plugins.compose(tools, work),
            None => work(tools),
        }
    }
}

/// An operation's token holds the `tool_info` of its start event.
struct ToolListener<'a> {
    context: &'a Context,
    /// Fixed for the call, so that a start event and its end event agree on the operation's id.
    reports_completions: bool,
}

/// The events of one operation.
enum Events {
    Before(Event),
    After(Event),
    Around(EventPair),
}

impl Listen for ToolListener<'_> {
    fn times_releases(&self) -> bool {
        true
    }

    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
        match self.events(&info.operation)? {
            (Events::Before(Event::FREE), details) => {
                let id = (self.context.queue_index.is_some() && Kind::Release.has_callbacks()).then_some(info.id);
                Kind::Release.with_current_id(id, || self.context.raise(Event::FREE, Order::AsRegistered, details, 0));
                id.map(|id| Kind::Release.completion(Event::FREE, self.context.device.number, id))
            }
            (Events::Before(event), details) => {
                self.context.raise(event, Order::AsRegistered, details, 0);
                None
            }
            (Events::Around(pair), details) => {
                let id = self.completion_id(info);
                let raise = || self.context.raise(pair.start(), Order::AsRegistered, details, 0);
                let raise = || match info.operation {
                    Operation::Launch { device, geometry, .. } => {
                        launch_geometry::with(geometry.as_launched_on(device.kind()), raise)
                    }
                    _ => raise(),
                };
                *token = Token(Kind::Work.with_current_id(id, raise) as u64);
                id.map(|id| Kind::Work.completion(pair.start(), self.context.device.number, id))
            }
            (Events::After(_), _) => None,
        }
    }

    fn end(&self, info: &OperationInfo<'_>, Token(tool_info): Token, _: Option<&Error>) {
        match self.events(&info.operation) {
            Some((Events::After(event), details)) => {
                self.context.raise(event, Order::AsRegistered, details, 0);
            }
            Some((Events::Around(pair), details)) => {
                let raise = || self.context.raise(pair.end(), Order::Reversed, details, tool_info as usize);
                Kind::Work.with_current_id(self.completion_id(info), raise);
            }
            Some((Events::Before(_), _)) | None => {}
        }
    }
}

impl ToolListener<'_> {
    fn completion_id(&self, info: &OperationInfo<'_>) -> Option<OperationId> {
        self.reports_completions.then_some(info.id)
    }

    fn events(&self, operation: &Operation<'_>) -> Option<(Events, Details)> {
        let name = frontend::labels::of(operation).or_else(|| operation.label().and_then(names::c_name));
        let data =
            |bytes, host, device| [name.map_or(0, |name| name.as_ptr().expose_provenance()), bytes, host, device];
        let (events, fields) = match *operation {
            Operation::Allocate { bytes, host, address, .. } => {
                (Events::After(Event::ALLOCATE), data(bytes, host.unwrap_or(0), address?.0))
            }
            Operation::Release { bytes, host, address, .. } => {
                (Events::Before(Event::FREE), data(bytes, host.unwrap_or(0), address.0))
            }
            Operation::Map { range, address, .. } | Operation::Associate { range, address, .. } => {
                (Events::Before(Event::CREATE), data(range.len(), range.start(), address.0))
            }
            // A declared variable on a CPU device. It had no `create` event, so it gets no `delete`.
            Operation::Disassociate { device, range, address, .. }
                if address.0 == range.start() || gcc_abi::declared::is_separate_on(device, range.start()) =>
            {
                return None;
            }
            Operation::Unmap { range, address, .. } | Operation::Disassociate { range, address, .. } => {
                (Events::Before(Event::DELETE), data(range.len(), range.start(), address.0))
            }
            Operation::Copy { to: Place::Host(host), from, bytes, .. } => {
                (Events::Around(EventPair::Download), data(bytes, host, from.address()))
            }
            Operation::Copy { to, from, bytes, .. } => {
                let host = if let Place::Host(host) = from { host } else { 0 };
                (Events::Around(EventPair::Upload), data(bytes, host, to.address()))
            }
            Operation::Launch { kernel, geometry, .. } => {
                (Events::Around(EventPair::Launch), self.launch(kernel, geometry))
            }
            _ => return None,
        };
        Some((events, Details { reason: Reason::Explicit, fields: Some(fields) }))
    }

    /// A launch event's kernel name, gangs, workers and vector length.
    fn launch(&self, recorded_name: &str, geometry: Geometry) -> [usize; 4] {
        let name = match self.context.kernel {
            Some(address) => source::position(address).symbol,
            // A graph's replay has only the name that was recorded.
            None => (!recorded_name.is_empty()).then(|| frontend::intern(recorded_name)),
        };
        let [gangs, workers, lanes] =
            [geometry.groups[0], geometry.threads[1], geometry.threads[0]].map(|size| size.max(1) as usize);
        [name.map_or(0, |name| name.as_ptr().expose_provenance()), gangs, workers, lanes]
    }
}

//! The listener of one construct or routine, which passes the core's events on to every tool.

use super::buffer::QueuedRecord;
use super::callbacks::ToolCall;
use super::dialect::Dialect;
use super::host_events;
use super::operation::{TargetOperation, Translator};
use super::record::{Data, MapItems, Record};
use super::source_info::CallPlace;
use super::target_tasks;
use super::tool::{self, Tool, ToolDevice};
use crate::clause::MapType;
use crate::host::TaskData;
use crate::invocation::{Construct, Invocation, Mode};
use crate::omp_tools::{DATA_OP_EMI, Endpoint, NOWAIT_REGION};
use liboffload::mapping::Batch;
use liboffload::{
    Completion, Error, EventMask, Listen, ListenerRef, Operation, OperationId, OperationInfo, Timing, Token,
};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// The core's operations that OMPT has events for.
const EVENTS: EventMask = EventMask::MEMORY
    .union(EventMask::COPY)
    .union(EventMask::FILL)
    .union(EventMask::LAUNCH)
    .union(EventMask::ASSOCIATION)
    .union(EventMask::IMAGE);

/// The tools that listen to one call.
pub(crate) struct CallTools<'a> {
    pub(super) invocation: &'a Invocation,
    pub(super) translator: Translator,
    pub(super) tasks: TaskData<'a>,
    /// That of a deferred call's task, if a tool has asked for it.
    pub(super) task_id: Option<OperationId>,
    pub(super) place: CallPlace,
    tools: SmallVec<[ToolCall; 2]>,
    /// Whether any of them was tracing the device when the call's work began.
    is_traced: AtomicBool,
    /// Whether there is just one, with the complete dialect, and it was not.
    has_lone_tool: AtomicBool,
    /// Null except during the callbacks of an operation. It is here to spare each event a thread-local's look-up.
    operation: AtomicPtr<Operation<'static>>,
}

impl<'a> CallTools<'a> {
    /// Runs `work` between the `target` events that begin and end the construct. A routine has no such events.
    #[inline]
    pub(crate) fn run<T>(invocation: &'a Invocation, work: impl FnOnce(&CallTools<'_>) -> T) -> T {
        let translator = Translator::new(invocation);
        // SAFETY: it is dropped before this function returns, and the current task does not end before that.
        let tasks = unsafe { host_events::task_data(invocation.mode) };
        let task_id = if invocation.mode == Mode::Deferred { target_tasks::take_current(tasks.target) } else { None };
        let (is_traced, operation) = (AtomicBool::new(false), AtomicPtr::default());
        let (place, tools, has_lone_tool) = (CallPlace::default(), SmallVec::new(), AtomicBool::new(false));
        let mut call =
            Self { invocation, translator, tasks, task_id, place, tools, is_traced, has_lone_tool, operation };
        call.add_active_tools();
        Current::enter(&call, || {
            call.notify_target(Endpoint::Begin);
            // Only now, since a tool may start its trace in that callback.
            call.is_traced.store(call.tools().any(|tool| tool.device.tracer.is_started()), Ordering::Relaxed);
            let is_alone = matches!(&call.tools[..], [tool] if tool.device.dialect == Dialect::Complete);
            call.has_lone_tool.store(is_alone && !call.is_traced(), Ordering::Relaxed);
            let result = work(&call);
            call.notify_target(Endpoint::End);
            result
        })
    }

    fn add_active_tools(&mut self) {
        let Invocation { on, construct, .. } = *self.invocation;
        let region_id = construct.map_or(0, |_| OperationId::next().get());
        for tool in tool::active_tools() {
            let device = tool.device(on.device);
            if device.is_open() {
                self.tools.push(ToolCall::new(device, region_id));
            }
        }
    }

    /// Leaves out any that has been finalised since the call began.
    #[inline]
    pub(super) fn tools(&self) -> impl Iterator<Item = &ToolCall> {
        self.tools.iter().filter(|tool| tool.device.is_open())
    }

    #[inline]
    fn is_traced(&self) -> bool {
        self.is_traced.load(Ordering::Relaxed)
    }

    pub(crate) fn listener(&self) -> ListenerRef<'_> {
        if self.tools.is_empty() { ListenerRef::NONE } else { ListenerRef::borrowing(self, EVENTS) }
    }

    fn notify_target(&self, endpoint: Endpoint) {
        let kind = match self.invocation.construct {
            None => return,
            Some(Construct::Target) => 1,
            Some(Construct::EnterData) => 2,
            Some(Construct::ExitData) => 3,
            Some(Construct::Update) => 4,
        };
        let kind = kind + if self.invocation.mode == Mode::Deferred { NOWAIT_REGION } else { 0 };
        for tool in self.tools() {
            tool.notify_target(self.tasks, kind, endpoint, self.invocation.site.return_address);
        }
    }

    /// Raises `target_map`. `map_types` has the map type of each of the batch's items that maps something.
    pub(crate) fn notify_map(&self, batch: &Batch, map_types: &[Option<MapType>]) {
        let mut interested = self.tools().filter(|tool| tool.wants_maps()).peekable();
        let (Some(_), Some(construct)) = (interested.peek(), self.invocation.construct) else { return };
        let items = MapItems::new(construct, batch, map_types);
        if !items.is_empty() {
            for tool in interested {
                tool.notify_map(items.clone(), self.invocation.site.return_address);
            }
        }
    }

    /// The device number, region id and operation id as `tool` knows them. `None` in a routine.
    pub(super) fn target_info(&self, tool: &Tool) -> Option<[u64; 3]> {
        self.invocation.construct?;
        let own = self.tools.iter().find(|own| ptr::eq(own.device.tool, tool))?;
        Some([own.device.number() as u64, own.target_id(), own.operation.get()])
    }

    /// The records that the tools want for `operation`, with the ids that they have given it.
    fn records(&self, operation: &Operation<'_>) -> PendingRecords {
        let mut pending = PendingRecords::default();
        for tool in self.tools() {
            if let Some(operation) = tool.translate(&self.translator, operation) {
                let (tracer, id) = (&tool.device.tracer, tool.operation.get());
                let records = operation.records(tracer, self.invocation, tool.target_id(), id);
                pending.0.extend(records.map(|record| (tool.device, record)));
            }
        }
        pending
    }

    /// Runs `notify` for each tool, with `info` as the current operation.
    ///
    /// The first turn is peeled off the loop. There is usually no other, and a loop around a callback spills its arguments.
    #[inline]
    fn for_each_tool(&self, info: &OperationInfo<'_>, notify: impl Fn(&Self, &ToolCall, &OperationInfo<'_>) + Copy) {
        self.operation.store(ptr::from_ref(&info.operation).cast_mut().cast(), Ordering::Relaxed);
        if let Some(first) = self.tools.first().filter(|tool| tool.device.is_open()) {
            notify(self, first, info);
        }
        if self.tools.len() > 1 {
            self.for_later_tools(info, notify);
        }
        self.operation.store(ptr::null_mut(), Ordering::Relaxed);
    }

    #[cold]
    #[inline(never)]
    fn for_later_tools(&self, info: &OperationInfo<'_>, notify: impl Fn(&Self, &ToolCall, &OperationInfo<'_>)) {
        for tool in self.tools[1..].iter().filter(|tool| tool.device.is_open()) {
            notify(self, tool, info);
        }
    }

    /// For the usual case, which translates an operation once for both its events: one tool, which has the complete dialect,
    /// the `_emi` callback and no trace, and a data operation.
    #[inline(always)]
    fn for_lone_tool(&self, operation: &Operation<'_>) -> Option<(&ToolCall, Data)> {
        let is_lone = |tool: &&ToolCall| {
            self.has_lone_tool.load(Ordering::Relaxed) && tool.device.tool.registered(DATA_OP_EMI.0) != 0
        };
        let tool = self.tools.first().filter(is_lone)?;
        let TargetOperation::Data(_, data) = self.translator.translate(operation)? else { return None };
        Some((tool, data))
    }

    #[inline(always)]
    fn notify_data(&self, tool: &ToolCall, info: &OperationInfo<'_>, data: &Data, endpoint: Endpoint) {
        if tool.device.is_open() {
            self.operation.store(ptr::from_ref(&info.operation).cast_mut().cast(), Ordering::Relaxed);
            tool.notify_data(tool.complete_task_data(self.tasks.target), data, &tool.operation, endpoint);
            self.operation.store(ptr::null_mut(), Ordering::Relaxed);
        }
    }

    /// The device times its own work, and the releases that wait for it. Anything else is timed on the host, from a start that is kept in `token`.
    #[inline(never)]
    fn begin_records(&self, operation: &Operation<'_>, token: &mut Token) -> Option<Completion> {
        if !is_timed_by_device(operation) {
            *token = Token(Timing::now());
            return None;
        }
        let records = self.records(operation);
        (!records.0.is_empty()).then(|| Completion::new(move |timing| records.finish(timing)))
    }

    #[inline(never)]
    fn end_records(&self, operation: &Operation<'_>, Token(start): Token) {
        if !is_timed_by_device(operation) {
            let timing = Timing { start, end: Timing::now() };
            self.records(operation).finish(timing);
        }
    }
}

fn is_timed_by_device(operation: &Operation<'_>) -> bool {
    operation.is_device_work() || matches!(operation, Operation::Release { .. })
}

impl Listen for CallTools<'_> {
    fn times_releases(&self) -> bool {
        true
    }

    #[inline(never)]
    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
        self.for_each_tool(
            info,
            #[inline(always)]
            |call, tool, info| {
                tool.operation.begin(info.id, tool.device.dialect);
                tool.notify(&call.translator, call.tasks.target, &info.operation, Endpoint::Begin);
            },
        );
        if self.is_traced() { self.begin_records(&info.operation, token) } else { None }
    }

    #[inline(never)]
    fn end(&self, info: &OperationInfo<'_>, token: Token, error: Option<&Error>) {
        if self.is_traced() && error.is_none() {
            self.end_records(&info.operation, token);
        }
        self.for_each_tool(
            info,
            #[inline(always)]
            |call, tool, info| {
                tool.notify(&call.translator, call.tasks.target, &info.operation, Endpoint::End);
                tool.operation.end();
            },
        );
    }

    fn around(&self, info: &OperationInfo<'_>, work: &mut dyn FnMut(Option<Completion>)) {
        let Operation::Copy { .. } = info.operation else { return self.begin_and_end(info, info, work) };
        let Some((tool, data)) = self.for_lone_tool(&info.operation) else {
            return self.begin_and_end(info, info, work);
        };
        tool.operation.begin(info.id, Dialect::Complete);
        self.notify_data(tool, info, &data, Endpoint::Begin);
        work(None);
        self.notify_data(tool, info, &data, Endpoint::End);
        tool.operation.end();
    }

    fn instant(&self, begun: &OperationInfo<'_>, ended: &OperationInfo<'_>, time: &dyn Fn(Completion)) {
        let is_memory = matches!(ended.operation, Operation::Allocate { .. } | Operation::Release { .. });
        let Some((tool, data)) = (if is_memory { self.for_lone_tool(&ended.operation) } else { None }) else {
            return self.begin_and_end(begun, ended, &mut |completion| completion.map_or((), time));
        };
        tool.operation.begin(begun.id, Dialect::Complete);
        if tool.device.tool.merges_endpoints() {
            self.notify_data(tool, ended, &data, Endpoint::BeginEnd);
        } else {
            let to = if matches!(begun.operation, Operation::Allocate { .. }) { 0 } else { data.to };
            self.notify_data(tool, begun, &Data { to, ..data }, Endpoint::Begin);
            self.notify_data(tool, ended, &data, Endpoint::End);
        }
        tool.operation.end();
    }
}

/// Trace records that lack only their times.
#[derive(Default)]
struct PendingRecords(SmallVec<[(&'static ToolDevice, Record); 1]>);

impl PendingRecords {
    fn finish(self, Timing { start, end }: Timing) {
        for (device, record) in self.0 {
            // APEX divides by the duration, and the clock may be coarse.
            let end = if device.dialect.follows_llvm() { end.max(start + 1) } else { end };
            device.tracer.push(QueuedRecord { record: record.with_times(Timing { start, end }), arrays: None });
        }
    }
}

/// What a thread is doing, for the entry points with which a tool asks that. They take no handle.
#[derive(Clone, Copy)]
pub(super) struct Current<'a> {
    pub(super) call: &'a CallTools<'a>,
    /// Set during the callbacks of an operation.
    pub(super) operation: Option<&'a Operation<'a>>,
}

thread_local!(static CURRENT: Cell<*const ()> = const { Cell::new(ptr::null()) });

impl Current<'_> {
    /// Makes `call` the current one while `work` runs.
    #[inline]
    fn enter<T>(call: &CallTools<'_>, work: impl FnOnce() -> T) -> T {
        struct Restore(*const ());

        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }

        let _outer = Restore(CURRENT.replace(ptr::from_ref(call).cast()));
        work()
    }

    /// Calls `read` with the innermost one. `None` if the thread is in no construct or routine.
    #[inline]
    pub(super) fn with<T>(read: impl FnOnce(&Current<'_>) -> T) -> Option<T> {
        // SAFETY: the pointer is null unless `enter` is running on this thread, and borrows what it points at.
        let call = unsafe { CURRENT.get().cast::<CallTools<'_>>().as_ref() }?;
        // SAFETY: a call's listener runs on its own thread, so this is null or `for_each_tool` is below on the stack.
        let operation = unsafe { call.operation.load(Ordering::Relaxed).as_ref() };
        Some(read(&Current { call, operation }))
    }
}

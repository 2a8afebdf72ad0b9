//! One tool's data words for one call, and its callbacks for each event.
//!
//! A tool that has registered both forms of a callback gets the `_emi` one.

use super::buffer::QueuedRecord;
use super::dialect::Dialect;
use super::host_events::{self, PrivateWord};
use super::operation::{TargetOperation, Translator};
use super::operation_ids::OperationIds;
use super::record::{self, Arrays, Body, MapItems, Record};
use super::restate::FillSource;
use super::tool::ToolDevice;
use crate::host::TaskData;
use crate::omp_tools::{
    DATA_OP, DATA_OP_EMI, DataOperation, Endpoint, MAP, MAP_EMI, NOWAIT_REGION, SUBMIT, SUBMIT_EMI, TARGET, TARGET_EMI,
    Word,
};
use liboffload::{Operation, Timing};
use std::ffi::c_int;
use std::ptr;

/// One tool's part in one call.
pub(super) struct ToolCall {
    pub(super) device: &'static ToolDevice,
    /// The runtime's id for the region; 0 for a routine.
    region_id: u64,
    /// Whether the host runtime's task data belongs to this tool.
    owns_host_data: bool,
    /// The `target_task_data` if the host runtime has none for this tool.
    own_target_task_data: Word,
    target_data: Word,
    pub(super) operation: OperationIds,
    fill_source: FillSource,
}

impl ToolCall {
    #[inline]
    pub(super) fn new(device: &'static ToolDevice, region_id: u64) -> Self {
        Self {
            device,
            region_id,
            owns_host_data: host_events::belong_to(device.tool),
            own_target_task_data: Word::new(),
            target_data: Word::new(),
            operation: OperationIds::new(),
            fill_source: FillSource::default(),
        }
    }

    /// What the tool has put in its `target_data`, or else the runtime's id.
    #[inline]
    pub(super) fn target_id(&self) -> u64 {
        if self.target_data.get() == 0 { self.region_id } else { self.target_data.get() }
    }

    /// `hosts` is the host runtime's, if the call has a target task.
    #[inline]
    fn target_task_data(&self, hosts: Option<&Word>) -> *const Word {
        if self.device.dialect.follows_llvm() {
            return if self.region_id == 0 { ptr::null() } else { &self.own_target_task_data };
        }
        self.complete_task_data(hosts)
    }

    /// The same, for a dialect that does not follow LLVM.
    #[inline]
    pub(super) fn complete_task_data(&self, hosts: Option<&Word>) -> *const Word {
        hosts.filter(|_| self.owns_host_data).unwrap_or(&self.own_target_task_data)
    }

    pub(super) fn notify_target(&self, mut tasks: TaskData<'_>, mut kind: c_int, endpoint: Endpoint, code: usize) {
        if self.device.dialect.follows_llvm() {
            // LLVM knows nothing of `nowait`, and names the task that it is called in.
            (kind, tasks.generating) = (kind & !NOWAIT_REGION, tasks.target.or(tasks.generating));
        }
        let notify = |task_data: &Word| {
            self.notify_target_with(task_data, self.target_task_data(tasks.target), kind, endpoint, code)
        };
        match tasks.generating {
            Some(task_data) if self.owns_host_data => notify(task_data),
            _ => PrivateWord::Task.with(self.device.tool, notify),
        }
    }

    /// Both records lie between the two callbacks. So they have the id that the first gave, and a flush in the second
    /// delivers them.
    fn notify_target_with(
        &self,
        task_data: &Word,
        target_task_data: *const Word,
        kind: c_int,
        endpoint: Endpoint,
        code: usize,
    ) {
        let (ToolDevice { tool, tracer, .. }, device) = (self.device, self.device.number());
        let trace = || {
            let Some(record_kind) = tracer.record_kind(TARGET.0) else { return };
            let target_id = self.target_id();
            let target = record::Target { kind, endpoint, device, task_id: task_data.get(), target_id, code };
            let record = Record::new(record_kind, Timing::now(), target_id, Body { target });
            tracer.push(QueuedRecord { record, arrays: None });
        };
        if endpoint == Endpoint::End {
            trace();
        }
        if let Some(callback) = tool.callback(TARGET_EMI) {
            callback(kind, endpoint, device, task_data, target_task_data, &self.target_data, code);
        } else if let Some(callback) = tool.callback(TARGET) {
            callback(kind, endpoint, device, task_data, self.region_id, code);
        }
        if endpoint == Endpoint::Begin {
            trace();
        }
    }

    pub(super) fn wants_maps(&self) -> bool {
        let ToolDevice { tool, tracer, dialect, .. } = self.device;
        (tool.registered(MAP.0) != 0 || tool.registered(MAP_EMI.0) != 0 || tracer.record_kind(MAP.0).is_some())
            && !dialect.follows_llvm()
    }

    /// `items` is this tool's own copy, since a callback may write to the arrays.
    pub(super) fn notify_map(&self, mut items: MapItems, code: usize) {
        let ToolDevice { tool, tracer, .. } = self.device;
        let map = items.describe_in_place(self.target_id(), code);
        if let Some(kind) = tracer.record_kind(MAP.0) {
            let record = Record::new(kind, Timing::now(), map.target_id, Body { map });
            tracer.push(QueuedRecord { record, arrays: Some(Arrays::Map(items.clone())) });
        }
        if let Some(callback) = tool.callback(MAP_EMI) {
            callback(&self.target_data, map.len, map.hosts, map.devices, map.sizes, map.flags, code);
        } else if let Some(callback) = tool.callback(MAP) {
            callback(map.target_id, map.len, map.hosts, map.devices, map.sizes, map.flags, code);
        }
    }

    /// `operation` in the tool's dialect, if it is a data operation or a kernel there.
    pub(super) fn translate<'a>(
        &self,
        translator: &Translator,
        operation: &Operation<'a>,
    ) -> Option<TargetOperation<'a>> {
        translator.translate_into(self.device.dialect, operation, &self.fill_source)
    }

    /// `endpoint` is the begin or the end. The usual dialect has its own path, on which the operation stays in registers.
    #[inline(always)]
    pub(super) fn notify(
        &self,
        translator: &Translator,
        task: Option<&Word>,
        operation: &Operation<'_>,
        endpoint: Endpoint,
    ) {
        if self.device.dialect == Dialect::Complete {
            self.dispatch(Dialect::Complete, translator.translate(operation), task, operation, endpoint);
        } else {
            self.notify_restated(translator, task, operation, endpoint);
        }
    }

    #[inline(never)]
    fn notify_restated(
        &self,
        translator: &Translator,
        task: Option<&Word>,
        operation: &Operation<'_>,
        endpoint: Endpoint,
    ) {
        self.dispatch(self.device.dialect, self.translate(translator, operation), task, operation, endpoint);
    }

    #[inline(always)]
    fn dispatch(
        &self,
        dialect: Dialect,
        translated: Option<TargetOperation<'_>>,
        target_task: Option<&Word>,
        operation: &Operation<'_>,
        endpoint: Endpoint,
    ) {
        match (translated, operation, endpoint) {
            (Some(translated), ..) => {
                let is_instant = translated.is_association() && !dialect.follows_llvm();
                if !(is_instant && endpoint == Endpoint::End) {
                    let endpoint = if is_instant { Endpoint::BeginEnd } else { endpoint };
                    self.notify_operation(target_task, &translated, &self.operation, endpoint);
                }
            }
            (None, &Operation::UnloadImage { image, .. }, Endpoint::Begin) => self.device.notify_unload(image),
            (None, &Operation::LoadImage { image, source, address: Some(address), .. }, Endpoint::End) => {
                self.device.notify_load(image, source, address);
            }
            _ => {}
        }
    }

    /// Raises the `_emi` form only.
    #[inline(always)]
    pub(super) fn notify_data(&self, task: *const Word, data: &record::Data, id: &OperationIds, endpoint: Endpoint) {
        let record::Data { kind, from, from_device, to, to_device, bytes, code, .. } = *data;
        if let Some(callback) = self.device.tool.callback(DATA_OP_EMI) {
            let target = &self.target_data;
            callback(endpoint, task, target, &id.tools, kind, from, from_device, to, to_device, bytes, code);
        }
    }

    /// A plain callback comes at the beginning, except for an allocation, whose address is known only at the end. LLVM
    /// makes no such exception.
    #[inline]
    pub(super) fn notify_operation(
        &self,
        target_task: Option<&Word>,
        operation: &TargetOperation<'_>,
        id: &OperationIds,
        endpoint: Endpoint,
    ) {
        let (ToolDevice { tool, dialect, .. }, target) = (self.device, &self.target_data);
        match *operation {
            TargetOperation::Data(
                what,
                data @ record::Data { kind, from, from_device, to, to_device, bytes, code, .. },
            ) => {
                if tool.registered(DATA_OP_EMI.0) != 0 {
                    self.notify_data(self.target_task_data(target_task), &data, id, endpoint);
                } else if let Some(callback) = tool.callback(DATA_OP)
                    && (endpoint == Endpoint::End) == (what == DataOperation::Allocate && !dialect.follows_llvm())
                {
                    callback(self.target_id(), id.get(), kind, from, from_device, to, to_device, bytes, code);
                }
            }
            TargetOperation::Kernel { requested_teams, .. } => {
                if let Some(callback) = tool.callback(SUBMIT_EMI) {
                    callback(endpoint, target, &id.tools, requested_teams);
                } else if let Some(callback) = tool.callback(SUBMIT)
                    && endpoint == Endpoint::Begin
                {
                    callback(self.target_id(), id.get(), requested_teams);
                }
            }
        }
    }
}

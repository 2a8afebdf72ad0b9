//! One tool's data words for one call, and its callbacks for each event.
//!
//! A tool that has registered both forms of a callback gets the `_emi` one.

use super::buffer::QueuedRecord;
use super::host_events::{self, PrivateWord};
use super::operation::{TargetOperation, Translator};
use super::record::{self, Body, MapItems, Record};
use super::tool::ToolDevice;
use crate::host::TaskData;
use crate::omp_tools::{
    DATA_OP, DATA_OP_EMI, DataOperation, Endpoint, MAP, MAP_EMI, SUBMIT, SUBMIT_EMI, TARGET, TARGET_EMI, Word,
};
use liboffload::{Operation, Timing};
use std::ffi::c_int;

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
    /// 0 between operations.
    pub(super) operation_id: Word,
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
            operation_id: Word::new(),
        }
    }

    /// What the tool has put in its `target_data`, or else the runtime's id.
    #[inline]
    pub(super) fn target_id(&self) -> u64 {
        if self.target_data.get() == 0 { self.region_id } else { self.target_data.get() }
    }

    /// `hosts` is the host runtime's, if the call has a target task.
    #[inline]
    fn target_task_data<'a>(&'a self, hosts: Option<&'a Word>) -> &'a Word {
        hosts.filter(|_| self.owns_host_data).unwrap_or(&self.own_target_task_data)
    }

    pub(super) fn notify_target(&self, tasks: TaskData<'_>, kind: c_int, endpoint: Endpoint, code: usize) {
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
        target_task_data: &Word,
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
            tracer.push(QueuedRecord { record, items: None });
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
        let ToolDevice { tool, tracer, .. } = self.device;
        tool.registered(MAP.0) != 0 || tool.registered(MAP_EMI.0) != 0 || tracer.record_kind(MAP.0).is_some()
    }

    /// `items` is this tool's own copy, since a callback may write to the arrays.
    pub(super) fn notify_map(&self, mut items: MapItems, code: usize) {
        let ToolDevice { tool, tracer, .. } = self.device;
        let map = items.describe_in_place(self.target_id(), code);
        if let Some(kind) = tracer.record_kind(MAP.0) {
            let record = Record::new(kind, Timing::now(), map.target_id, Body { map });
            tracer.push(QueuedRecord { record, items: Some(items.clone()) });
        }
        if let Some(callback) = tool.callback(MAP_EMI) {
            callback(&self.target_data, map.len, map.hosts, map.devices, map.sizes, map.flags, code);
        } else if let Some(callback) = tool.callback(MAP) {
            callback(map.target_id, map.len, map.hosts, map.devices, map.sizes, map.flags, code);
        }
    }

    #[inline(always)]
    pub(super) fn notify_begin(&self, translator: &Translator, target_task: Option<&Word>, operation: &Operation<'_>) {
        if let Some(operation) = translator.translate(operation) {
            let endpoint = if operation.is_instant() { Endpoint::BeginEnd } else { Endpoint::Begin };
            self.notify_operation(target_task, &operation, endpoint);
        } else if let Operation::UnloadImage { image, .. } = *operation {
            self.device.notify_unload(image);
        }
    }

    #[inline(always)]
    pub(super) fn notify_end(&self, translator: &Translator, target_task: Option<&Word>, operation: &Operation<'_>) {
        if let Some(operation) = translator.translate(operation) {
            if !operation.is_instant() {
                self.notify_operation(target_task, &operation, Endpoint::End);
            }
        } else if let Operation::LoadImage { image, source, address: Some(address), .. } = *operation {
            self.device.notify_load(image, source, address);
        }
    }

    /// A plain callback comes at the beginning, except for an allocation, whose address is known only at the end.
    #[inline]
    fn notify_operation(&self, target_task: Option<&Word>, operation: &TargetOperation<'_>, endpoint: Endpoint) {
        let (tool, target, id) = (self.device.tool, &self.target_data, &self.operation_id);
        match *operation {
            TargetOperation::Data(what, record::Data { kind, from, from_device, to, to_device, bytes, code, .. }) => {
                if let Some(callback) = tool.callback(DATA_OP_EMI) {
                    let task = self.target_task_data(target_task);
                    callback(endpoint, task, target, id, kind, from, from_device, to, to_device, bytes, code);
                } else if let Some(callback) = tool.callback(DATA_OP)
                    && (endpoint == Endpoint::End) == (what == DataOperation::Allocate)
                {
                    callback(self.target_id(), id.get(), kind, from, from_device, to, to_device, bytes, code);
                }
            }
            TargetOperation::Kernel { requested_teams, .. } => {
                if let Some(callback) = tool.callback(SUBMIT_EMI) {
                    callback(endpoint, target, id, requested_teams);
                } else if let Some(callback) = tool.callback(SUBMIT)
                    && endpoint == Endpoint::Begin
                {
                    callback(self.target_id(), id.get(), requested_teams);
                }
            }
        }
    }
}

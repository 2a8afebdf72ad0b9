//! One tool's part in one call: its data words, and its callbacks and records for each event.
//!
//! Where a tool has registered both forms of a callback, it gets the `_emi` one.

use super::activity::Activity;
use super::buffer::Entry;
use super::host::{self, StandIn};
use super::record::{self, Body, MapItems, Record};
use super::tasks::Tasks;
use super::tool::DeviceView;
use super::types::{
    DATA_OP, DATA_OP_EMI, DataOperation, Endpoint, MAP, MAP_EMI, SUBMIT, SUBMIT_EMI, TARGET, TARGET_EMI, Word,
};
use liboffload::Timing;
use std::ffi::c_int;
use std::ptr;

pub(super) struct Member {
    pub(super) view: &'static DeviceView,
    /// The runtime's id for the region; 0 for a routine.
    region_id: u64,
    tasks: Tasks,
    /// Stands in for the target task's word where libomp has none for this tool.
    own_target_task: Word,
    target: Word,
    pub(super) operation: Word,
}

impl Member {
    #[inline]
    pub(super) fn new(view: &'static DeviceView, region_id: u64, tasks: Tasks) -> Self {
        let tasks = if host::owns_host_data(view.tool) && !tasks.generating.is_null() {
            tasks
        } else {
            Tasks { generating: StandIn::Task.word(view.tool), target: ptr::null() }
        };
        Self { view, region_id, tasks, own_target_task: Word::new(0), target: Word::new(0), operation: Word::new(0) }
    }

    /// What the tool has put in the region's word, or else the runtime's id.
    #[inline]
    pub(super) fn target_id(&self) -> u64 {
        if self.target.get() == 0 { self.region_id } else { self.target.get() }
    }

    #[inline]
    fn target_task(&self) -> *const Word {
        if self.tasks.target.is_null() { &raw const self.own_target_task } else { self.tasks.target }
    }

    /// The record lies between the two callbacks: it has the id that the first gave, and a flush in the second has it.
    pub(super) fn region(&self, kind: c_int, endpoint: Endpoint, code: usize) {
        let (DeviceView { tool, tracer, .. }, device) = (self.view, self.view.device.number());
        let trace = || {
            let Some(record_kind) = tracer.record_kind(TARGET.0) else { return };
            // SAFETY: the generating task's word lasts as long as the region.
            let (task_id, target_id) = (unsafe { (*self.tasks.generating).get() }, self.target_id());
            let region = record::Region { kind, endpoint, device, task_id, target_id, code };
            tracer.push(Entry {
                record: Record::new(record_kind, Timing::now(), target_id, Body { region }),
                items: None,
            });
        };
        if endpoint == Endpoint::End {
            trace();
        }
        if let Some(callback) = tool.callback(TARGET_EMI) {
            callback(kind, endpoint, device, self.tasks.generating, self.target_task(), &raw const self.target, code);
        } else if let Some(callback) = tool.callback(TARGET) {
            callback(kind, endpoint, device, self.tasks.generating, self.region_id, code);
        }
        if endpoint == Endpoint::Begin {
            trace();
        }
    }

    pub(super) fn wants_maps(&self) -> bool {
        let DeviceView { tool, tracer, .. } = self.view;
        tool.registered(MAP.0) != 0 || tool.registered(MAP_EMI.0) != 0 || tracer.record_kind(MAP.0).is_some()
    }

    /// `items` is this tool's own copy, since the callbacks' arrays are not constant.
    pub(super) fn map(&self, mut items: MapItems, code: usize) {
        let DeviceView { tool, tracer, .. } = self.view;
        let map = items.describe_in_place(self.target_id(), code);
        if let Some(kind) = tracer.record_kind(MAP.0) {
            tracer.push(Entry {
                record: Record::new(kind, Timing::now(), map.target_id, Body { map }),
                items: Some(items.clone()),
            });
        }
        if let Some(callback) = tool.callback(MAP_EMI) {
            callback(&raw const self.target, map.len, map.hosts, map.devices, map.sizes, map.flags, code);
        } else if let Some(callback) = tool.callback(MAP) {
            callback(map.target_id, map.len, map.hosts, map.devices, map.sizes, map.flags, code);
        }
    }

    /// A plain callback comes at the beginning, but for an allocation, whose address is known only at the end.
    #[inline(always)]
    pub(super) fn activity(&self, activity: &Activity<'_>, endpoint: Endpoint) {
        let (tool, target, operation) = (self.view.tool, &raw const self.target, &raw const self.operation);
        match *activity {
            Activity::Data(what, record::Data { kind, from, from_device, to, to_device, bytes, code, .. }, _) => {
                if let Some(callback) = tool.callback(DATA_OP_EMI) {
                    callback(
                        endpoint,
                        self.target_task(),
                        target,
                        operation,
                        kind,
                        from,
                        from_device,
                        to,
                        to_device,
                        bytes,
                        code,
                    );
                } else if let Some(callback) = tool.callback(DATA_OP)
                    && (endpoint == Endpoint::End) == (what == DataOperation::Allocate)
                {
                    callback(
                        self.target_id(),
                        self.operation.get(),
                        kind,
                        from,
                        from_device,
                        to,
                        to_device,
                        bytes,
                        code,
                    );
                }
            }
            Activity::Kernel { teams, .. } => {
                if let Some(callback) = tool.callback(SUBMIT_EMI) {
                    callback(endpoint, target, operation, teams);
                } else if let Some(callback) = tool.callback(SUBMIT).filter(|_| endpoint == Endpoint::Begin) {
                    callback(self.target_id(), self.operation.get(), teams);
                }
            }
        }
    }
}

//! `omp_target_memcpy_rect` as the one operation that OpenMP 6.0 makes of it. Other dialects get a copy for each row.

use super::buffer::QueuedRecord;
use super::call_tools::CallTools;
use super::callbacks::ToolCall;
use super::dialect::Dialect;
use super::operation::TargetOperation;
use super::operation_ids::OperationIds;
use super::record::{Arrays, Data, NATIVE};
use super::subvolumes::Subvolumes;
use crate::error::Result;
use crate::omp_tools::{DataOperation, Endpoint};
use liboffload::{OperationId, Place, Timing};

impl CallTools<'_> {
    /// `copy` copies the rows and waits for them, and is all that the call does. `to` and `from` are the whole arrays.
    pub(crate) fn as_rectangle(
        &self,
        to: Place,
        from: Place,
        mut subvolumes: Subvolumes,
        copy: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let tools = self.tools().filter(|tool| tool.device.dialect == Dialect::OpenMp6);
        let tools = Vec::from_iter(tools.map(|tool| (tool, OperationIds::new())));
        if tools.is_empty() {
            return copy();
        }
        let between_arrays = self.translator.begin_rectangle(to, from, subvolumes.bytes());
        subvolumes.set_bases(between_arrays.to, between_arrays.from);
        let (from, to) = subvolumes.describe_in_place();
        let operation = TargetOperation::Data(DataOperation::TransferRectangle, Data { from, to, ..between_arrays });
        let id = OperationId::next();
        for (tool, ids) in &tools {
            ids.begin(id, Dialect::OpenMp6);
            tool.notify_operation(self.tasks.target, &operation, ids, Endpoint::Begin);
        }
        let start = Timing::now();
        let outcome = copy();
        let timing = Timing { start, end: Timing::now() };
        for (tool, ids) in tools.iter().filter(|(tool, _)| tool.device.is_open()) {
            if outcome.is_ok() {
                self.trace(tool, &operation, ids, &subvolumes, timing);
            }
            tool.notify_operation(self.tasks.target, &operation, ids, Endpoint::End);
        }
        outcome
    }

    fn trace(
        &self,
        tool: &ToolCall,
        operation: &TargetOperation<'_>,
        ids: &OperationIds,
        shape: &Subvolumes,
        timing: Timing,
    ) {
        let tracer = &tool.device.tracer;
        for record in operation.records(tracer, self.invocation, tool.target_id(), ids.get()) {
            let arrays = (record.kind != NATIVE).then(|| Arrays::Rectangle(shape.clone()));
            tracer.push(QueuedRecord { record: record.with_times(timing), arrays });
        }
    }
}

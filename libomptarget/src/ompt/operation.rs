//! The core's operations in OMPT's terms.

use super::record::{self, Body, NATIVE, Native, Record};
use super::tracer::Tracer;
use crate::invocation::{Construct, Invocation, Mode};
use crate::omp_tools::{
    ASYNC_OPERATION, DATA_OP, DataOperation, EXPLICIT_MOTION, IMPLICIT_MOTION, KERNEL_EXECUTION, SUBMIT,
};
use crate::runtime::Runtime;
use liboffload::{DeviceId, Operation, Place};
use std::ffi::{c_int, c_uint};

/// A data operation or a kernel submission.
#[derive(Clone, Copy)]
pub(super) enum TargetOperation<'a> {
    Data(DataOperation, record::Data),
    Kernel { name: &'a str, requested_teams: c_uint, granted_teams: c_uint },
}

/// Holds what all operations of one call have in common.
pub(super) struct Translator {
    device: DeviceId,
    device_number: c_int,
    host_number: c_int,
    /// Added to an operation's kind, to give its `_async` form.
    kind_offset: c_int,
    requested_teams: c_uint,
    return_address: usize,
}

impl Translator {
    #[inline]
    pub(super) fn new(invocation: &Invocation) -> Self {
        Self {
            device: invocation.on.device.id(),
            device_number: invocation.on.device.number(),
            host_number: Runtime::get().host_number(),
            kind_offset: if invocation.mode == Mode::Deferred { ASYNC_OPERATION } else { 0 },
            requested_teams: invocation.requested_teams,
            return_address: invocation.site.return_address,
        }
    }

    /// The source and destination are those that LLVM's runtime gives, since tools rely on that.
    #[inline(always)]
    pub(super) fn translate<'a>(&self, operation: &Operation<'a>) -> Option<TargetOperation<'a>> {
        const NO_DEVICE: (usize, c_int) = (0, -1);
        let on_host = |address| (address, self.host_number);
        let on_device = |address| (address, self.device_number);
        let at = |place| match place {
            Place::Host(address) => on_host(address),
            Place::Device(device, address) if device == self.device => on_device(address.0),
            Place::Device(device, address) => (address.0, Runtime::get().number_of(device)),
        };
        let (kind, (from, from_device), (to, to_device), bytes) = match *operation {
            Operation::Launch { kernel, geometry, .. } => {
                // A CPU kernel starts its teams through the host runtime, so this only repeats the request.
                let (requested_teams, granted_teams) = (self.requested_teams, geometry.groups[0].max(1));
                return Some(TargetOperation::Kernel { name: kernel, requested_teams, granted_teams });
            }
            Operation::Allocate { bytes, host, address, .. } => {
                (DataOperation::Allocate, on_host(host.unwrap_or(0)), on_device(address.unwrap_or_default().0), bytes)
            }
            Operation::Release { bytes, address, .. } => {
                (DataOperation::Delete, on_device(address.0), NO_DEVICE, bytes)
            }
            Operation::Copy { to, from: Place::Host(from), bytes, .. } => {
                (DataOperation::ToDevice, on_host(from), at(to), bytes)
            }
            Operation::Copy { to, from, bytes, .. } => (DataOperation::FromDevice, at(from), at(to), bytes),
            Operation::Fill { to, bytes, .. } => (DataOperation::Memset, on_host(0), on_device(to.0), bytes),
            Operation::Associate { range, address, .. } => {
                (DataOperation::Associate, on_host(range.start()), on_device(address.0), range.len())
            }
            Operation::Disassociate { range, address, .. } => {
                (DataOperation::Disassociate, on_host(range.start()), on_device(address.0), range.len())
            }
            _ => return None,
        };
        let data = record::Data {
            operation_id: 0,
            kind: kind as c_int + self.kind_offset,
            from,
            from_device,
            to,
            to_device,
            bytes,
            end_time: 0,
            code: self.return_address,
        };
        Some(TargetOperation::Data(kind, data))
    }
}

impl TargetOperation<'_> {
    /// Whether one callback reports both its beginning and its end.
    #[inline]
    pub(super) fn is_instant(&self) -> bool {
        matches!(self, Self::Data(DataOperation::Associate | DataOperation::Disassociate, _))
    }

    /// The records that `tracer` wants for it, without their times.
    pub(super) fn records(
        &self,
        tracer: &Tracer,
        invocation: &Invocation,
        target_id: u64,
        operation_id: u64,
    ) -> impl Iterator<Item = Record> {
        let (event, body) = match *self {
            Self::Data(_, data) => (DATA_OP.0, Body { data: record::Data { operation_id, ..data } }),
            Self::Kernel { requested_teams, granted_teams, .. } => {
                let kernel = record::Kernel { operation_id, requested_teams, granted_teams, end_time: 0 };
                (SUBMIT.0, Body { kernel })
            }
        };
        let motion = match invocation.construct {
            None | Some(Construct::Update) => EXPLICIT_MOTION,
            Some(_) => IMPLICIT_MOTION,
        };
        let native_name = match *self {
            Self::Kernel { name, .. } if tracer.wants_native(KERNEL_EXECUTION) => Some(frontend::intern(name)),
            Self::Data(DataOperation::ToDevice, _) if tracer.wants_native(motion) => Some(c"copy to device"),
            Self::Data(DataOperation::FromDevice, _) if tracer.wants_native(motion) => Some(c"copy from device"),
            _ => None,
        };
        let native = native_name.map(|name| {
            const EVENT_CLASS: c_int = 2;
            let native = Native {
                class: EVENT_CLASS,
                name: name.as_ptr(),
                start_time: 0,
                end_time: 0,
                hardware_id: invocation.on.device.number() as u64,
                operation_id,
            };
            Record::new(NATIVE, 0, target_id, Body { native })
        });
        tracer.record_kind(event).map(|kind| Record::new(kind, 0, target_id, body)).into_iter().chain(native)
    }
}

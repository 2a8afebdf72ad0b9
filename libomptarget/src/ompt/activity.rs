//! The core's operations in OMPT's terms.

use super::device_interface::{EXPLICIT_MOTION, IMPLICIT_MOTION, KERNEL_EXECUTION};
use super::record::{self, Body, NATIVE, Native, Record};
use super::tracer::Tracer;
use super::types::{ASYNC_OPERATION, DATA_OP, DataOperation, SUBMIT};
use crate::abi::clauses::Mode;
use crate::call::{Kind, Request};
use crate::runtime::Runtime;
use liboffload::{DeviceId, Label, Operation, Place, Timing};
use std::ffi::{c_int, c_uint};

/// A data operation or a kernel.
#[derive(Clone, Copy)]
pub(super) enum Activity<'a> {
    Data(DataOperation, record::Data, Label),
    Kernel { name: &'a str, teams: c_uint, granted_teams: c_uint },
}

/// What all operations of one call have in common.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    device: DeviceId,
    device_number: c_int,
    host_number: c_int,
    /// What is added to an operation's kind.
    kind_offset: c_int,
    code: usize,
}

impl Setting {
    #[inline]
    pub(super) fn of(request: &Request) -> Self {
        Self {
            device: request.on.device.id(),
            device_number: request.on.device.number(),
            host_number: Runtime::get().host_number(),
            kind_offset: if request.mode == Mode::Deferred { ASYNC_OPERATION } else { 0 },
            code: request.site.return_address,
        }
    }
}

impl<'a> Activity<'a> {
    /// The addresses are where LLVM puts them, since tools have come to expect that.
    ///
    /// `requested_teams` is given if the launch has another number than the construct asked for.
    #[inline(always)]
    pub(super) fn of(operation: &Operation<'a>, setting: &Setting, requested_teams: Option<c_uint>) -> Option<Self> {
        const NO_DEVICE: (usize, c_int) = (0, -1);
        let on_host = |address| (address, setting.host_number);
        let on_device = |address| (address, setting.device_number);
        let end = |place| match place {
            Place::Host(address) => on_host(address),
            Place::Device(device, address) if device == setting.device => on_device(address.0),
            Place::Device(device, address) => (address.0, Runtime::get().number_of(device)),
        };
        let (kind, from, to, bytes, label) = match *operation {
            Operation::Launch { kernel, geometry, .. } => {
                // A CPU kernel starts its teams itself, through libomp, so how many it got is not known here.
                let (teams, granted_teams) = (requested_teams.unwrap_or(geometry.groups[0]), geometry.groups[0].max(1));
                return Some(Self::Kernel { name: kernel, teams, granted_teams });
            }
            Operation::Allocate { bytes, host, address, label, .. } => (
                DataOperation::Allocate,
                on_host(host.unwrap_or(0)),
                on_device(address.unwrap_or_default().0),
                bytes,
                label,
            ),
            Operation::Release { bytes, address, label, .. } => {
                (DataOperation::Delete, on_device(address.0), NO_DEVICE, bytes, label)
            }
            Operation::Copy { to, from: from @ Place::Host(_), bytes, label, .. } => {
                (DataOperation::ToDevice, end(from), end(to), bytes, label)
            }
            Operation::Copy { to, from, bytes, label, .. } => {
                (DataOperation::FromDevice, end(from), end(to), bytes, label)
            }
            Operation::Fill { to, bytes, .. } => {
                (DataOperation::Memset, on_host(0), on_device(to.0), bytes, Label::NONE)
            }
            Operation::Associate { range, address, .. } => {
                (DataOperation::Associate, on_host(range.start()), on_device(address.0), range.len(), Label::NONE)
            }
            Operation::Disassociate { range, address, .. } => {
                (DataOperation::Disassociate, on_host(range.start()), on_device(address.0), range.len(), Label::NONE)
            }
            _ => return None,
        };
        let data = record::Data {
            operation_id: 0,
            kind: kind as c_int + setting.kind_offset,
            from: from.0,
            from_device: from.1,
            to: to.0,
            to_device: to.1,
            bytes,
            end_time: 0,
            code: setting.code,
        };
        Some(Self::Data(kind, data, label))
    }

    /// Whether tools hear of its beginning and end in one callback.
    pub(super) fn is_instant(&self) -> bool {
        matches!(self, Self::Data(DataOperation::Associate | DataOperation::Disassociate, ..))
    }

    /// Whether the device does it, and so reports its own times.
    pub(super) fn is_queued(&self) -> bool {
        use DataOperation::{FromDevice, Memset, ToDevice};
        matches!(self, Self::Kernel { .. } | Self::Data(ToDevice | FromDevice | Memset, ..))
    }

    /// The records that `tracer` wants for it, without their times.
    pub(super) fn records(
        &self,
        tracer: &Tracer,
        request: &Request,
        target_id: u64,
        operation_id: u64,
    ) -> impl Iterator<Item = Record> {
        let (event, body) = match *self {
            Self::Data(_, data, _) => (DATA_OP.0, Body { data: record::Data { operation_id, ..data } }),
            Self::Kernel { teams, granted_teams, .. } => {
                let kernel = record::Kernel { operation_id, requested_teams: teams, granted_teams, end_time: 0 };
                (SUBMIT.0, Body { kernel })
            }
        };
        let motion =
            if matches!(request.construct, None | Some(Kind::Update)) { EXPLICIT_MOTION } else { IMPLICIT_MOTION };
        let native_name = match *self {
            Self::Kernel { name, .. } if tracer.wants_native(KERNEL_EXECUTION) => Some(frontend::intern(name)),
            Self::Data(DataOperation::ToDevice, ..) if tracer.wants_native(motion) => Some(c"copy to device"),
            Self::Data(DataOperation::FromDevice, ..) if tracer.wants_native(motion) => Some(c"copy from device"),
            _ => None,
        };
        let native = native_name.map(|name| {
            const EVENT_CLASS: c_int = 2;
            let hardware_id = request.on.device.number() as u64;
            let native = Native {
                class: EVENT_CLASS,
                name: name.as_ptr(),
                start_time: 0,
                end_time: 0,
                hardware_id,
                operation_id,
            };
            Record::new(NATIVE, 0, target_id, Body { native })
        });
        tracer.record_kind(event).map(|kind| Record::new(kind, 0, target_id, body)).into_iter().chain(native)
    }
}

/// Completes one of [`Activity::records`].
pub(super) fn with_times(mut record: Record, Timing { start, end }: Timing) -> Record {
    record.time = start;
    match record.kind {
        NATIVE => (record.body.native.start_time, record.body.native.end_time) = (start, end),
        kind if kind == SUBMIT.0 || kind == super::types::SUBMIT_EMI.0 => record.body.kernel.end_time = end,
        _ => record.body.data.end_time = end,
    }
    record
}

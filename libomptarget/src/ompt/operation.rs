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
use std::sync::atomic::{AtomicBool, Ordering};

/// An address, and the number of the device that it is on.
type Side = (usize, c_int);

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
    pub(super) host_number: c_int,
    /// Added to an operation's kind, to give its `_async` form.
    kind_offset: c_int,
    requested_teams: c_uint,
    return_address: usize,
    /// Whether the call's copies are the rows of one rectangular copy.
    is_in_rectangle: AtomicBool,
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
            is_in_rectangle: AtomicBool::new(false),
        }
    }

    /// The operation's `ompt_target_data_op_t` in this call.
    #[inline]
    pub(super) fn kind(&self, what: DataOperation) -> c_int {
        what as c_int + self.kind_offset
    }

    pub(super) fn is_in_rectangle(&self) -> bool {
        self.is_in_rectangle.load(Ordering::Relaxed)
    }

    /// Makes the call's copies part of one operation, and gives that. Its addresses are those of the whole arrays.
    pub(super) fn begin_rectangle(&self, to: Place, from: Place, bytes: usize) -> record::Data {
        self.is_in_rectangle.store(true, Ordering::Relaxed);
        self.data(DataOperation::TransferRectangle, self.side(from), self.side(to), bytes)
    }

    #[inline(always)]
    fn side(&self, place: Place) -> Side {
        match place {
            Place::Host(address) => (address, self.host_number),
            Place::Device(device, address) if device == self.device => (address.0, self.device_number),
            Place::Device(device, address) => (address.0, Runtime::get().number_of(device)),
        }
    }

    #[inline(always)]
    fn data(
        &self,
        what: DataOperation,
        (from, from_device): Side,
        (to, to_device): Side,
        bytes: usize,
    ) -> record::Data {
        let (kind, code) = (self.kind(what), self.return_address);
        record::Data { operation_id: 0, kind, from, from_device, to, to_device, bytes, end_time: 0, code }
    }

    /// The source and destination are those that LLVM's runtime gives, since tools rely on that.
    #[inline(always)]
    pub(super) fn translate<'a>(&self, operation: &Operation<'a>) -> Option<TargetOperation<'a>> {
        const NO_DEVICE: Side = (0, -1);
        let on_host = |address| (address, self.host_number);
        let on_device = |address| (address, self.device_number);
        let at = |place| self.side(place);
        let (what, from, to, bytes) = match *operation {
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
        Some(TargetOperation::Data(what, self.data(what, from, to, bytes)))
    }
}

impl TargetOperation<'_> {
    #[inline]
    pub(super) fn is_association(&self) -> bool {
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
            Self::Data(what, data) if what.is_copy() && tracer.wants_native(motion) => {
                let is_upload = data.from_device == Runtime::get().host_number();
                Some(if is_upload { c"copy to device" } else { c"copy from device" })
            }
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

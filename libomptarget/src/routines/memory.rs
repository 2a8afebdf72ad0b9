//! Routines that allocate device memory, and those that look at or change the table of mapped ranges.

use super::routine::{Address, Routine, device};
use crate::call::Call;
use crate::device::Device;
use crate::error::Error;
use crate::invocation::Invocation;
use crate::{library, loading};
use frontend::plugin::ProgramEvent;
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, MemoryKind};
use std::ffi::c_int;

pub(crate) fn allocate(routine: Routine, number: c_int, bytes: usize, kind: MemoryKind) -> Option<usize> {
    routine.run(|| match routine.ready(number)? {
        _ if bytes == 0 => Ok(0),
        // SAFETY: `malloc` has no preconditions.
        None => Ok(unsafe { libc::malloc(bytes) }.expose_provenance()),
        Some(on) => Call::run(&Invocation::routine(routine.site, on), |call| {
            let address = call.on_queue(|queue| Ok(queue.allocate(bytes, kind, Label::NONE, call.listener())?))?;
            if kind == MemoryKind::Device {
                ProgramEvent::DeviceAddress(address).tell();
            }
            Ok(address.0)
        }),
    })
}

/// What `omp_target_alloc` gives: under unified shared memory, the host may use it too.
pub(crate) fn default_memory_kind(number: c_int) -> MemoryKind {
    let is_gpu = || matches!(device(number), Ok(Some(device)) if device.gpu().is_some());
    if library::requires_shared_memory() && is_gpu() { MemoryKind::Shared } else { MemoryKind::Device }
}

/// # Safety
/// The memory must stay allocated until it is unpinned.
pub(crate) unsafe fn pin(routine: Routine, number: c_int, host: usize, bytes: usize) -> Option<()> {
    routine.run(|| {
        let Some(gpu) = device(number)?.filter(|device| device.gpu().is_some()) else { return Ok(()) };
        let range = HostRange::new(host, bytes).ok_or(Error::RangeOverflow(bytes))?;
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe { loading::ready(gpu, routine.site)?.lease.pin(range) }?)
    })
}

pub(crate) fn unpin(routine: Routine, number: c_int, host: usize) {
    routine.run(|| Ok(device(number)?.and_then(Device::lease).map_or(Ok(()), |lease| lease.unpin(host))?));
}

/// # Safety
/// The memory must be unused. On the host, it must also be from [`allocate`].
pub(crate) unsafe fn free(routine: Routine, number: c_int, address: usize) {
    routine.run(|| match routine.ready(number)? {
        _ if address == 0 => Ok(()),
        None => {
            // SAFETY: the caller vouches for the memory.
            unsafe { libc::free(std::ptr::with_exposed_provenance_mut(address)) };
            Ok(())
        }
        Some(on) => Call::run(&Invocation::routine(routine.site, on), |call| {
            // SAFETY: the caller vouches for the memory.
            call.on_queue(|queue| Ok(unsafe { frontend::labels::release(queue, DevicePtr(address), call.listener()) }?))
        }),
    });
}

pub(crate) fn mapped_address(routine: Routine, number: c_int, host: usize) -> Option<usize> {
    routine.run(|| {
        Ok(match routine.ready(number)? {
            _ if host == 0 => None,
            None => Some(host),
            Some(on) => {
                loading::gcc_variables::catch_up(on, routine.site)?;
                let address = on.lease.data().find(HostRange::at(host)).map(|mapping| mapping.translate(host));
                address.inspect(|&address| ProgramEvent::DeviceAddress(address).tell()).map(|address| address.0)
            }
        })
    })?
}

/// # Safety
/// The device memory must be valid for `bytes` from `offset` until it is disassociated.
pub(crate) unsafe fn associate(
    routine: Routine,
    host: usize,
    bytes: usize,
    with: Address,
    offset: usize,
) -> Option<()> {
    routine.run(|| {
        let on = routine.ready(with.device)?.ok_or(Error::AssociationOnHost)?;
        if host == 0 || with.address == 0 {
            return Err(Error::NullPointer(if host == 0 { "host pointer" } else { "device pointer" }));
        }
        let range = HostRange::new(host, bytes).ok_or(Error::RangeOverflow(bytes))?;
        let address = DevicePtr(with.address).offset(offset);
        Call::run(&Invocation::routine(routine.site, on), |call| {
            // SAFETY: the caller vouches for the memory.
            Ok(unsafe { on.lease.data().associate(range, address, Lender::Program, Label::NONE, call.listener()) }?)
        })
    })
}

pub(crate) fn disassociate(routine: Routine, number: c_int, host: usize) -> Option<()> {
    routine.run(|| {
        let on = routine.ready(number)?.ok_or(Error::AssociationOnHost)?;
        Call::run(&Invocation::routine(routine.site, on), |call| {
            on.lease.data().disassociate(host, Lender::Program, call.listener())
        })?;
        Ok(())
    })
}

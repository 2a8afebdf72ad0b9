//! Routines that allocate device memory, and those that look at or change the table of mapped ranges.

use super::{End, attempt, device, ready};
use crate::call::Call;
use crate::device::Device;
use crate::error::Error;
use crate::invocation::Invocation;
use crate::registry;
use crate::site::Site;
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, MemoryKind};
use std::ffi::c_int;

pub(crate) fn allocate(site: Site, name: &str, number: c_int, bytes: usize, kind: MemoryKind) -> Option<usize> {
    attempt(site, name, || match ready(site, number)? {
        _ if bytes == 0 => Ok(0),
        // SAFETY: `malloc` has no preconditions.
        None => Ok(unsafe { libc::malloc(bytes) }.expose_provenance()),
        Some(on) => Call::run(&Invocation::routine(site, on), |call| {
            call.on_queue(|queue| Ok(queue.allocate(bytes, kind, Label::NONE, call.listener())?.0))
        }),
    })
}

/// What `omp_target_alloc` gives: under unified shared memory, the host may use it too.
pub(crate) fn usual_memory(number: c_int) -> MemoryKind {
    let is_gpu = || matches!(device(number), Ok(Some(device)) if device.info().gpu.is_some());
    if registry::requires_shared_memory() && is_gpu() { MemoryKind::Shared } else { MemoryKind::Device }
}

/// # Safety
/// The memory must stay allocated until it is unpinned.
pub(crate) unsafe fn pin(site: Site, number: c_int, host: usize, bytes: usize) -> Option<()> {
    attempt(site, "llvm_omp_target_lock_mem", || {
        let Some(gpu) = device(number)?.filter(|device| device.info().gpu.is_some()) else { return Ok(()) };
        let range = HostRange::new(host, bytes).ok_or(Error::RangeOverflow(bytes))?;
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe { gpu.ready(site)?.lease.pin(range) }?)
    })
}

pub(crate) fn unpin(site: Site, number: c_int, host: usize) {
    attempt(site, "llvm_omp_target_unlock_mem", || {
        Ok(device(number)?.and_then(Device::lease).map_or(Ok(()), |lease| lease.unpin(host))?)
    });
}

/// # Safety
/// The memory must be unused. On the host, it must also be from [`allocate`].
pub(crate) unsafe fn free(site: Site, name: &str, number: c_int, address: usize) {
    attempt(site, name, || match ready(site, number)? {
        _ if address == 0 => Ok(()),
        None => {
            // SAFETY: the caller vouches for the memory.
            unsafe { libc::free(std::ptr::with_exposed_provenance_mut(address)) };
            Ok(())
        }
        Some(on) => Call::run(&Invocation::routine(site, on), |call| {
            // SAFETY: the caller vouches for the memory.
            call.on_queue(|queue| Ok(unsafe { queue.release(DevicePtr(address), call.listener()) }?))
        }),
    });
}

pub(crate) fn mapped_address(site: Site, name: &str, number: c_int, host: usize) -> Option<usize> {
    attempt(site, name, || {
        Ok(match ready(site, number)? {
            _ if host == 0 => None,
            None => Some(host),
            Some(on) => on.lease.data().find(HostRange::at(host)).map(|mapping| mapping.translate(host).0),
        })
    })?
}

/// # Safety
/// The device memory must be valid for `bytes` from `offset` until it is disassociated.
pub(crate) unsafe fn associate(site: Site, host: usize, bytes: usize, with: End, offset: usize) -> Option<()> {
    attempt(site, "omp_target_associate_ptr", || {
        let on = device(with.device)?.ok_or(Error::AssociationOnHost)?.ready(site)?;
        if host == 0 || with.address == 0 {
            return Err(Error::NullPointer(if host == 0 { "host pointer" } else { "device pointer" }));
        }
        let range = HostRange::new(host, bytes).ok_or(Error::RangeOverflow(bytes))?;
        let address = DevicePtr(with.address).offset(offset);
        Call::run(&Invocation::routine(site, on), |call| {
            // SAFETY: the caller vouches for the memory.
            Ok(unsafe { on.lease.data().associate(range, address, Lender::Program, Label::NONE, call.listener()) }?)
        })
    })
}

pub(crate) fn disassociate(site: Site, number: c_int, host: usize) -> Option<()> {
    attempt(site, "omp_target_disassociate_ptr", || {
        let on = device(number)?.ok_or(Error::AssociationOnHost)?.ready(site)?;
        Call::run(&Invocation::routine(site, on), |call| {
            on.lease.data().disassociate(host, Lender::Program, call.listener())
        })?;
        Ok(())
    })
}

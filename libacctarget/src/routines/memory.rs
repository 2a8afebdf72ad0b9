//! Routines that allocate, map, look up and copy memory. On the host, a device address is the host address.

use super::request;
use crate::call::Call;
use crate::clause::{Clause, Kind};
use crate::data;
use crate::downloads::Download;
use crate::error::{Error, Result};
use crate::plan::Phase;
use crate::prof::{Pair, Reason};
use crate::queues::{Async, Waits};
use crate::source::Site;
use frontend::lock;
use liboffload::mapping::{Counter, Lender};
use liboffload::{DevicePtr, HostRange, Label, MemoryKind, Place};
use std::ffi::c_int;
use std::ptr::with_exposed_provenance_mut as at;

/// Does what a directive with this one clause would. Gives the device address, or 0.
pub(crate) fn apply(site: Site, phase: Phase, clause: Clause, queue: Async) -> Result<usize> {
    let address = data::apply(request(site, None, queue)?, phase, &[clause], Waits::NONE)?;
    Ok(address.filter(|_| clause.size != 0).unwrap_or(0))
}

pub(crate) const ENTER: Phase = Phase::Enter(Counter::Dynamic);
pub(crate) const EXIT: Phase = Phase::Exit(Counter::Dynamic);

fn synchronously<T>(site: Site, work: impl FnOnce(&Call<'_>) -> Result<T>) -> Result<T> {
    request(site, None, Async::SYNC)?.run(work)
}

fn section(address: usize, bytes: usize, role: &'static str) -> Result<HostRange> {
    if address == 0 && bytes > 0 {
        Err(Error::NullPointer(role))
    } else {
        Clause::new(Kind::Present, address, bytes).range()
    }
}

/// 0 if there is not that much memory.
pub(crate) fn allocate(site: Site, bytes: usize) -> Result<usize> {
    if bytes == 0 {
        return Ok(0);
    }
    synchronously(site, |call| {
        let on_device = call.submit(|target| {
            let address = match target.queue.allocate(bytes, MemoryKind::Device, Label::NONE, target.listener) {
                Err(liboffload::Error::OutOfMemory { .. }) => None,
                outcome => Some(outcome?),
            };
            Ok(address
                .inspect(|&address| _ = lock(&call.session.allocations).insert(address, bytes))
                .unwrap_or_default()
                .0)
        })?;
        // SAFETY: `malloc` has no preconditions.
        Ok(on_device.unwrap_or_else(|| unsafe { libc::malloc(bytes) }.expose_provenance()))
    })
}

/// Waits for the queues first, as a GPU's driver does.
///
/// # Safety
/// The memory must have no later use. On the host, it must also be from [`allocate`].
pub(crate) unsafe fn free(site: Site, address: usize) -> Result<()> {
    if address == 0 {
        return Ok(());
    }
    synchronously(site, |call| {
        call.session.queues.finish()?;
        let block = address..address + lock(&call.session.allocations).remove(&DevicePtr(address)).unwrap_or(0);
        if let Some((&host, _)) = lock(&call.session.lent).iter().find(|(_, lent)| block.contains(lent)) {
            return Err(Error::StillMapped { address, host });
        }
        // SAFETY: the caller vouches for the memory.
        if call.submit(|target| Ok(unsafe { target.queue.release(DevicePtr(address), target.listener) }?))?.is_none() {
            // SAFETY: as above.
            unsafe { libc::free(at(address)) };
        }
        Ok(())
    })
}

/// # Safety
/// The device memory must be valid for `bytes` until it is unmapped.
pub(crate) unsafe fn map(site: Site, host: usize, address: usize, bytes: usize) -> Result<()> {
    let range = section(host, bytes, "host address to map")?;
    section(address, bytes, "device address to map to")?;
    synchronously(site, |call| {
        let was_mapped = call.context.around(Pair::EnterData, Reason::Explicit, || {
            call.submit(|target| {
                // SAFETY: the caller vouches for the memory.
                Ok(unsafe {
                    target.lease.data().associate(
                        range,
                        DevicePtr(address),
                        Lender::Program,
                        Label::NONE,
                        target.listener,
                    )
                }?)
            })
        })?;
        lock(&call.session.lent).extend(was_mapped.filter(|()| bytes > 0).map(|()| (host, address)));
        if was_mapped.is_some() || host == address { Ok(()) } else { Err(Error::MappingOnHost) }
    })
}

pub(crate) fn unmap(site: Site, host: usize) -> Result<()> {
    synchronously(site, |call| {
        lock(&call.session.lent).remove(&host);
        let unmap =
            || call.submit(|target| Ok(target.lease.data().disassociate(host, Lender::Program, target.listener)?));
        call.context.around(Pair::ExitData, Reason::Explicit, unmap).map(drop)
    })
}

/// `None` unless all of the bytes are present.
pub(crate) fn device_address(site: Site, host: usize, bytes: usize) -> Result<Option<usize>> {
    synchronously(site, |call| {
        let Some(range) = HostRange::new(host, bytes).filter(|_| host != 0) else { return Ok(None) };
        let on_device =
            call.submit(|target| Ok(target.lease.data().find(range).map(|found| found.translate(host).0)))?;
        Ok(on_device.unwrap_or(Some(host)))
    })
}

pub(crate) fn host_address(site: Site, address: usize) -> Result<usize> {
    synchronously(site, |call| {
        let on_device = call.submit(|target| {
            let mappings = target.lease.data().mappings();
            let mut offsets = mappings.iter().map(|mapping| (mapping.range, address.wrapping_sub(mapping.address.0)));
            Ok(offsets
                .find(|(range, offset)| *offset < range.len())
                .map_or(0, |(range, offset)| range.start() + offset))
        })?;
        Ok(on_device.unwrap_or(address))
    })
}

/// One end of a copy: an address on the host, or on the current device.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Host(usize),
    Device(usize),
}

/// # Safety
/// Both ends must be valid for `bytes` until the copy has run.
pub(crate) unsafe fn copy(site: Site, to: End, from: End, bytes: usize, queue: Async) -> Result<()> {
    request(site, None, queue)?.run(|call| {
        let place = |end| match (end, &call.session.lease) {
            (End::Device(address), Some(lease)) => Place::Device(lease.device(), DevicePtr(address)),
            (End::Device(address) | End::Host(address), _) => Place::Host(address),
        };
        // SAFETY: the caller vouches for both ends.
        unsafe { copy_places(call, place(to), place(from), bytes) }
    })
}

/// Copies between the device copies of two host addresses, on a queue of the source's device.
pub(crate) fn copy_between(
    site: Site,
    to: (usize, c_int),
    from: (usize, c_int),
    bytes: usize,
    queue: Async,
) -> Result<()> {
    let locate = |call: &Call<'_>, host| -> Result<Place> {
        let range = section(host, bytes, "host address of an end of the copy")?;
        let Some(lease) = call.session.lease.as_ref().filter(|_| bytes > 0) else { return Ok(Place::Host(host)) };
        let absent = liboffload::Error::NotPresent { device: lease.device(), range, label: Label::NONE };
        Ok(Place::Device(lease.device(), lease.data().find(range).ok_or(absent)?.translate(host)))
    };
    let destination = request(site, Some(to.1), Async::SYNC)?.run(|call| locate(call, to.0))?;
    // SAFETY: both ends are present, and OpenACC has the program keep them so until the copy has run.
    request(site, Some(from.1), queue)?
        .run(|call| unsafe { copy_places(call, destination, locate(call, from.0)?, bytes) })
}

unsafe fn copy_places(call: &Call<'_>, to: Place, from: Place, bytes: usize) -> Result<()> {
    let destination = section(to.address(), bytes, "destination of the copy")?;
    section(from.address(), bytes, "source of the copy")?;
    if bytes == 0 {
        return Ok(());
    }
    let was_submitted = call.submit(|target| {
        // SAFETY: the caller vouches for both ends.
        unsafe { target.queue.copy(to, from, bytes, Label::NONE, target.listener) }?;
        call.add_downloads(Download::Copy, matches!(to, Place::Host(_)).then_some(destination).into_iter());
        Ok(())
    })?;
    if was_submitted.is_none() {
        // SAFETY: as above.
        unsafe { std::ptr::copy(at::<u8>(from.address()), at(to.address()), bytes) };
    }
    Ok(())
}

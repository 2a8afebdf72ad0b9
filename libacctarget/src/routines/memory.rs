//! Routines that allocate, map, look up and copy memory. On the host, a device address is the host address.

use super::request;
use crate::async_value::{Async, Waits};
use crate::call::{Call, Target};
use crate::clause::{Clause, ClauseList, Kind, Motion, host_range};
use crate::data::standalone;
use crate::diagnostics::{Error, Result};
use crate::plan::Phase;
use crate::prof::{self, EventPair, Reason};
use crate::session::Download;
use frontend::labels;
use frontend::plugin::ProgramEvent;
use gcc_abi::names::Operands;
use gcc_abi::source::Site;
use liboffload::mapping::{Counter, Lender, Release};
use liboffload::{DevicePtr, HostRange, Label, MemoryKind, Place};
use std::ffi::c_int;
use std::ptr::with_exposed_provenance_mut as at;

pub(crate) const ENTER: Phase = Phase::Enter(Counter::Dynamic);
pub(crate) const EXIT: Phase = Phase::Exit(Counter::Dynamic);

/// What a data routine does, as the directive and the clause that do the same.
#[derive(Clone, Copy)]
pub(crate) struct Action(Phase, Kind);

impl Action {
    pub(crate) const COPY_IN: Self = Self(ENTER, Kind::Data(Motion::IN));
    pub(crate) const CREATE: Self = Self(ENTER, Kind::Data(Motion::NONE));
    pub(crate) const COPY_OUT: Self = Self(EXIT, Kind::Data(Motion::OUT));
    pub(crate) const COPY_OUT_FINALIZE: Self = Self(EXIT, Kind::Data(Motion::OUT.forced()));
    pub(crate) const DELETE: Self = Self(EXIT, Kind::Delete(Release::One));
    pub(crate) const DELETE_FINALIZE: Self = Self(EXIT, Kind::Delete(Release::All));
    pub(crate) const UPDATE_DEVICE: Self = Self(Phase::Update, Kind::Data(Motion::IN.forced()));
    pub(crate) const UPDATE_SELF: Self = Self(Phase::Update, Kind::Data(Motion::OUT.forced()));
    pub(crate) const ATTACH: Self = Self(ENTER, Kind::Attach);
    pub(crate) const DETACH: Self = Self(EXIT, Kind::Detach(Release::One));
    pub(crate) const DETACH_FINALIZE: Self = Self(EXIT, Kind::Detach(Release::All));
}

/// Returns the device address, or 0.
///
/// # Safety
/// `host` and `bytes` must be valid for the action's clause, as [`Clause::new`] says.
pub(crate) unsafe fn apply(site: Site, action: Action, host: usize, bytes: usize, queue: Async) -> Result<usize> {
    let Action(phase, kind) = action;
    // SAFETY: the caller's promise is the one needed.
    let clause = unsafe { Clause::at(kind, host, bytes) };
    let list = ClauseList { clauses: &[clause], operands: &Operands::Routine { address: host, bytes } };
    let address = standalone::apply(request(site, None, queue)?, phase, list, Waits::NONE)?;
    Ok(address.filter(|_| bytes != 0).unwrap_or(0))
}

fn synchronously<T>(site: Site, work: impl FnOnce(&Call<'_>) -> Result<T>) -> Result<T> {
    request(site, None, Async::SYNC)?.run(work)
}

/// For a routine's host data. There is none unless somebody listens.
#[inline]
fn label_of(site: Site, address: usize, bytes: usize) -> Label {
    let labels = prof::is_heard().then(|| Operands::Routine { address, bytes }.labels(site));
    labels.and_then(|labels| labels.first().copied()).unwrap_or(Label::NONE)
}

/// `role` says in a message what the address is.
fn section(address: usize, bytes: usize, role: &'static str) -> Result<HostRange> {
    if address == 0 && bytes > 0 { Err(Error::NullPointer(role)) } else { host_range(address, bytes) }
}

/// 0 if there is not that much memory.
pub(crate) fn allocate(site: Site, bytes: usize) -> Result<usize> {
    if bytes == 0 {
        return Ok(0);
    }
    synchronously(site, |call| {
        let on_device = call.submit(|target| {
            match target.queue.allocate(bytes, MemoryKind::Device, Label::NONE, target.listener) {
                Ok(address) => {
                    call.session.allocations.add(address, bytes);
                    ProgramEvent::DeviceAddress(address).tell();
                    Ok(address.0)
                }
                Err(liboffload::Error::OutOfMemory { .. }) => Ok(0),
                Err(error) => Err(error.into()),
            }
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
        call.session.queues.finish().first()?;
        call.device.tell_wait(Waits::All, Async::SYNC);
        call.session.allocations.remove(DevicePtr(address))?;
        // SAFETY: the caller vouches for the memory.
        let release = |on: Target<'_>| Ok(unsafe { labels::release(on.queue, DevicePtr(address), on.listener) }?);
        if call.submit(release)?.is_none() {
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
        let associate = |target: Target<'_>| {
            let (data, label) = (target.lease.data(), label_of(site, host, bytes));
            // SAFETY: the caller vouches for the memory.
            Ok(unsafe { data.associate(range, DevicePtr(address), Lender::Program, label, target.listener) }?)
        };
        match call.context.around(EventPair::EnterData, Reason::Explicit, || call.submit(associate))? {
            Some(()) if bytes > 0 => call.session.allocations.associate(host, DevicePtr(address)),
            None if host != address => return Err(Error::MappingOnHost),
            _ => {}
        }
        Ok(())
    })
}

pub(crate) fn unmap(site: Site, host: usize) -> Result<()> {
    synchronously(site, |call| {
        call.session.allocations.disassociate(host);
        let unmap =
            || call.submit(|target| Ok(target.lease.data().disassociate(host, Lender::Program, target.listener)?));
        call.context.around(EventPair::ExitData, Reason::Explicit, unmap).map(drop)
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

/// 0 if the data is absent.
pub(crate) fn device_pointer(site: Site, host: usize) -> Result<usize> {
    Ok(device_address(site, host, 0)?
        .inspect(|&address| ProgramEvent::DeviceAddress(DevicePtr(address)).tell())
        .unwrap_or(0))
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
pub(crate) enum CopyEnd {
    Host(usize),
    Device(usize),
}

/// # Safety
/// Both ends must be valid for `bytes` until the copy has run.
pub(crate) unsafe fn copy(site: Site, to: CopyEnd, from: CopyEnd, bytes: usize, queue: Async) -> Result<()> {
    request(site, None, queue)?.run(|call| {
        let place = |end| match (end, &call.session.lease) {
            (CopyEnd::Device(address), Some(lease)) => Place::Device(lease.device(), DevicePtr(address)),
            (CopyEnd::Device(address) | CopyEnd::Host(address), _) => Place::Host(address),
        };
        // SAFETY: the caller vouches for both ends.
        unsafe { copy_places(call, place(to), place(from), bytes) }
    })
}

/// A host address, and the number of the device on which it is mapped.
#[derive(Clone, Copy)]
pub(crate) struct MappedOn {
    pub(crate) host: usize,
    pub(crate) device: c_int,
}

/// Copies between the device copies of two host addresses, on a queue of the source's device.
pub(crate) fn copy_between(site: Site, to: MappedOn, from: MappedOn, bytes: usize, queue: Async) -> Result<()> {
    let locate = |call: &Call<'_>, host| -> Result<Place> {
        let range = section(host, bytes, "host address of an end of the copy")?;
        let Some(lease) = call.session.lease.as_ref().filter(|_| bytes > 0) else { return Ok(Place::Host(host)) };
        let absent = liboffload::Error::NotPresent { device: lease.device(), range, label: Label::NONE };
        Ok(Place::Device(lease.device(), lease.data().find(range).ok_or(absent)?.translate(host)))
    };
    let destination = request(site, Some(to.device), Async::SYNC)?.run(|call| locate(call, to.host))?;
    // SAFETY: both ends are present, and OpenACC has the program keep them so until the copy has run.
    request(site, Some(from.device), queue)?
        .run(|call| unsafe { copy_places(call, destination, locate(call, from.host)?, bytes) })
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_places(call: &Call<'_>, to: Place, from: Place, bytes: usize) -> Result<()> {
    let destination = section(to.address(), bytes, "destination of the copy")?;
    section(from.address(), bytes, "source of the copy")?;
    if bytes == 0 {
        return Ok(());
    }
    ProgramEvent::ProgramsBuffer.tell();
    let was_submitted = call.submit(|target| {
        let on_host = [to, from].into_iter().find(|end| matches!(end, Place::Host(_)));
        let label = on_host.map_or(Label::NONE, |host| label_of(call.context.site, host.address(), bytes));
        // SAFETY: the caller vouches for both ends.
        unsafe { target.queue.copy(to, from, bytes, label, target.listener) }?;
        call.add_downloads(Download::Copy, matches!(to, Place::Host(_)).then_some(destination).into_iter());
        Ok(())
    })?;
    if was_submitted.is_none() {
        // SAFETY: as above.
        unsafe { std::ptr::copy(at::<u8>(from.address()), at(to.address()), bytes) };
    }
    Ok(())
}

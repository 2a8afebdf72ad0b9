//! Allocations, copies, fills and pinned host memory.

use crate::call::Call;
use crate::devices::{Backend, Device};
use crate::error::{Code, Result, non_null};
use crate::handle::Handle;
use crate::queues;
use crate::registry::{self, Object};
use crate::resources::{Allocation, Extent, Pin, Queue};
use liboffload::{DevicePtr, HostRange, Label, MemoryKind};

/// In the order of `ol_alloc_type_t`.
pub(crate) const KINDS: [MemoryKind; 3] = [MemoryKind::Host, MemoryKind::Device, MemoryKind::Shared];

/// One end of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub(crate) device: Handle,
    pub(crate) address: usize,
}

pub(crate) fn kind(number: u32) -> Result<MemoryKind> {
    let unknown = || Code::InvalidEnumeration.because(format!("{number} is not a type of allocation"));
    KINDS.get(number as usize).copied().ok_or_else(unknown)
}

pub(crate) fn allocate(
    queue: Handle,
    device: &'static Device,
    kind: MemoryKind,
    bytes: usize,
    call: Call<'_>,
) -> Result<usize> {
    Code::InvalidSize.unless(bytes > 0, "an allocation must have at least one byte")?;
    let (lease, mut base) = (Some(registry::lease(device)?), 0);
    queues::submit(queue, device, call, |queue, listener| {
        queue.allocate(bytes, kind, Label::NONE, listener).map(|address| base = address.0)
    })?;
    if kind == MemoryKind::Device {
        frontend::plugin::ProgramEvent::DeviceAddress(DevicePtr(base)).tell();
    }
    let mut allocation = Some(Allocation { extent: Extent { device, base, bytes, kind }, lease });
    registry::with(|registry| registry.allocations.extend(allocation.take().map(|allocation| (base, allocation))))?;
    Ok(base)
}

/// # Safety
/// No work may use the allocation, but for what is on `queue`.
pub(crate) unsafe fn free(queue: Handle, address: usize, call: Call<'_>) -> Result {
    let missing = || Code::InvalidArgument.because("the address is not the start of a live allocation");
    let device = find(non_null(address, "the allocation")?)?.ok_or_else(missing)?.device;
    let mut outcome = Ok(());
    queues::submit(queue, device, call, |queue, listener| {
        let Ok(Some(mut allocation)) = registry::with(|registry| registry.allocations.remove(&address)) else {
            outcome = Err(missing());
            return Ok(());
        };
        allocation.lease = None;
        // SAFETY: the caller vouches for the work, and the registry owned the allocation.
        unsafe { frontend::labels::release(queue, DevicePtr(address), listener) }
    })?;
    outcome
}

/// The allocation that `address` lies in.
pub(crate) fn find(address: usize) -> Result<Option<Extent>> {
    let before = registry::with(|registry| Some(registry.allocations.range(..=address).next_back()?.1.extent))?;
    Ok(before.filter(|extent| address - extent.base < extent.bytes))
}

/// Memory that is no allocation's, such as a variable or mapped data, cannot be checked.
fn check(device: &Device, address: usize, bytes: usize) -> Result {
    range(address, bytes)?;
    let Some(extent) = find(address)? else { return Ok(()) };
    if extent.kind == MemoryKind::Device && extent.device.backend != Backend::Host {
        device.expect_same(extent.device, "memory")?;
    }
    Code::InvalidSize.unless(bytes <= extent.bytes - (address - extent.base), "the bytes pass their allocation's end")
}

pub(crate) fn range(address: usize, bytes: usize) -> Result<HostRange> {
    HostRange::new(address, bytes).ok_or_else(|| Code::InvalidSize.because("no object can be that large"))
}

/// # Safety
/// Both ends must be valid until the copy has finished.
pub(crate) unsafe fn copy(queue: Handle, to: Location, from: Location, bytes: usize, call: Call<'_>) -> Result {
    let (target, source) = (Device::get(to.device)?, Device::get(from.device)?);
    let (to, from) = (non_null(to.address, "the destination")?, non_null(from.address, "the source")?);
    check(target, to, bytes).and_then(|()| check(source, from, bytes))?;
    let own = if target.backend == Backend::Host { source } else { target };
    let device = match queue.non_null() {
        Some(_) if own.backend == Backend::Host => {
            return Err(Code::InvalidArgument.because("a copy from the host to the host takes no queue"));
        }
        Some(queue) => Queue::get(queue)?.device,
        None => own,
    };
    for other in [source, target].into_iter().filter(|end| end.handle != device.handle && end.backend != Backend::Host)
    {
        other.show_to_plugins();
    }
    queues::submit(queue, device, call, |queue, listener| {
        // SAFETY: the caller vouches for both ends.
        unsafe { queue.copy(target.place(to), source.place(from), bytes, Label::NONE, listener) }
    })
}

/// # Safety
/// The destination must be valid until the fill has finished.
pub(crate) unsafe fn fill(queue: Handle, to: usize, pattern: &[u8], bytes: usize, call: Call<'_>) -> Result {
    let to = DevicePtr(non_null(to, "the memory to fill")?);
    let is_whole = !pattern.is_empty() && bytes.is_multiple_of(pattern.len());
    Code::InvalidSize.unless(is_whole, "the size to fill is not a multiple of the pattern's")?;
    let device = match (queue.non_null(), find(to.0)?) {
        (None, Some(extent)) => extent.device,
        _ => Queue::get(queue)?.device,
    };
    check(device, to.0, bytes)?;
    // SAFETY: the caller vouches for the destination, within which all of this stays.
    queues::submit(queue, device, call, |queue, listener| unsafe {
        if bytes == 0 || pattern.iter().all(|&byte| byte == pattern[0]) {
            return queue.fill(to, pattern[0], bytes, listener);
        }
        queue.write(to, pattern, Label::NONE, listener)?;
        let mut done = pattern.len();
        while done < bytes {
            let more = done.min(bytes - done);
            queue.copy(device.place(to.0 + done), device.place(to.0), more, Label::NONE, listener)?;
            done += more;
        }
        Ok(())
    })
}

/// A range inside one that is pinned counts as another user of that one.
///
/// # Safety
/// The memory must stay allocated until it is unpinned.
pub(crate) unsafe fn pin(device: &'static Device, address: usize, bytes: usize) -> Result {
    let range = range(non_null(address, "the memory to register")?, bytes)?;
    Code::InvalidSize.unless(bytes > 0, "registered memory must have at least one byte")?;
    let joined = registry::with(|registry| {
        let (_, pin) = registry.pins.range_mut((device.handle, 0)..(device.handle, range.end())).next_back()?;
        let partly = "the memory lies partly in a range that is registered";
        (pin.range.end() > address)
            .then(|| Code::InvalidArgument.unless(pin.range.contains(range), partly).map(|()| pin.users += 1))
    })?;
    joined.unwrap_or_else(|| {
        let lease = registry::lease(device)?;
        // SAFETY: the caller vouches for the memory.
        unsafe { lease.pin(range) }?;
        let mut pin = Some(Pin { range, users: 1, lease });
        registry::with(|registry| {
            registry
                .pins
                .entry((device.handle, address))
                .and_modify(|raced| raced.users += 1)
                .or_insert_with(|| pin.take().expect("it is taken once"));
        })
    })
}

pub(crate) fn unpin(device: &Device, address: usize) -> Result {
    non_null(address, "the registered memory")?;
    let last = registry::with(|registry| {
        let (&key, pin) = registry.pins.range_mut((device.handle, 0)..=(device.handle, address)).next_back()?;
        pin.users -= (address < pin.range.end()).then_some(1)?;
        Some((pin.users == 0).then(|| registry.pins.remove(&key)))
    })?;
    last.map(drop).ok_or_else(|| Code::InvalidArgument.because("the memory is not registered with this device"))
}

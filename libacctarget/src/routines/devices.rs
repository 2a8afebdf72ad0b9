//! Routines that choose, describe, start and stop devices.

use crate::device;
use crate::device::{Device, Devices};
use crate::device_type::DeviceType;
use crate::diagnostics::Result;
use crate::prof::{Construct, Reason};
use frontend::intern;
use gcc_abi::source::Site;
use std::ffi::{CStr, c_int};

/// `acc_device_property_t`.
const MEMORY: c_int = 1;
const FREE_MEMORY: c_int = 2;
const SHARED_MEMORY_SUPPORT: c_int = 3;
const NAME: c_int = 0x10001;
const VENDOR: c_int = 0x10002;
const DRIVER: c_int = 0x10003;

pub(crate) fn count(kind: DeviceType) -> Result<c_int> {
    Ok(Devices::get()?.of_type(kind).len() as c_int)
}

pub(crate) fn current_type() -> Result<DeviceType> {
    Ok(Devices::get()?.of_type(DeviceType::CURRENT).first().map_or(DeviceType::NONE, Device::kind))
}

pub(crate) fn set_type(kind: DeviceType) -> Result<()> {
    Devices::get()?.preferred(kind).map(device::select)
}

/// -1 if there is no device of that type.
pub(crate) fn current_number(kind: DeviceType) -> Result<c_int> {
    Ok(Devices::get()?.preferred(kind).map_or(-1, Device::number))
}

/// A negative number means the default one, and `acc_device_none` whichever type is current.
pub(crate) fn set_number(number: c_int, kind: DeviceType) -> Result<()> {
    let (devices, kind) = (Devices::get()?, if kind == DeviceType::NONE { DeviceType::CURRENT } else { kind });
    if number < 0 { devices.select_default(kind) } else { devices.numbered(kind, number).map(device::select) }
}

/// Also makes the device the current one.
pub(crate) fn initialize(site: Site, number: Option<c_int>, kind: DeviceType) -> Result<()> {
    let devices = Devices::get()?;
    let device = number.map_or_else(|| devices.preferred(kind), |number| devices.numbered(kind, number))?;
    device::select(device);
    device.start(site, Construct::Routine, Reason::Explicit).map(drop)
}

pub(crate) fn shut_down(site: Site, number: Option<c_int>, kind: DeviceType) -> Result<()> {
    let devices = Devices::get()?;
    let chosen = match number {
        Some(number) => std::slice::from_ref(devices.numbered(kind, number)?),
        None => devices.of_type(kind),
    };
    if chosen.is_empty() {
        return Err(devices.why_none(kind));
    }
    chosen.iter().try_for_each(|device| device.shut_down(site, Construct::Routine, Reason::Explicit))
}

pub(crate) fn is_running_on(kind: DeviceType) -> bool {
    match crate::compute::running_on() {
        DeviceType::HOST => kind == DeviceType::HOST || kind == DeviceType::NONE,
        actual => kind == actual || kind == DeviceType::NOT_HOST,
    }
}

/// `acc_device_current` names the current device, whatever the number.
fn described(number: c_int, kind: DeviceType) -> Result<Option<&'static Device>> {
    let devices = Devices::get()?;
    Ok(if kind == DeviceType::CURRENT { devices.preferred(kind) } else { devices.numbered(kind, number) }.ok())
}

/// 0 for what is not known.
pub(crate) fn property(number: c_int, kind: DeviceType, property: c_int) -> Result<usize> {
    let Some(device) = described(number, kind)? else { return Ok(0) };
    let memory = device.info().map_or(0, |info| info.memory_bytes as usize);
    Ok(match property {
        MEMORY => memory,
        FREE_MEMORY => free_on_gpu(device).unwrap_or_else(|| memory.saturating_sub(bytes_in_use(device).unwrap_or(0))),
        SHARED_MEMORY_SUPPORT => device.info().is_none().into(),
        _ => 0,
    })
}

fn free_on_gpu(device: &Device) -> Option<usize> {
    Some(device.session()?.get().lease.as_ref()?.free_bytes()? as usize)
}

fn bytes_in_use(device: &Device) -> Option<usize> {
    let session = device.session()?;
    let mappings = session.get().lease.as_ref()?.data().mappings();
    let mapped: usize =
        mappings.iter().filter(|mapping| mapping.lender.is_none()).map(|mapping| mapping.range.len()).sum();
    Some(mapped + session.get().allocations.total_bytes())
}

pub(crate) fn property_text(number: c_int, kind: DeviceType, property: c_int) -> Result<Option<&'static CStr>> {
    Ok(described(number, kind)?.and_then(|device| match property {
        NAME => Some(device.info().map_or(c"host", |info| intern(&info.name))),
        VENDOR if device.kind() == DeviceType::NVIDIA => Some(c"Nvidia"),
        DRIVER if let Some(gpu) = device.info().and_then(|info| info.gpu.as_ref()) => {
            Some(intern(&format!("CUDA Driver {}", gpu.driver_version)))
        }
        VENDOR => Some(c"offload"),
        DRIVER => Some(intern(concat!("offload ", env!("CARGO_PKG_VERSION")))),
        _ => None,
    }))
}

//! Routines that choose, describe, start and stop devices.

use crate::compute;
use crate::device::Device;
use crate::error::Result;
use crate::prof::{Construct, Reason};
use crate::runtime::{DeviceType, Runtime};
use crate::source::Site;
use frontend::{intern, lock};
use std::ffi::{CStr, c_int};

/// `acc_device_property_t`.
const MEMORY: c_int = 1;
const FREE_MEMORY: c_int = 2;
const SHARED_MEMORY_SUPPORT: c_int = 3;
const NAME: c_int = 0x10001;
const VENDOR: c_int = 0x10002;
const DRIVER: c_int = 0x10003;

pub(crate) fn count(kind: DeviceType) -> Result<c_int> {
    Ok(Runtime::get()?.devices(kind).len() as c_int)
}

pub(crate) fn current_type() -> Result<DeviceType> {
    Ok(Runtime::get()?.devices(DeviceType::CURRENT).first().map_or(DeviceType::NONE, Device::kind))
}

pub(crate) fn set_type(kind: DeviceType) -> Result<()> {
    Runtime::get()?.preferred(kind).map(Runtime::choose)
}

/// -1 if there is no device of that type.
pub(crate) fn current_number(kind: DeviceType) -> Result<c_int> {
    Ok(Runtime::get()?.preferred(kind).map_or(-1, Device::number))
}

/// A negative number means the default one, and `acc_device_none` whichever type is current.
pub(crate) fn set_number(number: c_int, kind: DeviceType) -> Result<()> {
    let (runtime, kind) = (Runtime::get()?, if kind == DeviceType::NONE { DeviceType::CURRENT } else { kind });
    if number < 0 { runtime.choose_default(kind) } else { runtime.device(kind, number).map(Runtime::choose) }
}

/// Also makes the device the current one.
pub(crate) fn initialize(site: Site, number: Option<c_int>, kind: DeviceType) -> Result<()> {
    let runtime = Runtime::get()?;
    let device = number.map_or_else(|| runtime.preferred(kind), |number| runtime.device(kind, number))?;
    Runtime::choose(device);
    device.start(site, Construct::Routine, Reason::Explicit).map(drop)
}

pub(crate) fn shut_down(site: Site, number: Option<c_int>, kind: DeviceType) -> Result<()> {
    let runtime = Runtime::get()?;
    let devices = match number {
        Some(number) => std::slice::from_ref(runtime.device(kind, number)?),
        None => {
            Some(runtime.devices(kind)).filter(|devices| !devices.is_empty()).ok_or_else(|| runtime.absence(kind))?
        }
    };
    devices.iter().try_for_each(|device| device.shut_down(site, Construct::Routine, Reason::Explicit))
}

pub(crate) fn is_running_on(kind: DeviceType) -> bool {
    match compute::running_on() {
        DeviceType::HOST => kind == DeviceType::HOST || kind == DeviceType::NONE,
        actual => kind == actual || kind == DeviceType::NOT_HOST,
    }
}

/// `acc_device_current` names the current device, whatever the number.
fn described(number: c_int, kind: DeviceType) -> Result<Option<&'static Device>> {
    let runtime = Runtime::get()?;
    Ok(if kind == DeviceType::CURRENT { runtime.preferred(kind) } else { runtime.device(kind, number) }.ok())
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
    Some(device.running()?.get().lease.as_ref()?.free_bytes()? as usize)
}

fn bytes_in_use(device: &Device) -> Option<usize> {
    let active = device.running()?;
    let mappings = active.get().lease.as_ref()?.data().mappings();
    let mapped: usize =
        mappings.iter().filter(|mapping| mapping.lender.is_none()).map(|mapping| mapping.range.len()).sum();
    Some(mapped + lock(&active.get().allocations).values().sum::<usize>())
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

//! Lists a vendor's GPUs, and reads what is constant about them. It makes no context, and so takes no GPU memory.

use super::api::{Api, CallError, Vendor, output};
use super::table::Status;
use crate::{DeviceInfo, Error, GpuInfo, Result};
use std::ffi::c_int;

/// For each GPU, the driver's handle and the properties.
pub(super) fn list(api: &Api) -> Result<Vec<(c_int, DeviceInfo)>> {
    let kind = api.vendor.kind();
    // SAFETY: each call gets a place for its result.
    let all = || unsafe {
        api.init(0)?;
        let ordinals = 0..output(|count| api.device_count(count))?;
        ordinals.map(|ordinal| describe(api, ordinal)).collect::<Result<Vec<_>, _>>()
    };
    match all() {
        Ok(devices) if devices.is_empty() => Err(Error::NoGpu { kind, cause: None }),
        Ok(devices) => Ok(devices),
        // HIP's `init` calls the device that it did not find invalid.
        Err(error @ CallError { status: Status::NO_DEVICE | Status::INVALID_DEVICE, .. }) => {
            Err(Error::NoGpu { kind, cause: Some(api.explain(error)) })
        }
        Err(error) => Err(Error::DriverStart { kind, cause: api.explain(error) }),
    }
}

fn describe(api: &Api, ordinal: c_int) -> Result<(c_int, DeviceInfo), CallError> {
    let (kind, numbers, mut name) = (api.vendor.kind(), api.vendor.numbers(), [0u8; 256]);
    // SAFETY: each call gets a place for its result, and the true size of the name's.
    let (device, memory, uuid, version) = unsafe {
        let device = output(|device| api.device(device, ordinal))?;
        api.device_name(name.as_mut_ptr().cast(), name.len() as c_int, device)?;
        let (memory, uuid) =
            (output(|bytes| api.device_memory(bytes, device))?, output(|id| api.device_uuid(id, device)));
        (device, memory, uuid, output(|version| api.driver_version(version))?)
    };
    // SAFETY: the call gets a place for its result.
    let attribute = |which| output(|value| unsafe { api.attribute(value, which, device) }).map(c_int::cast_unsigned);
    let (major, minor) = (attribute(numbers.major)?, attribute(numbers.minor)?);
    let architecture = match api.vendor {
        Vendor::Nvidia => format!("sm_{major}{minor}"),
        Vendor::Amd => amd_target(api, device).unwrap_or_else(|| format!("gfx{major}{minor}?")),
    };
    let (release, update) = api.vendor.split_version(version);
    let gpu = GpuInfo {
        warp_size: attribute(numbers.warp_size)?.max(1),
        max_group_threads: attribute(numbers.max_group_threads)?,
        max_groups: attribute(numbers.max_groups)?,
        max_unit_threads: attribute(numbers.max_unit_threads)?,
        unit_registers: attribute(numbers.unit_registers).unwrap_or(0),
        group_shared_bytes: attribute(numbers.group_shared_bytes)?,
        clock_khz: attribute(numbers.clock).unwrap_or(0),
        memory_clock_khz: attribute(numbers.memory_clock).unwrap_or(0),
        driver_version: format!("{release}.{update}"),
    };
    let info = DeviceInfo {
        kind,
        name: text(&name),
        uid: uuid.map_or_else(|_| format!("{kind}-{ordinal}").to_uppercase(), |uuid| uid(api.vendor, uuid)),
        architecture,
        compute_units: attribute(numbers.compute_units)? as usize,
        memory_bytes: memory as u64,
        reaches_host_memory: attribute(numbers.pageable_memory_access).is_ok_and(|can| can != 0),
        gpu: Some(gpu),
    };
    Ok((device, info))
}

/// A name such as `gfx90a:sramecc+:xnack-`. No attribute has it, and the structure that does is laid out differently in
/// each version of HIP. So that gets more room than any needs, and is searched.
fn amd_target(api: &Api, device: c_int) -> Option<String> {
    let mut properties = [0u64; 1024];
    // SAFETY: the buffer is aligned, and several times the size of any version's structure.
    unsafe { api.properties(properties.as_mut_ptr(), device) }.ok()?;
    let bytes: &[u8] = object::bytes_of_slice(&properties);
    let start = bytes.windows(4).rposition(|window| matches!(window, [b'g', b'f', b'x', b'1'..=b'9']))?;
    Some(text(&bytes[start..]))
}

/// As the vendor's own tools write it.
fn uid(vendor: Vendor, uuid: [u8; 16]) -> String {
    if vendor == Vendor::Amd && uuid.iter().all(u8::is_ascii_hexdigit) {
        return format!("GPU-{}", text(&uuid));
    }
    let digits = format!("{:032x}", u128::from_be_bytes(uuid));
    format!("GPU-{}", [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-"))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}

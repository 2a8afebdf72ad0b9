//! The list of devices.

use crate::backend::cpu;
use crate::{Device, DeviceId, Error, Result};
use std::sync::OnceLock;

const CPU_DEVICES_SETTING: &str = "OFFLOAD_CPU_DEVICES";
const DEFAULT_CPU_DEVICES: usize = 4;

/// A set of devices. Listing them starts none.
pub struct Platform {
    devices: Vec<Device>,
}

impl Platform {
    /// The most CPU devices that `OFFLOAD_CPU_DEVICES` can ask for.
    pub const MAX_CPU_DEVICES: usize = 64;

    /// The devices that all front ends in this process share.
    pub fn global() -> Result<&'static Self> {
        static GLOBAL: OnceLock<Result<Platform>> = OnceLock::new();
        GLOBAL.get_or_init(|| cpu_device_count().map(Self::with_cpu_devices)).as_ref().map_err(Error::clone)
    }

    /// A private set of CPU devices, which shares nothing with [`Platform::global`].
    pub fn with_cpu_devices(count: usize) -> Self {
        let devices = cpu::discover(count).enumerate();
        Self { devices: devices.map(|(number, (info, driver))| Device::new(DeviceId(number), info, driver)).collect() }
    }

    /// The devices, each at the index of its [`DeviceId`].
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }
}

fn cpu_device_count() -> Result<usize> {
    let value = std::env::var_os(CPU_DEVICES_SETTING).unwrap_or_default();
    let value = value.to_string_lossy();
    if value.trim().is_empty() {
        return Ok(DEFAULT_CPU_DEVICES);
    }
    let count = value.trim().parse().ok().filter(|&count| count <= Platform::MAX_CPU_DEVICES);
    count.ok_or_else(|| Error::BadSetting {
        name: CPU_DEVICES_SETTING,
        value: value.into_owned(),
        expected: format!("a whole number from 0 to {}", Platform::MAX_CPU_DEVICES),
    })
}

//! The lists of devices, one for each back end.

use crate::backend::gpu::{self, Vendor};
use crate::backend::{Driver, cpu};
use crate::{Device, DeviceId, DeviceInfo, DeviceKind, Error, Result};
use std::sync::{Arc, OnceLock};

const CPU_DEVICES_SETTING: &str = "OFFLOAD_CPU_DEVICES";
const DEFAULT_CPU_DEVICES: usize = 4;

/// A set of devices of one kind. Listing them starts none.
pub struct Platform {
    devices: Vec<Device>,
}

impl Platform {
    /// The most CPU devices that `OFFLOAD_CPU_DEVICES` can ask for.
    pub const MAX_CPU_DEVICES: usize = 64;

    /// The CPU devices that all front ends in this process share.
    pub fn global() -> Result<&'static Self> {
        Self::of(DeviceKind::Cpu)
    }

    /// The devices of one kind that all front ends in this process share.
    ///
    /// The first call for a kind of GPU opens its driver. If there is no such GPU, the error says why.
    pub fn of(kind: DeviceKind) -> Result<&'static Self> {
        static ALL: [OnceLock<Result<Platform>>; DeviceKind::ALL.len()] = [const { OnceLock::new() }; _];
        let discover = || match kind {
            DeviceKind::Cpu => cpu_device_count().map(Self::with_cpu_devices),
            DeviceKind::Cuda => gpu::discover(Vendor::Nvidia).map(Self::new),
            DeviceKind::Hip => gpu::discover(Vendor::Amd).map(Self::new),
        };
        ALL[kind as usize].get_or_init(discover).as_ref().map_err(Error::clone)
    }

    /// A private set of CPU devices, which shares nothing with [`Platform::global`].
    pub fn with_cpu_devices(count: usize) -> Self {
        Self::new(cpu::discover(count))
    }

    fn new(found: impl IntoIterator<Item = (DeviceInfo, Arc<dyn Driver>)>) -> Self {
        let device =
            |(index, (info, driver)): (_, (DeviceInfo, _))| Device::new(DeviceId::new(info.kind, index), info, driver);
        Self { devices: found.into_iter().enumerate().map(device).collect() }
    }

    /// The devices, each at its [`DeviceId::index`].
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

//! The lists of devices, one for each back end.

use crate::backend::gpu::{self, Vendor};
use crate::backend::{Driver, cpu, isolated};
use crate::started::StartedDevice;
use crate::{Device, DeviceId, DeviceInfo, DeviceKind, Error, Result, settings};
use std::sync::{Arc, OnceLock};

const DEFAULT_CPU_DEVICES: usize = 4;

static SHARED: [OnceLock<Result<Platform>>; DeviceKind::ALL.len()] = [const { OnceLock::new() }; _];
static HOST: OnceLock<Device> = OnceLock::new();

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
        let discover = || match kind {
            DeviceKind::Cpu => Ok(Self::new(cpu::discover(cpu_device_count()?, cpu_memory()?))),
            DeviceKind::Isolated => Ok(Self::new(isolated::discover(cpu_device_count()?, cpu_memory()?))),
            DeviceKind::Cuda => gpu::discover(Vendor::Nvidia).map(Self::new),
            DeviceKind::Hip => gpu::discover(Vendor::Amd).map(Self::new),
        };
        // Discover outside `get_or_init`: it takes the dynamic loader's lock, whose holder could be waiting here.
        let slot = &SHARED[kind as usize];
        let platform = slot.get().unwrap_or_else(|| {
            let found = discover();
            slot.get_or_init(|| found)
        });
        platform.as_ref().map_err(Error::clone)
    }

    /// Opens the driver for a kind of GPU and does not start it, so the process may still `fork`. Other kinds have none.
    ///
    /// HIP ends in exit handlers that it registers as it is opened, so older handlers cannot use its devices.
    pub fn open_driver(kind: DeviceKind) -> Result<()> {
        match kind {
            DeviceKind::Cpu | DeviceKind::Isolated => Ok(()),
            DeviceKind::Cuda => gpu::open(Vendor::Nvidia),
            DeviceKind::Hip => gpu::open(Vendor::Amd),
        }
    }

    /// A CPU device that is on no platform's list, for an interface in which the host has queues and memory too.
    pub fn host_device() -> &'static Device {
        HOST.get().unwrap_or_else(|| {
            let (info, driver) = cpu::discover(1, None).next().expect("one was asked for");
            HOST.get_or_init(|| Device::new(DeviceId::HOST, info, driver, find_started))
        })
    }

    /// The shared CPU devices that have been asked for so far.
    pub(crate) fn known_cpu_devices() -> impl Iterator<Item = &'static Device> {
        let listed = SHARED[DeviceKind::Cpu as usize].get().and_then(|platform| platform.as_ref().ok());
        listed.into_iter().flat_map(Self::devices).chain(HOST.get())
    }

    /// A private set of CPU devices, which shares nothing with [`Platform::global`].
    pub fn with_cpu_devices(count: usize) -> Self {
        Self::new(cpu::discover(count, None))
    }

    fn new(found: impl IntoIterator<Item = (DeviceInfo, Arc<dyn Driver>)>) -> Self {
        let mut devices = Vec::new();
        for (info, driver) in found {
            devices.push(Device::new(DeviceId::new(info.kind, devices.len()), info, driver, find_started));
        }
        Self { devices }
    }

    /// The devices, each at its [`DeviceId::index`].
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }
}

fn find_started(device: DeviceId) -> Result<Option<Arc<StartedDevice>>> {
    Ok(Platform::of(device.kind())?.devices().get(device.index()).and_then(Device::started_device))
}

fn cpu_device_count() -> Result<usize> {
    let expected = format!("a whole number from 0 to {}", Platform::MAX_CPU_DEVICES);
    let parse = |value: &str| value.parse().ok().filter(|&count| count <= Platform::MAX_CPU_DEVICES);
    Ok(settings::read("OFFLOAD_CPU_DEVICES", &expected, parse)?.unwrap_or(DEFAULT_CPU_DEVICES))
}

fn cpu_memory() -> Result<Option<u64>> {
    settings::read("OFFLOAD_CPU_MEMORY", "a number of bytes above 0, such as 4096, 512M or 2GiB", |value| {
        settings::bytes(value).filter(|&bytes| bytes > 0)
    })
}

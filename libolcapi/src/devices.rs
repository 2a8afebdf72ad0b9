//! The devices and platforms that the interface lists.

use crate::error::{Code, Result};
use crate::handle::Handle;
use frontend::sync::race_to_fill;
use liboffload::{DeviceKind, DevicePtr, Place};
use std::sync::OnceLock;

static DEVICES: OnceLock<Result<Vec<Device>, liboffload::Error>> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backend {
    Core(DeviceKind),
    /// Stands for the host's memory in a copy. It runs no programs.
    Host,
}

pub(crate) struct Device {
    pub(crate) handle: Handle,
    pub(crate) platform: Handle,
    pub(crate) backend: Backend,
    /// For the host, a CPU device of its own, which gives it queues and memory.
    pub(crate) core: &'static liboffload::Device,
}

impl Device {
    pub(crate) fn all() -> Result<&'static [Self]> {
        Ok(race_to_fill(&DEVICES, discover, |_| {}).as_deref().map_err(Clone::clone)?)
    }

    pub(crate) fn get(handle: Handle) -> Result<&'static Self> {
        handle.resolve("device", Code::InvalidDevice, || Self::listed().iter().find(|device| device.handle == handle))
    }

    fn listed() -> &'static [Self] {
        DEVICES.get().and_then(|devices| devices.as_deref().ok()).unwrap_or_default()
    }

    pub(crate) fn place(&self, address: usize) -> Place {
        match self.backend {
            Backend::Core(_) => Place::Device(self.core.id(), DevicePtr(address)),
            Backend::Host => Place::Host(address),
        }
    }

    pub(crate) fn expect_same(&self, other: &Self, what: &str) -> Result {
        if self.handle == other.handle {
            return Ok(());
        }
        Err(Code::InvalidDevice.because(format!("the {what} belongs to another device")))
    }

    pub(crate) fn refuse_if_host(&self, what: &str) -> Result {
        if self.backend != Backend::Host {
            return Ok(());
        }
        Err(Code::Unsupported.because(format!("the host device cannot {what}; use a CPU device or a GPU")))
    }
}

pub(crate) fn platform(handle: Handle) -> Result<Backend> {
    let member = || Device::listed().iter().find(|device| device.platform == handle);
    Ok(handle.resolve("platform", Code::InvalidPlatform, member)?.backend)
}

fn discover() -> liboffload::Result<Vec<Device>> {
    let gpus = [DeviceKind::Cuda, DeviceKind::Hip]
        .into_iter()
        .filter_map(|kind| Some((Backend::Core(kind), liboffload::Platform::of(kind).ok()?.devices())));
    let cpus = (Backend::Core(DeviceKind::Cpu), liboffload::Platform::global()?.devices());
    let host = (Backend::Host, std::slice::from_ref(liboffload::Platform::host_device()));
    let members = |(backend, devices): (_, &'static [liboffload::Device])| {
        let platform = Handle::next();
        devices.iter().map(move |core| Device { handle: Handle::next(), platform, backend, core })
    };
    Ok(gpus.chain([cpus, host]).flat_map(members).collect())
}

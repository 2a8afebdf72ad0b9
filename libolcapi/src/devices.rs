//! The devices and platforms that the interface lists.

use crate::error::{Code, Result};
use crate::handle::Handle;
use frontend::plugin::host::{self, Language};
use frontend::plugin::{self, MemoryModel, RoutineSupervisor};
use frontend::sync::race_to_fill;
use liboffload::{DeviceKind, DevicePtr, Lease, Place};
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
    pub(crate) plugins: host::Device,
    /// While there is one, each call finishes its work before it returns.
    pub(crate) supervisor: Option<&'static dyn RoutineSupervisor>,
}

impl Device {
    pub(crate) fn all() -> Result<&'static [Self]> {
        Ok(race_to_fill(&DEVICES, discover, |_| {}).as_deref().map_err(Clone::clone)?)
    }

    pub(crate) fn get(handle: Handle) -> Result<&'static Self> {
        handle.resolve("device", Code::InvalidDevice, || Self::listed().iter().find(|device| device.handle == handle))
    }

    /// A new lease. The first one initialises the device for plugins.
    pub(crate) fn lease(&'static self) -> Result<Lease> {
        let lease = self.core.lease().inspect_err(|error| {
            if self.backend == Backend::Core(DeviceKind::Isolated) {
                plugin::left_to_host(error);
            }
        })?;
        if self.supervisor.is_some() {
            // A block that is used again would hide a use after its release.
            lease.set_pool_threshold(0);
        }
        self.show_to_plugins();
        Ok(lease)
    }

    pub(crate) fn show_to_plugins(&'static self) {
        host::start(Language::Ol);
        self.plugins.initialize();
    }

    /// Empty until the program has asked for the devices.
    pub(crate) fn listed() -> &'static [Self] {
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

/// Isolated devices take the place of CPU devices if the user prefers them. The languages report a bad setting.
fn chosen_cpu_kind() -> DeviceKind {
    let chosen = frontend::settings::device_kinds().ok().flatten().unwrap_or_default();
    chosen.into_iter().find(|kind| matches!(kind, DeviceKind::Cpu | DeviceKind::Isolated)).unwrap_or(DeviceKind::Cpu)
}

fn discover() -> liboffload::Result<Vec<Device>> {
    let gpus = [DeviceKind::Cuda, DeviceKind::Hip]
        .into_iter()
        .filter_map(|kind| Some((Backend::Core(kind), liboffload::Platform::of(kind).ok()?.devices())));
    let supervisor = plugin::supervisor();
    let cpu_kind = supervisor.map_or_else(chosen_cpu_kind, |supervisor| supervisor.device_kind(MemoryModel::Separate));
    let cpus = (Backend::Core(cpu_kind), liboffload::Platform::of(cpu_kind)?.devices());
    let host = (Backend::Host, std::slice::from_ref(liboffload::Platform::host_device()));
    let mut listed = Vec::new();
    for (backend, devices) in gpus.chain([cpus, host]) {
        let platform = Handle::next();
        for core in devices {
            let device = (backend != Backend::Host).then_some(core);
            let plugins = host::Device::new(Language::Ol, listed.len() as i32, device);
            let supervisor = device.and(supervisor).and_then(|supervisor| supervisor.of_routines());
            listed.push(Device { handle: Handle::next(), platform, backend, core, plugins, supervisor });
        }
    }
    Ok(listed)
}

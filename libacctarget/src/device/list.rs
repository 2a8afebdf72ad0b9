//! The devices of each type, and which of them a type and a number stand for.

use super::{Device, selection};
use crate::device_type::DeviceType;
use crate::diagnostics::{Error, Result};
use crate::settings::Settings;
use frontend::plugin::{self, MemoryModel};
use frontend::sync::race_to_fill;
use gcc_abi::{declared, program, ptx};
use host_process::fork::Generation;
use liboffload::{DeviceKind, Platform};
use std::ffi::c_int;
use std::sync::OnceLock;

static DEVICES: OnceLock<liboffload::Result<Devices>> = OnceLock::new();

pub(crate) struct Devices {
    settings: &'static Settings,
    host: Device,
    cpus: Vec<Device>,
    /// Looked for when they are first needed, since starting the driver is slow.
    gpus: OnceLock<liboffload::Result<Vec<Device>>>,
    /// The type that `acc_device_not_host` stands for, if it has devices.
    accelerator_type: OnceLock<Option<DeviceType>>,
    process: Generation,
}

impl Devices {
    #[inline]
    pub(crate) fn get() -> Result<&'static Self> {
        // Not `get_or_init`, since choosing the kind needs the dynamic loader.
        race_to_fill(&DEVICES, Self::new, |_| {}).as_ref().map_err(|error| error.clone().into())
    }

    /// `None` if OpenACC has not been used. A forked child gets `None` too, since its devices are the parent's.
    pub(super) fn of_this_process() -> Option<&'static Self> {
        DEVICES.get()?.as_ref().ok().filter(|devices| devices.process.is_current())
    }

    fn new() -> liboffload::Result<Self> {
        let settings = Settings::get()?;
        let kind = cpu_kind(settings);
        let cpus = Platform::of(kind.unwrap_or(DeviceKind::Cpu))?.devices();
        if settings.device_type == Some(DeviceType::HOST) || cpus.is_empty() {
            plugin::left_to_host(
                "OpenACC's device is the host; see ACC_DEVICE_TYPE, OMP_TARGET_OFFLOAD and OFFLOAD_CPU_DEVICES",
            );
        }
        Ok(Self {
            settings,
            host: Device::new(None),
            cpus: if kind.is_some() { cpus.iter().map(|cpu| Device::new(Some(cpu))).collect() } else { Vec::new() },
            gpus: OnceLock::new(),
            accelerator_type: OnceLock::new(),
            process: Generation::current(),
        })
    }

    pub(crate) fn host(&self) -> &Device {
        &self.host
    }

    /// The GPUs that have been found so far. This never starts the driver.
    pub(super) fn known_gpus(&self) -> &[Device] {
        self.gpus.get().and_then(|gpus| gpus.as_deref().ok()).unwrap_or_default()
    }

    /// `None` if the program has kernels and no code for them, unless the user has asked for them. gcc writes no PTX for a
    /// program that only moves data, and leaves the computing to a vendor's library.
    fn gpus(&self) -> Option<&liboffload::Result<Vec<Device>>> {
        let find = || {
            let devices = Platform::of(DeviceKind::Cuda)?.devices();
            devices.iter().map(|device| ptx::check_fit(device).map(|()| Device::new(Some(device)))).collect()
        };
        let is_wanted = match &self.settings.device_kinds {
            Some(kinds) => kinds.contains(&DeviceKind::Cuda),
            None => ptx::is_registered() || self.gpus.get().is_some() || !program::has_kernels(),
        };
        is_wanted.then(|| race_to_fill(&self.gpus, find, |_| {}))
    }

    fn accelerator_type(&self) -> Option<DeviceType> {
        let if_it_has_devices = |kind: &DeviceKind| match kind {
            DeviceKind::Cpu | DeviceKind::Isolated => (!self.cpus.is_empty()).then_some(DeviceType::CPU),
            DeviceKind::Cuda => self.gpus()?.is_ok().then_some(DeviceType::NVIDIA),
            _ => None,
        };
        let warn = |_: &_| {
            if let Some(Err(error)) = self.gpus.get()
                && (ptx::is_registered() || self.settings.device_kinds.is_some())
            {
                frontend::line(format_args!("warning: {}", Error::GoingWithoutGpu(Box::new(error.clone()))));
            }
        };
        let order = self.settings.device_kinds.as_deref().unwrap_or(&[DeviceKind::Cuda, DeviceKind::Cpu]);
        *race_to_fill(&self.accelerator_type, || order.iter().find_map(if_it_has_devices), warn)
    }

    /// Replaces `acc_device_current`, `acc_device_default` and `acc_device_not_host` with the type that they stand for.
    fn resolve(&self, kind: DeviceType) -> DeviceType {
        match kind {
            DeviceType::CURRENT => selection::current().map_or_else(|| self.resolve(DeviceType::DEFAULT), Device::kind),
            DeviceType::DEFAULT => match self.settings.device_type {
                Some(named) => self.resolve(named),
                None => self.accelerator_type().unwrap_or(DeviceType::HOST),
            },
            DeviceType::NOT_HOST => self.accelerator_type().unwrap_or(kind),
            _ => kind,
        }
    }

    pub(crate) fn of_type(&self, kind: DeviceType) -> &[Device] {
        match self.resolve(kind) {
            DeviceType::HOST => std::slice::from_ref(&self.host),
            DeviceType::CPU => &self.cpus,
            DeviceType::NVIDIA => self.gpus().and_then(|gpus| gpus.as_deref().ok()).unwrap_or_default(),
            _ => &[],
        }
    }

    /// Why there is no device of a type.
    pub(crate) fn why_none(&self, kind: DeviceType) -> Error {
        if kind != DeviceType::NVIDIA {
            return Error::NoSuchType(kind);
        }
        match self.gpus() {
            Some(Err(error)) => error.clone().into(),
            None if self.settings.device_kinds.is_none() => Error::NoPtxAtAll,
            _ => Error::NoSuchType(kind),
        }
    }

    pub(crate) fn numbered(&self, kind: DeviceType, number: c_int) -> Result<&Device> {
        let devices = self.of_type(kind);
        usize::try_from(number).ok().and_then(|index| devices.get(index)).ok_or_else(|| {
            let kind = if kind == DeviceType::NOT_HOST { kind } else { self.resolve(kind) };
            match devices.len() {
                0 => self.why_none(kind),
                count => Error::NoSuchDevice { number, kind, count },
            }
        })
    }

    /// The device of a type that this thread would use.
    pub(crate) fn preferred(&self, kind: DeviceType) -> Result<&Device> {
        let number = match self.resolve(kind) {
            resolved @ (DeviceType::CPU | DeviceType::NVIDIA) => {
                selection::number(resolved).unwrap_or(self.settings.device_number)
            }
            _ => 0,
        };
        self.numbered(kind, number)
    }

    /// This thread's device. It becomes the default one if the thread has chosen none.
    #[inline]
    pub(crate) fn current() -> Result<&'static Device> {
        if let Some(device) = selection::current() {
            return Ok(device);
        }
        let device = Self::get()?.preferred(DeviceType::DEFAULT)?;
        selection::select(device);
        Ok(device)
    }

    /// Makes this thread use the default device of a type.
    pub(crate) fn select_default(&'static self, kind: DeviceType) -> Result<()> {
        selection::set_number(self.resolve(kind), None);
        self.preferred(kind).map(selection::select)
    }
}

/// The kind of the devices of `acc_device_cpu`. `None` if the user has left those out.
fn cpu_kind(settings: &Settings) -> Option<DeviceKind> {
    let kinds = settings.device_kinds.as_deref().unwrap_or(&[DeviceKind::Cpu]);
    let chosen = kinds.iter().copied().find(|kind| matches!(kind, DeviceKind::Cpu | DeviceKind::Isolated))?;
    Some(match plugin::supervisor() {
        Some(supervisor) => supervisor.device_kind(MemoryModel::Separate),
        None if chosen == DeviceKind::Isolated => declared::isolated_or_cpu(),
        None => chosen,
    })
}

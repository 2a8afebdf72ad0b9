//! The front end's settings and devices, and each thread's choice among them.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::prof;
use frontend::settings;
use liboffload::Platform;
use std::cell::Cell;
use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;

/// `acc_device_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct DeviceType(c_int);

impl DeviceType {
    pub(crate) const CURRENT: Self = Self(-1);
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const DEFAULT: Self = Self(1);
    pub(crate) const HOST: Self = Self(2);
    /// gcc once had this number for a host device with its own memory.
    pub(crate) const CPU: Self = Self(3);
    pub(crate) const NOT_HOST: Self = Self(4);

    const NAMES: [(Self, &str); 7] = [
        (Self::NONE, "none"),
        (Self::DEFAULT, "default"),
        (Self::HOST, "host"),
        (Self::CPU, "cpu"),
        (Self::NOT_HOST, "not_host"),
        (Self(5), "nvidia"),
        (Self(8), "radeon"),
    ];
}

impl fmt::Display for DeviceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.iter().find(|(kind, _)| kind == self) {
            Some((_, name)) => write!(f, "acc_device_{name}"),
            None => self.0.fmt(f),
        }
    }
}

thread_local! {
    static CURRENT: Cell<Option<&'static Device>> = const { Cell::new(None) };
    /// Remembered while the host is current.
    static CPU_NUMBER: Cell<Option<c_int>> = const { Cell::new(None) };
}

static RUNTIME: OnceLock<liboffload::Result<Runtime>> = OnceLock::new();

pub(crate) struct Runtime {
    host: [Device; 1],
    cpus: Vec<Device>,
    default_type: DeviceType,
    default_number: c_int,
    pub(crate) translates_pointers: bool,
    process: u32,
}

impl Runtime {
    #[inline]
    pub(crate) fn get() -> Result<&'static Self> {
        RUNTIME.get_or_init(Self::new).as_ref().map_err(|error| error.clone().into())
    }

    fn new() -> liboffload::Result<Self> {
        let cpus: Vec<_> = Platform::global()?.devices().iter().map(|device| Device::new(Some(device))).collect();
        let named = |value: &str| Some(DeviceType::NAMES[1..].iter().find(|(_, name)| *name == value)?.0);
        let default_type = match settings::read("ACC_DEVICE_TYPE", "cpu, host, not_host or default", named)? {
            None | Some(DeviceType::DEFAULT) => {
                if cpus.is_empty() {
                    DeviceType::HOST
                } else {
                    DeviceType::CPU
                }
            }
            Some(chosen) => chosen,
        };
        let number = |value: &str| value.parse().ok().filter(|&number: &c_int| number >= 0);
        let switch = |value: &str| ["0", "1"].contains(&value).then(|| value == "1");
        Ok(Self {
            host: [Device::new(None)],
            cpus,
            default_type,
            process: std::process::id(),
            default_number: settings::read("ACC_DEVICE_NUM", "a device number", number)?.unwrap_or(0),
            translates_pointers: settings::read("OFFLOAD_ACC_TRANSLATE_POINTERS", "0 or 1", switch)?.unwrap_or(true),
        })
    }

    pub(crate) fn host(&self) -> &Device {
        &self.host[0]
    }

    fn concrete(&self, kind: DeviceType) -> DeviceType {
        match kind {
            DeviceType::CURRENT => CURRENT.get().map_or(self.default_type, Device::kind),
            DeviceType::DEFAULT => self.default_type,
            _ => kind,
        }
    }

    pub(crate) fn devices(&self, kind: DeviceType) -> &[Device] {
        match self.concrete(kind) {
            DeviceType::HOST => &self.host,
            DeviceType::CPU | DeviceType::NOT_HOST => &self.cpus,
            _ => &[],
        }
    }

    pub(crate) fn device(&self, kind: DeviceType, number: c_int) -> Result<&Device> {
        let (devices, kind) = (self.devices(kind), self.concrete(kind));
        let refusal = || match devices.len() {
            0 => Error::NoSuchType(kind),
            count => Error::NoSuchDevice { number, kind, count },
        };
        usize::try_from(number).ok().and_then(|index| devices.get(index)).ok_or_else(refusal)
    }

    /// The device of a type that this thread would use.
    pub(crate) fn preferred(&self, kind: DeviceType) -> Result<&Device> {
        let is_host = self.concrete(kind) == DeviceType::HOST;
        self.device(kind, if is_host { 0 } else { CPU_NUMBER.get().unwrap_or(self.default_number) })
    }

    #[inline]
    pub(crate) fn current() -> Result<&'static Device> {
        match CURRENT.get() {
            Some(device) => Ok(device),
            None => Self::get()?.preferred(DeviceType::DEFAULT).inspect(|device| CURRENT.set(Some(device))),
        }
    }

    /// Makes this thread use `device`.
    pub(crate) fn choose(device: &'static Device) {
        CURRENT.set(Some(device));
        if device.kind() == DeviceType::CPU {
            CPU_NUMBER.set(Some(device.number()));
        }
    }

    /// Makes this thread use the default device of a type.
    pub(crate) fn choose_default(&'static self, kind: DeviceType) -> Result<()> {
        if self.concrete(kind) != DeviceType::HOST {
            CPU_NUMBER.set(None);
        }
        self.preferred(kind).map(Self::choose)
    }
}

/// Finishes queued work, and gives the tools their last events.
pub(crate) fn shut_down() {
    let Some(Ok(runtime)) = RUNTIME.get() else { return };
    // A forked child has none of the queues' threads, so it would wait for ever.
    if runtime.process != std::process::id() {
        return;
    }
    runtime.cpus.iter().chain(&runtime.host).for_each(Device::end);
    prof::end(runtime.preferred(DeviceType::CURRENT).unwrap_or(runtime.host()));
}

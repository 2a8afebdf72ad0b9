//! The front end's settings and devices, and each thread's choice among them.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::{exit, gpu, prof};
use frontend::settings::{self, Ignored};
use frontend::shake::Shaker;
use frontend::sync::race_to_fill;
use host_process::fork::Generation;
use liboffload::{DeviceKind, Platform};
use std::cell::Cell;
use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;
use std::thread::LocalKey;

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
    pub(crate) const NVIDIA: Self = Self(5);

    const NAMES: [(Self, &str); 7] = [
        (Self::NONE, "none"),
        (Self::DEFAULT, "default"),
        (Self::HOST, "host"),
        (Self::CPU, "cpu"),
        (Self::NOT_HOST, "not_host"),
        (Self::NVIDIA, "nvidia"),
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
    /// Remembered while a device of another type is current.
    static CPU_NUMBER: Cell<Option<c_int>> = const { Cell::new(None) };
    static GPU_NUMBER: Cell<Option<c_int>> = const { Cell::new(None) };
}

fn remembered_number(kind: DeviceType) -> Option<&'static LocalKey<Cell<Option<c_int>>>> {
    match kind {
        DeviceType::CPU => Some(&CPU_NUMBER),
        DeviceType::NVIDIA => Some(&GPU_NUMBER),
        _ => None,
    }
}

const IGNORED: [Ignored; 2] = [
    Ignored { names: &["GOMP_DEBUG"], reason: "`offload record` shows what OpenACC does on this runtime" },
    Ignored { names: &["GOMP_NVPTX_JIT"], reason: "the driver compiles PTX with its own defaults" },
];

static RUNTIME: OnceLock<liboffload::Result<Runtime>> = OnceLock::new();

pub(crate) struct Runtime {
    host: [Device; 1],
    cpus: Vec<Device>,
    /// Looked for when they are first of use, since starting the driver is slow.
    gpus: OnceLock<liboffload::Result<Vec<Device>>>,
    /// From `OFFLOAD_DEVICE_KINDS`.
    kinds: Option<Vec<DeviceKind>>,
    /// From `ACC_DEVICE_TYPE`.
    named_type: Option<DeviceType>,
    /// The type that `acc_device_not_host` stands for, if it has devices.
    accelerators: OnceLock<Option<DeviceType>>,
    default_number: c_int,
    pub(crate) translates_pointers: bool,
    pub(crate) shaker: Option<Shaker>,
    process: Generation,
}

impl Runtime {
    #[inline]
    pub(crate) fn get() -> Result<&'static Self> {
        RUNTIME.get_or_init(Self::new).as_ref().map_err(|error| error.clone().into())
    }

    fn new() -> liboffload::Result<Self> {
        // gcc's kernels are functions of the program, which cannot move to a helper.
        let in_process = |kind| if kind == DeviceKind::Isolated { DeviceKind::Cpu } else { kind };
        let kinds = settings::device_kinds()?.map(|kinds| Vec::from_iter(kinds.into_iter().map(in_process)));
        let cpus = Platform::global()?
            .devices()
            .iter()
            .filter(|_| kinds.as_ref().is_none_or(|kinds| kinds.contains(&DeviceKind::Cpu)));
        let cpus = cpus.map(|device| Device::new(Some(device))).collect();
        let named = |value: &str| Some(DeviceType::NAMES[1..].iter().find(|(_, name)| *name == value)?.0);
        let named_type = settings::read("ACC_DEVICE_TYPE", "nvidia, cpu, host, not_host or default", named)?;
        // libgomp then has no device for OpenACC either.
        let is_disabled = settings::read("OMP_TARGET_OFFLOAD", "", |value| Some(value == "disabled"))? == Some(true);
        let named_type =
            named_type.filter(|&kind| kind != DeviceType::DEFAULT).or(is_disabled.then_some(DeviceType::HOST));
        if named_type == Some(DeviceType::HOST) || Platform::global()?.devices().is_empty() {
            frontend::plugin::left_to_host(
                "OpenACC's device is the host; see ACC_DEVICE_TYPE, OMP_TARGET_OFFLOAD and OFFLOAD_CPU_DEVICES",
            );
        }
        IGNORED.iter().for_each(Ignored::warn);
        let number = |value: &str| settings::parse_number(value).filter(|&number: &c_int| number >= 0);
        let switch = |value: &str| ["0", "1"].contains(&value).then(|| value == "1");
        Ok(Self {
            host: [Device::new(None)],
            cpus,
            gpus: OnceLock::new(),
            kinds,
            named_type,
            accelerators: OnceLock::new(),
            shaker: Shaker::from_environment()?,
            process: Generation::current(),
            default_number: settings::read_or_warn("ACC_DEVICE_NUM", "a device number", number).unwrap_or(0),
            translates_pointers: settings::read("OFFLOAD_ACC_TRANSLATE_POINTERS", "0 or 1", switch)?.unwrap_or(true),
        })
    }

    pub(crate) fn host(&self) -> &Device {
        &self.host[0]
    }

    /// `None` unless the program has code for them, or the user has asked for them.
    fn gpus(&self) -> Option<&liboffload::Result<Vec<Device>>> {
        let find = || {
            let devices = Platform::of(DeviceKind::Cuda)?.devices();
            devices.iter().map(|device| gpu::check_fit(device).map(|()| Device::new(Some(device)))).collect()
        };
        let is_wanted = self.kinds.as_ref().map_or_else(gpu::has_code, |kinds| kinds.contains(&DeviceKind::Cuda));
        is_wanted.then(|| race_to_fill(&self.gpus, find, |_| {}))
    }

    fn accelerators(&self) -> Option<DeviceType> {
        let has_devices = |kind: &DeviceKind| match kind {
            DeviceKind::Cpu => (!self.cpus.is_empty()).then_some(DeviceType::CPU),
            DeviceKind::Cuda => self.gpus()?.is_ok().then_some(DeviceType::NVIDIA),
            _ => None,
        };
        let warn = |_: &_| {
            if let Some(Err(error)) = self.gpus.get() {
                frontend::line(format_args!("warning: {}", Error::GoingWithoutGpu(Box::new(error.clone()))));
            }
        };
        let order = self.kinds.as_deref().unwrap_or(&[DeviceKind::Cuda, DeviceKind::Cpu]);
        *race_to_fill(&self.accelerators, || order.iter().find_map(has_devices), warn)
    }

    fn concrete(&self, kind: DeviceType) -> DeviceType {
        match kind {
            DeviceType::CURRENT => CURRENT.get().map_or_else(|| self.concrete(DeviceType::DEFAULT), Device::kind),
            DeviceType::DEFAULT => match self.named_type {
                Some(named) => self.concrete(named),
                None => self.accelerators().unwrap_or(DeviceType::HOST),
            },
            DeviceType::NOT_HOST => self.accelerators().unwrap_or(kind),
            _ => kind,
        }
    }

    pub(crate) fn devices(&self, kind: DeviceType) -> &[Device] {
        match self.concrete(kind) {
            DeviceType::HOST => &self.host,
            DeviceType::CPU => &self.cpus,
            DeviceType::NVIDIA => self.gpus().and_then(|gpus| gpus.as_deref().ok()).unwrap_or_default(),
            _ => &[],
        }
    }

    /// Why there is no device of a type.
    pub(crate) fn absence(&self, kind: DeviceType) -> Error {
        match (kind == DeviceType::NVIDIA).then(|| self.gpus()) {
            Some(Some(Err(error))) => error.clone().into(),
            Some(None) if self.kinds.is_none() => Error::NoPtxAtAll,
            _ => Error::NoSuchType(kind),
        }
    }

    pub(crate) fn device(&self, kind: DeviceType, number: c_int) -> Result<&Device> {
        let (devices, kind) =
            (self.devices(kind), if kind == DeviceType::NOT_HOST { kind } else { self.concrete(kind) });
        let refusal = || match devices.len() {
            0 => self.absence(kind),
            count => Error::NoSuchDevice { number, kind, count },
        };
        usize::try_from(number).ok().and_then(|index| devices.get(index)).ok_or_else(refusal)
    }

    /// The device of a type that this thread would use.
    pub(crate) fn preferred(&self, kind: DeviceType) -> Result<&Device> {
        let number = remembered_number(self.concrete(kind)).map(|number| number.get().unwrap_or(self.default_number));
        self.device(kind, number.unwrap_or(0))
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
        remembered_number(device.kind()).inspect(|number| number.set(Some(device.number())));
    }

    /// Makes this thread use the default device of a type.
    pub(crate) fn choose_default(&'static self, kind: DeviceType) -> Result<()> {
        remembered_number(self.concrete(kind)).inspect(|number| number.set(None));
        self.preferred(kind).map(Self::choose)
    }
}

/// `None` in a forked child too: its tools have heard of devices that are the parent's to end.
fn own_runtime() -> Option<&'static Runtime> {
    RUNTIME.get()?.as_ref().ok().filter(|runtime| runtime.process.is_current())
}

fn known_gpus(runtime: &Runtime) -> impl Iterator<Item = &Device> {
    runtime.gpus.get().into_iter().flatten().flatten()
}

/// A driver may end in an exit handler, and can then no longer say how the work went. A later handler runs before it.
pub(crate) fn finish_gpu_queues_at_exit() {
    extern "C" fn finish() {
        own_runtime().into_iter().flat_map(known_gpus).map(Device::finish_queues).for_each(exit::report);
    }
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(finish) };
}

/// Finishes queued work, and gives the tools their last events.
pub(crate) fn shut_down() {
    let Some(runtime) = own_runtime() else { return };
    known_gpus(runtime).chain(&runtime.cpus).chain(&runtime.host).map(Device::end).for_each(exit::report);
    let device = runtime.preferred(DeviceType::CURRENT).unwrap_or(runtime.host());
    prof::Context::new(crate::source::Site::default(), device, prof::Construct::Shutdown).raise_runtime_shutdown();
}

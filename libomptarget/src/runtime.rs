//! The front end's settings and devices.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::invocation::Mode;
use crate::registry::Library;
use crate::roster::Roster;
use crate::settings::{Policy, Settings};
use crate::{gpu, report};
use frontend::plugin;
use frontend::shake::Shaker;
use liboffload::DeviceId;
use liboffload::mapping::Attach;
use std::ffi::c_int;
use std::sync::OnceLock;

/// `omp_initial_device`.
const INITIAL_DEVICE: i64 = -1;
/// `omp_invalid_device`.
pub(crate) const INVALID_DEVICE: c_int = -2;

pub(crate) struct Runtime {
    policy: Policy,
    attach: Attach,
    devices: Vec<Device>,
    missing_gpu: Option<Error>,
    shaker: Option<Shaker>,
}

impl Runtime {
    /// Setting up calls neither libomp nor a tool, since both ask for the number of devices while they start.
    #[inline]
    pub(crate) fn get() -> &'static Self {
        static RUNTIME: OnceLock<Runtime> = OnceLock::new();
        let make = || Self::new().unwrap_or_else(|error| frontend::stop::stop(error, || {}));
        frontend::sync::race_to_fill(&RUNTIME, make, Self::warn_of_missing_gpu)
    }

    fn warn_of_missing_gpu(&self) {
        if let Some(error) = self.missing_gpu.as_ref().filter(|_| !self.devices.is_empty()) {
            report::line(format_args!(
                "warning: {error}. Using CPU devices, as OFFLOAD_DEVICE_KINDS=cpu does silently"
            ));
        }
    }

    fn new() -> Result<Self, liboffload::Error> {
        let Settings { policy, pool_threshold, attach } = Settings::from_environment();
        // A block that is used again would hide a use after its release.
        let pool_threshold = plugin::supervisor().map_or(pool_threshold, |_| Some(0));
        let Roster { devices, missing_gpu } =
            if policy == Policy::Disabled { Roster::default() } else { Roster::new()? };
        if devices.is_empty() {
            plugin::left_to_host("OpenMP has no device; see OMP_TARGET_OFFLOAD and OFFLOAD_CPU_DEVICES");
        }
        let device = |(number, core): (usize, &'static liboffload::Device)| {
            let gpu = core.info().gpu.is_some().then(gpu::Settings::from_environment);
            Device::new(core, number as c_int, pool_threshold, gpu)
        };
        let devices = devices.into_iter().enumerate().map(device).collect();
        Ok(Self { policy, attach, devices, missing_gpu, shaker: Shaker::from_environment()? })
    }

    /// Holds a deferred call back, if the user has asked for that. Its task has waited for its dependences already.
    #[inline(always)]
    pub(crate) fn shake(&self, mode: Mode) {
        if mode == Mode::Deferred {
            self.shaker.iter().for_each(|shaker| std::thread::sleep(shaker.next_delay()));
        }
    }

    /// Why there is no device, if there is none.
    pub(crate) fn absence(&self) -> Error {
        self.missing_gpu.clone().unwrap_or(Error::NoDevices)
    }

    /// -1 for a device that is not OpenMP's.
    #[cold]
    pub(crate) fn number_of(&self, id: DeviceId) -> c_int {
        self.devices.iter().find(|device| device.id() == id).map_or(-1, Device::number)
    }

    #[inline]
    pub(crate) fn policy(&self) -> Policy {
        self.policy
    }

    /// When a section's base pointer is attached, if its clause does not say.
    #[inline]
    pub(crate) fn attach(&self) -> Attach {
        self.attach
    }

    pub(crate) fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The host's device number, which is also the number of devices.
    #[inline]
    pub(crate) fn host_number(&self) -> c_int {
        self.devices.len() as c_int
    }

    /// `None` for the host.
    #[inline]
    pub(crate) fn device(&self, number: i64) -> Result<Option<&Device>> {
        match usize::try_from(number).ok().and_then(|index| self.devices.get(index)) {
            Some(device) => Ok(Some(device)),
            None if number == INITIAL_DEVICE || number == self.host_number().into() => Ok(None),
            None if number == INVALID_DEVICE.into() => Err(Error::InvalidDevice),
            None => Err(Error::NoSuchDevice { number, count: self.host_number() }),
        }
    }

    pub(crate) fn unload(&'static self, library: &Library) {
        self.devices.iter().for_each(|device| device.unload(library));
    }
}

//! The front end's settings and devices.

use crate::device::{Device, Selection};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::settings::{self, GccOpenMp, Policy, Settings};
use crate::{library, warning};
use frontend::plugin;
use frontend::shake::Shaker;
use liboffload::mapping::Attach;
use liboffload::{DeviceId, DeviceKind};
use std::ffi::c_int;
use std::sync::OnceLock;

/// `omp_initial_device`.
const INITIAL_DEVICE: i64 = -1;
/// `omp_invalid_device` in clang's header.
pub(crate) const INVALID_DEVICE: c_int = -2;
/// The same in gcc's.
pub(crate) const GCC_INVALID_DEVICE: c_int = -4;

pub(crate) struct Runtime {
    policy: Policy,
    attach: Attach,
    pool_threshold: Option<usize>,
    devices: Vec<Device>,
    missing_gpu: Option<Error>,
    shaker: Option<Shaker>,
}

impl Runtime {
    /// Setting up calls neither the host runtime nor a tool, since both ask for the number of devices while they start.
    #[inline]
    pub(crate) fn get() -> &'static Self {
        static RUNTIME: OnceLock<Runtime> = OnceLock::new();
        let make = || Self::new().unwrap_or_else(|error| frontend::stop::stop(error, || {}));
        frontend::sync::race_to_fill(&RUNTIME, make, Self::warn_of_missing_gpu)
    }

    fn warn_of_missing_gpu(&self) {
        if let Some(error) = self.missing_gpu.as_ref().filter(|_| !self.devices.is_empty()) {
            warning::print(format_args!("{error}. Using CPU devices, as OFFLOAD_DEVICE_KINDS=cpu does silently"));
        }
    }

    fn new() -> Result<Self, liboffload::Error> {
        let Settings { policy, pool_threshold, attach } = Settings::from_environment();
        gcc_abi::images::observe(|| {
            note_gccs_requirements();
            library::LIBRARIES.advance();
        });
        note_gccs_requirements();
        // A block that is used again would hide a use after its release.
        let pool_threshold = plugin::supervisor().map_or(pool_threshold, |_| Some(0));
        let Selection { devices, missing_gpu } =
            if policy == Policy::Disabled { Selection::default() } else { Selection::new()? };
        if devices.is_empty() {
            plugin::left_to_host("OpenMP has no device; see OMP_TARGET_OFFLOAD and OFFLOAD_CPU_DEVICES");
        }
        let count = devices.len() as c_int;
        let numbered = devices.into_iter().zip(0..);
        let devices =
            numbered.map(|(core, number)| Device::new(core, number, Gpu::new(core.info(), number, count))).collect();
        Ok(Self { policy, attach, pool_threshold, devices, missing_gpu, shaker: Shaker::from_environment()? })
    }

    /// Delays a deferred call, if the user has asked for that to bring out missing dependences.
    #[inline]
    pub(crate) fn shake(&self) {
        if let Some(shaker) = &self.shaker {
            std::thread::sleep(shaker.next_delay());
        }
    }

    /// Whether it has a GPU of NVIDIA's, or has looked for one in vain.
    pub(crate) fn has_sought_nvidia(&self) -> bool {
        self.missing_gpu.is_some() || self.devices.iter().any(|device| device.id().kind() == DeviceKind::Cuda)
    }

    /// For when there is none.
    pub(crate) fn why_no_device(&self) -> Error {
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

    /// The largest block that a device keeps for reuse, if not the core's default.
    pub(crate) fn pool_threshold(&self) -> Option<usize> {
        self.pool_threshold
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
            None if number == INVALID_DEVICE.into() || number == GCC_INVALID_DEVICE.into() => Err(Error::InvalidDevice),
            None => Err(Error::NoSuchDevice { number, count: self.host_number() }),
        }
    }
}

pub(crate) fn note_gccs_requirements() {
    if settings::gcc_openmp() == GccOpenMp::SharedMemory || gcc_abi::images::require_shared_memory() {
        library::require_shared_memory();
    }
}

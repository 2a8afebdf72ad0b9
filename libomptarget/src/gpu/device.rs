//! What the device runtime has to know about a GPU.

use super::settings::Settings;
use liboffload::{DeviceInfo, DeviceKind, GpuInfo, Lease, Limit, Result};
use std::ffi::c_int;

pub(crate) struct Gpu {
    pub(super) info: &'static DeviceInfo,
    pub(super) limits: &'static GpuInfo,
    pub(super) settings: Settings,
    /// Its OpenMP device number.
    pub(super) number: c_int,
    /// How many devices OpenMP has.
    pub(super) device_count: c_int,
}

impl Gpu {
    /// `None` for a device that is no GPU.
    pub(crate) fn new(info: &'static DeviceInfo, number: c_int, device_count: c_int) -> Option<Self> {
        let limits = info.gpu.as_ref()?;
        Some(Self { info, limits, settings: Settings::from_environment(), number, device_count })
    }

    pub(super) fn is_amd(&self) -> bool {
        self.info.kind == DeviceKind::Hip
    }

    /// Sets the stack and heap sizes that the user has asked for.
    pub(crate) fn set_limits(&self, lease: &Lease) -> Result<()> {
        if let Some(bytes) = self.settings.stack_bytes {
            lease.set_limit(Limit::StackBytes, bytes)?;
        }
        // On AMD's GPUs, the device runtime has a heap of its own.
        if let Some(bytes) = self.settings.heap_bytes.filter(|_| !self.is_amd()) {
            lease.set_limit(Limit::HeapBytes, bytes)?;
        }
        Ok(())
    }
}

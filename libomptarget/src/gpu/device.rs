//! What the device runtime has to know about a GPU.

use super::settings::Settings;
use crate::warning;
use liboffload::{DeviceInfo, DeviceKind, GpuInfo, Lease, Limit, Result};
use std::ffi::c_int;

/// What LLVM gives a kernel on an AMD GPU whose need is not known. HIP's own default is 1 KiB.
const AMD_STACK_BYTES: usize = 16 << 10;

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

    /// For an AMD image with such a kernel. It keeps a larger stack that the program has asked HIP for.
    pub(crate) fn provide_dynamic_stack(&self, lease: &Lease) {
        let raise = || match lease.limit(Limit::StackBytes)? {
            Some(bytes) if bytes < AMD_STACK_BYTES => lease.set_limit(Limit::StackBytes, AMD_STACK_BYTES),
            _ => Ok(()),
        };
        if self.settings.stack_bytes.is_none()
            && let Err(error) = raise()
        {
            let problem = format_args!(
                "{error}. So a kernel that recurses or calls through a pointer has only HIP's own stack, and may overflow \
                 it; update ROCm"
            );
            warning::once_for(std::ptr::from_ref(self).addr(), problem);
        }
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

//! The context, or with HIP the device, that is current on the calling thread, which the program's own calls use too.
//!
//! CUDA programs expect the primary context of the GPU that was last offloaded to, since other runtimes leave their own
//! current. A context that the program created is put back, and so is HIP's device, which LLVM never changes.

use super::api::{Api, CallError, Vendor, output};
use super::table::Handle;
use std::ffi::c_int;
use std::sync::OnceLock;

/// What is to be current again after the runtime's calls.
#[must_use]
pub(super) enum Previous {
    Nothing,
    Context(Handle),
    Device(c_int),
}

impl Previous {
    #[inline]
    pub(super) fn restore(self, api: &Api) -> Result<(), CallError> {
        // SAFETY: it was current on this thread a moment ago.
        unsafe {
            match self {
                Self::Nothing => Ok(()),
                Self::Context(context) => api.set_context(context),
                Self::Device(device) => api.set_device(device),
            }
        }
    }
}

/// The primary contexts that are known so far, by device. Each keeps its handle for the life of the process.
pub(super) struct Primaries(Vec<OnceLock<Handle>>);

impl Primaries {
    pub(super) fn new(count: usize) -> Self {
        Self(vec![OnceLock::new(); count])
    }

    pub(super) fn retain(&self, api: &Api, device: c_int) -> Result<Handle, CallError> {
        // SAFETY: the call gets a place for its result.
        let handle = output(|context| unsafe { api.retain_context(context, device) })?;
        if let Some(known) = self.0.get(device as usize) {
            _ = known.set(handle);
        }
        Ok(handle)
    }

    /// Makes `context`, which is one of `device`, current.
    ///
    /// # Safety
    /// The context must be live.
    #[inline]
    pub(super) unsafe fn enter(&self, api: &Api, device: c_int, context: Handle) -> Result<Previous, CallError> {
        // SAFETY: each call gets a place for its result, and the caller vouches for the context.
        unsafe {
            if api.vendor == Vendor::Amd {
                let current = output(|current| api.current_device(current))?;
                return if current == device {
                    Ok(Previous::Nothing)
                } else {
                    api.set_device(device).map(|()| Previous::Device(current))
                };
            }
            let current = output(|current| api.current_context(current))?;
            if current == context {
                return Ok(Previous::Nothing);
            }
            let previous =
                self.device_if_created(api, current).map_or(Previous::Nothing, |_| Previous::Context(current));
            api.set_context(context).map(|()| previous)
        }
    }

    /// The current context, if it is one that the program has created on `device`.
    pub(super) fn programs_context(&self, api: &Api, device: c_int) -> Option<Handle> {
        // SAFETY: the call gets a place for its result.
        let current = output(|current| unsafe { api.current_context(current) }).ok()?;
        (self.device_if_created(api, current)? == device).then_some(current)
    }

    /// The device of the `current` context, if that is live and not a primary one.
    fn device_if_created(&self, api: &Api, current: Handle) -> Option<c_int> {
        if current == Handle(0) || self.0.iter().any(|primary| primary.get() == Some(&current)) {
            return None;
        }
        // SAFETY: each call gets a place for its results, and the context that is released has just been retained.
        unsafe {
            output(|version| api.context_version(current, version)).ok()?;
            let device = output(|device| api.current_device(device)).ok()?;
            // Retaining one that is not active would create it.
            if self.0.get(device as usize)?.get().is_none() && primary_state(api, device).ok()?.is_active {
                let primary = self.retain(api, device).ok()?;
                _ = api.release_context(device);
                return (primary != current).then_some(device);
            }
            Some(device)
        }
    }
}

pub(super) struct PrimaryState {
    pub(super) flags: u32,
    pub(super) is_active: bool,
}

pub(super) fn primary_state(api: &Api, device: c_int) -> Result<PrimaryState, CallError> {
    let mut flags = 0;
    // SAFETY: the call gets a place for each result.
    let is_active = output(|is_active| unsafe { api.primary_state(device, &raw mut flags, is_active) })? != 0;
    Ok(PrimaryState { flags, is_active })
}

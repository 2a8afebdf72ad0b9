//! What only the product that links the core can know: its own commands, and the settings of its languages' tools.

use crate::DeviceKind;
use std::sync::OnceLock;

static INSTALLED: OnceLock<Embedding> = OnceLock::new();

/// Supplied by the library or program that contains the core. The default adds nothing.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Embedding {
    /// Variables to set, or with `None` to remove, in the environment of an isolated device's helper process.
    pub helper_environment: &'static [(&'static str, Option<&'static str>)],
    /// What [`Error::NoHelper`](crate::Error::NoHelper) advises, in place of the core's own advice.
    pub missing_helper_advice: Option<&'static str>,
    /// The same for [`Error::IllegalAddress`](crate::Error::IllegalAddress).
    pub illegal_address_advice: Option<&'static str>,
    /// The same for an [`Error::KernelFault`](crate::Error::KernelFault) that comes of a bad address.
    pub kernel_fault_advice: Option<&'static str>,
    /// How to find the cause of any such fault. It follows the other advice.
    pub fault_finding_advice: Option<&'static str>,
    /// Called when the core has opened a GPU's driver, before it starts it. Threads that race to open it may each call it.
    pub on_driver_open: Option<fn(&OpenedDriver)>,
    /// Whether the program could call the driver of that kind of GPU itself. Without this, the core assumes so.
    pub could_call_driver: Option<fn(DeviceKind) -> bool>,
    /// Whether a profiler matches a GPU driver's calls with the operations that they are made in. If so, each copy has
    /// calls of its own by default.
    pub is_driver_profiled: Option<fn() -> bool>,
}

/// A GPU's driver, as the dynamic loader has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenedDriver {
    /// The kind of its devices.
    pub kind: DeviceKind,
    /// An address in each of its libraries. The first is in the one that the core calls.
    pub libraries: Vec<usize>,
}

impl Embedding {
    /// Applies it to the whole process from now on. Only the first call has an effect.
    pub fn install(self) {
        _ = INSTALLED.set(self);
    }

    pub(crate) fn current() -> Self {
        INSTALLED.get().copied().unwrap_or_default()
    }
}

//! The executables and shared libraries that have registered PTX.

use crate::variables::HostVariable;
use frontend::registry::Registry;
use std::borrow::Cow;

pub(super) static LIBRARIES: Registry<PtxLibrary> = Registry::new();

/// What one object has registered. Its references are `'static` only while the registry's hold on the object lasts.
pub(super) struct PtxLibrary {
    /// Whether the host's and the device's tables are equally long.
    pub(super) has_matching_tables: bool,
    /// The files of PTX, which the driver links.
    pub(super) parts: Vec<&'static [u8]>,
    pub(super) kernels: Vec<KernelEntry>,
    pub(super) variables: Vec<VariableEntry>,
}

pub(super) struct KernelEntry {
    /// The address of the function that gcc outlined for the host.
    pub(super) host_function: usize,
    pub(super) name: Cow<'static, str>,
    pub(super) dimensions: [u16; 3],
}

pub(super) struct VariableEntry {
    pub(super) host: HostVariable,
    pub(super) name: Cow<'static, str>,
}

/// Whether any object has registered PTX, even one that has gone since.
pub fn is_registered() -> bool {
    LIBRARIES.was_ever_used()
}

/// Fails if some of the registered PTX is for a later GPU than `device`.
pub fn check_fit(device: &liboffload::Device) -> liboffload::Result<()> {
    for (library, _hold) in LIBRARIES.all() {
        library.contents.parts.iter().try_for_each(|part| device.check_image(part))?;
    }
    Ok(())
}

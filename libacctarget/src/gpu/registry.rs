//! The executables and shared libraries that have PTX. Registering one loads nothing.

use frontend::registry::Registry;
use liboffload::HostRange;
use std::borrow::Cow;

pub(super) static LIBRARIES: Registry<Library> = Registry::new();

/// It is `'static` only until it is unregistered.
pub(crate) struct Library {
    pub(crate) address: usize,
    /// Whether the host's and the device's tables are equally long.
    pub(crate) is_consistent: bool,
    pub(crate) parts: Vec<&'static [u8]>,
    pub(crate) kernels: Vec<KernelEntry>,
    pub(crate) variables: Vec<VariableEntry>,
}

pub(crate) struct KernelEntry {
    /// The function that gcc outlined for the host.
    pub(crate) host: usize,
    pub(crate) name: Cow<'static, str>,
    /// The gangs, workers and vector length that it was compiled for; 0 for any.
    pub(crate) dimensions: [u16; 3],
}

pub(crate) struct VariableEntry {
    pub(crate) range: HostRange,
    pub(crate) name: Cow<'static, str>,
    /// Whether the device has only a pointer to it.
    pub(crate) is_link: bool,
}

pub(crate) fn register(library: Library) {
    LIBRARIES.register(library.address, library);
}

pub(crate) fn unregister(address: usize) {
    LIBRARIES.unregister(address);
}

pub(crate) fn has_code() -> bool {
    LIBRARIES.was_ever_used()
}

/// Fails if some of the code is for a later GPU than `device`.
pub(crate) fn check_fit(device: &liboffload::Device) -> liboffload::Result<()> {
    for (library, _hold) in LIBRARIES.all() {
        library.contents.parts.iter().try_for_each(|part| device.check_image(part))?;
    }
    Ok(())
}

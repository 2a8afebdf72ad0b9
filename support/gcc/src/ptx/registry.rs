//! The executables and shared libraries that have registered PTX.

use super::error::LoadError;
use crate::variables::HostVariable;
use frontend::registry::Registry;
use std::borrow::Cow;

/// Tables that cannot be read are an error only for a program that goes on to use a GPU.
pub(super) static LIBRARIES: Registry<Result<PtxLibrary, LoadError>> = Registry::new();

/// What one object has registered. Its references are `'static` only while the registry's hold on the object lasts.
pub(super) struct PtxLibrary {
    /// The files of PTX, which the driver links.
    pub(super) parts: Vec<&'static [u8]>,
    pub(super) kernels: Vec<KernelEntry>,
    pub(super) variables: Vec<VariableEntry>,
    /// The host's address of each function that is declared `indirect`.
    pub(super) indirect_functions: Vec<usize>,
}

impl PtxLibrary {
    /// gcc builds each image for one language.
    pub(super) fn is_for_openmp(&self) -> bool {
        self.kernels.first().is_some_and(KernelEntry::is_for_openmp)
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.parts.iter().any(|part| memchr::memmem::find(part, text.as_bytes()).is_some())
    }
}

pub(super) struct KernelEntry {
    /// The address of the function that gcc outlined for the host.
    pub(super) host_function: usize,
    pub(super) name: Cow<'static, str>,
    pub(super) dimensions: [u16; 3],
}

impl KernelEntry {
    /// An OpenACC kernel always has its vector length compiled in.
    pub(super) fn is_for_openmp(&self) -> bool {
        self.dimensions == [0; 3]
    }
}

pub(super) struct VariableEntry {
    pub(super) host: HostVariable,
    pub(super) name: Cow<'static, str>,
}

/// Whether any object has registered PTX, even one that has gone since.
pub fn is_registered() -> bool {
    LIBRARIES.was_ever_used()
}

/// Whether any of it has OpenMP's kernels, or is too new to tell.
pub fn has_openmp_kernels() -> bool {
    LIBRARIES.all().any(|(library, _hold)| library.contents.as_ref().map_or(true, PtxLibrary::is_for_openmp))
}

/// Fails if the tables of some of it cannot be read.
pub fn check_tables() -> Result<(), LoadError> {
    LIBRARIES.all().try_for_each(|(library, _hold)| library.contents.as_ref().map(drop).map_err(LoadError::clone))
}

/// Fails if some of the registered PTX is for a later GPU than `device`.
pub fn check_fit(device: &liboffload::Device) -> liboffload::Result<()> {
    for (library, _hold) in LIBRARIES.all() {
        library.contents.iter().flat_map(|contents| &contents.parts).try_for_each(|part| device.check_image(part))?;
    }
    Ok(())
}

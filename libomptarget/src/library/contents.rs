//! The device images, kernels and variables of an executable or a shared library.

use std::ffi::CStr;

/// What a library registers. It is `'static` only until the library is unregistered.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) images: Vec<&'static [u8]>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) translator: Translator,
}

/// What turns the host's address of a function or a virtual table into the device's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Translator {
    /// Kernels call through a pointer as it is.
    #[default]
    Runtime,
    /// Kernels look up virtual tables, and on a GPU functions too.
    Kernel,
}

/// Something that host and device code both have. `name` is its symbol in the images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// The kernel of the `target` construct that is known by `id`.
    Kernel { id: usize, name: &'static str },
    /// A `declare target` variable.
    Variable { host: usize, bytes: usize, name: &'static CStr },
    /// The pointer through which device code reaches a `link` variable, or any variable under shared memory.
    Reference { host: usize, name: &'static CStr, is_link: bool },
    /// `name` is a device variable that holds the address of the device's version of the function at `host`.
    IndirectFunction { host: usize, name: &'static str },
    /// `name` is a device variable that holds the address of the device's version of the C++ virtual table at `host`.
    VirtualTable { host: usize, bytes: usize, name: &'static str },
    /// `requires unified_shared_memory`.
    RequiresSharedMemory,
}

/// The ELF section in which a compiler embeds its images, so that they can be found before they are registered.
pub(crate) struct ImageSection {
    pub(crate) name: &'static str,
    pub(crate) images: fn(section: &[u8]) -> Vec<&[u8]>,
}

/// One for each compiler. The linker fills it, since a tool may ask for the devices before any entry point has run.
#[linkme::distributed_slice]
pub(crate) static IMAGE_SECTIONS: [ImageSection];

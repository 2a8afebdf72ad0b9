//! Pairs the kernels and variables of a GPU's loaded images with the host's.

use super::registry::{PtxLibrary, VariableEntry};
use frontend::snapshot::{Map, Ranges};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, Error, Image, Kernel, Label, Lease, Listener};

/// Why registered PTX cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum LoadError {
    #[error(transparent)]
    Core(#[from] Error),

    #[error("the host's and the GPU's lists of kernels and variables differ in length; build all of the program again")]
    MismatchedTables,

    #[error("the declared '{name}' has {host} bytes on the host but {device} on the GPU; define it once for both")]
    VariableSize { name: String, host: usize, device: usize },
}

/// A kernel on one GPU.
#[derive(Clone)]
pub struct PtxKernel {
    /// What to launch.
    pub kernel: Kernel,
    /// The gangs, workers and vector length that it was compiled for. 0 stands for any.
    pub dimensions: [u16; 3],
}

/// What a GPU has loaded, at one moment.
#[derive(Clone, Default)]
pub struct Symbols {
    /// The registry's generation up to which libraries are loaded.
    pub(super) generation: u64,
    /// By the address of the host's function.
    kernels: Map<usize, PtxKernel>,
    /// The variables that are associated with their copies in an image.
    pub(super) variables: Ranges,
    /// Each `link` variable, and the address of the device's pointer to it.
    pub(super) links: Ranges<DevicePtr>,
}

impl Symbols {
    /// The kernel for the host's function at `address`.
    #[inline]
    pub fn kernel(&self, address: usize) -> Option<&PtxKernel> {
        self.kernels.get(&address)
    }

    /// Whether `address` lies in a declared variable that has its device copy in an image.
    #[inline]
    pub fn is_in_variable(&self, address: usize) -> bool {
        self.variables.at(address).is_some()
    }

    /// Adds the symbols of `library`, and enters its variables in the table of mapped ranges.
    ///
    /// # Safety
    /// `image` must stay loaded until the variables have been disassociated, even if this fails.
    pub(super) unsafe fn add(&mut self, lease: &Lease, library: &PtxLibrary, image: &Image) -> Result<(), LoadError> {
        for entry in &library.kernels {
            let kernel = PtxKernel { kernel: image.kernel(&entry.name)?, dimensions: entry.dimensions };
            self.kernels.insert_cow(entry.host_function, kernel);
        }
        for VariableEntry { host, name } in &library.variables {
            let (range, global) = (host.range, image.global(name)?);
            if host.is_link {
                self.links.insert(range, global.address);
                continue;
            }
            if global.bytes < range.len() {
                return Err(LoadError::VariableSize {
                    name: name.to_string(),
                    host: range.len(),
                    device: global.bytes,
                });
            }
            // The dynamic loader gives libraries that define the same symbol one variable. The first keeps it.
            if self.is_in_variable(range.start()) {
                continue;
            }
            // The variable is part of the image, so no listener hears of it apart.
            // SAFETY: the device's variable is large enough, and the caller keeps its image loaded.
            match unsafe { lease.data().associate(range, global.address, Lender::Image, Label::NONE, Listener::NONE) } {
                Ok(()) => self.variables.insert(range, ()),
                Err(Error::AlreadyMapped { .. }) => frontend::line(format_args!(
                    "warning: the declared '{name}' was mapped before its GPU code was loaded, so that code uses another \
                     copy of it; use the GPU from that code before mapping the variable"
                )),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

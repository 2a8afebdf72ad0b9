//! Pairs the kernels and variables of a GPU's loaded images with the host's.

use super::error::LoadError;
use super::gang_reduction::{self, GangReduction};
use super::openmp::{DeviceSettings, RegionKernel};
use super::registry::{KernelEntry, PtxLibrary, VariableEntry};
use frontend::snapshot::{Map, Ranges};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, Error, Global, Image, Kernel, Label, Lease, Listener};
use std::sync::Arc;

/// A kernel on one GPU.
#[derive(Clone)]
pub struct PtxKernel {
    /// What to launch.
    pub kernel: Kernel,
    /// The gangs, workers and vector length that it was compiled for. 0 stands for any.
    pub dimensions: [u16; 3],
    /// Set if it is OpenACC's, and has a reduction across its gangs.
    pub reduction: Option<Arc<GangReduction>>,
}

/// What a GPU has loaded, at one moment.
#[derive(Clone, Default)]
pub struct Symbols {
    /// The registry's generation up to which libraries are loaded.
    pub(super) generation: u64,
    /// By the address of the host's function.
    kernels: Map<usize, PtxKernel>,
    /// Those of them that are OpenMP's.
    regions: Map<usize, Arc<RegionKernel>>,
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

    /// The same for an OpenMP `target` region.
    #[inline]
    pub fn region(&self, address: usize) -> Option<&Arc<RegionKernel>> {
        self.regions.get(&address)
    }

    /// Whether `address` lies in a declared variable that has its device copy in an image.
    #[inline]
    pub fn is_in_variable(&self, address: usize) -> bool {
        self.variables.at(address).is_some()
    }

    /// Adds the symbols of `library`, and enters its variables in the table of mapped ranges. `settings` is where
    /// the image has OpenMP's.
    ///
    /// # Safety
    /// `image` must stay loaded until the variables have been disassociated, even if this fails.
    pub(super) unsafe fn add(
        &mut self,
        lease: &Lease,
        library: &PtxLibrary,
        image: &Image,
        settings: Option<Global>,
    ) -> Result<(), LoadError> {
        self.add_kernels(library, image, settings)?;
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

    fn add_kernels(&mut self, library: &PtxLibrary, image: &Image, settings: Option<Global>) -> Result<(), Error> {
        let mentions = |text| library.is_for_openmp() && library.mentions(text);
        let has_shared_pool = mentions("__nvptx_lowlat_pool");
        let calls_setter = [".extern .func omp_set_num_teams", ".extern .func omp_set_teams_thread_limit"];
        let changeable_settings = settings
            .filter(|settings| settings.bytes == size_of::<DeviceSettings>() && calls_setter.into_iter().any(mentions))
            .map(|settings| settings.address);
        let reducing = gang_reduction::kernels_in(if library.is_for_openmp() { &[] } else { &library.parts });
        for entry @ KernelEntry { host_function, name, dimensions } in &library.kernels {
            let kernel = image.kernel(name)?;
            if entry.is_for_openmp() {
                let (kernel, registers) = (kernel.clone(), kernel.registers()?);
                let region = RegionKernel { kernel, registers, has_shared_pool, changeable_settings };
                self.regions.insert_cow(*host_function, Arc::new(region));
            }
            let reduction = reducing.contains(name.as_bytes()).then(Arc::default);
            self.kernels.insert_cow(*host_function, PtxKernel { kernel, dimensions: *dimensions, reduction });
        }
        Ok(())
    }
}

//! Finds a kernel in the helper process of an isolated device.

use super::mirror::Mirror;
use super::obstacles::Obstacle;
use super::placement::Placement;
use super::reach::{Follow, Reach};
use super::survey::Survey;
use crate::frame::{HelperAdapter, HelperBuffers, HelperKernel, HostFunction, Output};
use crate::source;
use frontend::loader;
use frontend::plugin::{self, DeclaredVariable, Language};
use frontend::snapshot::Ranges;
use liboffload::{DevicePtr, HostRange, Lease};
use std::sync::Arc;

/// What starts a `print` or `write` statement.
const FORTRAN_OUTPUT: &str = "_gfortran_st_write";

/// Why a kernel cannot be launched on an isolated device.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum HelperError {
    #[error(
        "the kernel cannot run on the isolated device that the program is using, since {0}; set \
         OFFLOAD_GCC_DECLARED=shared to run all kernels on CPU devices"
    )]
    Refused(Arc<str>),

    #[error(transparent)]
    Core(#[from] liboffload::Error),
}

/// What an isolated device's [`Placement`] has beside its loads.
#[derive(Clone, Default)]
pub(super) struct HelperState {
    /// The objects whose kernels cannot run, with the reason.
    refused: Ranges<Arc<str>>,
    /// The first byte of each kernel that has Fortran's output statements.
    printing: Ranges,
    pub(super) mirrors: Ranges<Arc<Mirror>>,
    /// The variables that have copies of their own, with their symbols and whose directive seems to declare them.
    separate: Ranges<(Arc<str>, Language)>,
    buffers: Arc<HelperBuffers>,
}

impl HelperState {
    pub(super) fn accept(&mut self, survey: &Survey) {
        for variable in survey.changeable_variables().filter(|variable| self.mirrors.at(variable.start()).is_none()) {
            let Some(binary) = survey.binaries.at(variable.start()) else { continue };
            let name = binary.name_at(variable.start()).map_or_else(|| loader::describe(variable.start()), source_name);
            let is_openacc = survey.imports("GOACC_") && !binary.imports("GOMP_target_");
            self.separate
                .insert(variable, (name.into(), if is_openacc { Language::OpenAcc } else { Language::OpenMp }));
        }
        let prints = |reach: &Reach| reach.imports.contains(FORTRAN_OUTPUT);
        for &kernel in survey.kernels.iter().filter(|_| prints(&survey.reach)) {
            if prints(&Reach::of([kernel], Follow::CallsAndPointers, &survey.binaries)) {
                HostRange::new(kernel, 1).into_iter().for_each(|start| self.printing.insert(start, ()));
            }
        }
    }

    pub(super) fn refuse(&mut self, survey: &Survey, obstacle: &Obstacle) {
        let reason = Arc::<str>::from(obstacle.to_string());
        for subject in &survey.subjects {
            self.refused.insert(subject.binary.object.extent(), Arc::clone(&reason));
        }
    }

    pub(super) fn forget(&mut self, extent: HostRange) {
        self.refused.remove_within(extent);
        self.printing.remove_within(extent);
        self.mirrors.remove_within(extent);
        self.separate.remove_within(extent);
    }
}

/// A variable's symbol without its Fortran module, or the number that gcc gives a function's static variable.
fn source_name(symbol: &str) -> String {
    let name = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")).map_or(symbol, |(_, name)| name);
    name.split(['.', '@']).next().filter(|name| !name.is_empty()).unwrap_or(name).to_owned()
}

impl Placement {
    /// Tells a supervisor of the variables that the device has got since `earlier`.
    pub(super) fn declare_after(&self, earlier: &Self, lease: &Lease) {
        for host in self.variables_after(earlier) {
            if let Some((_, (name, language))) = self.helper.separate.at(host.start()) {
                let address = DevicePtr(self.loads.translate(host.start()));
                // SAFETY: no kernel runs after its library has gone until `forget` has been called.
                unsafe {
                    plugin::declare_variable(lease, DeclaredVariable { language: *language, host, address, name })
                };
            }
        }
    }

    /// What an isolated device runs for this function of the host. A function always comes with the same `adapter`.
    pub fn helper_kernel(
        &self,
        function: HostFunction,
        adapter: HelperAdapter,
        lease: &Lease,
    ) -> Result<HelperKernel, HelperError> {
        let address = function as usize;
        if let Some((_, reason)) = self.helper.refused.at(address) {
            return Err(HelperError::Refused(Arc::clone(reason)));
        }
        let unknown = || HelperError::Refused("the file that has its code cannot be read".into());
        let name = || source::position(address).symbol.unwrap_or_default().to_string_lossy();
        let load = self.loads.in_helper(address).ok_or_else(unknown)?;
        Ok(HelperKernel {
            adapter: load.adapter(address, || lease.library_kernel(&name(), adapter))?,
            function: self.loads.translate(address),
            output: if self.helper.printing.at(address).is_some() { Output::Fortran } else { Output::Other },
            buffers: Arc::clone(&self.helper.buffers),
        })
    }
}

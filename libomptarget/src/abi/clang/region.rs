//! The arguments of a `target` construct, and how its kernel is found and called.

use super::clauses::{Arrays, Clauses};
use super::cpu_kernel;
use super::descriptor::CLANG_23_KERNEL;
use super::error::AbiError;
use super::kernel_arguments::{Convention, KernelArguments, Version2};
use super::map_bits::Bases;
use super::source;
use crate::call::Call;
use crate::clause::ClauseList;
use crate::construct::TargetRegion;
use crate::device::{Device, LoadedKernel};
use crate::error::{Error, Result};
use crate::flang;
use crate::gpu::KernelProperties;
use crate::group_memory::{self, Grant};
use crate::invocation::Mode;
use liboffload::isolated::Watcher;
use liboffload::{Geometry, Kernel, Queue};

/// What every entry point for `target` is given, beside the list items.
#[derive(Clone, Copy)]
pub(super) struct Header {
    /// The address that stands for the construct in the library's offload entries.
    pub(super) id: usize,
    /// Without a `teams` construct it is -1, or 1 if the region is nothing but some other directive.
    pub(super) teams: i32,
    pub(super) threads: i32,
    pub(super) mode: Mode,
}

pub(super) struct Region<'a> {
    header: Header,
    clauses: Clauses<'a>,
    version_2: &'a Version2,
    /// Of the loop that the teams share; 0 if there is none, or it is not known.
    iterations: u64,
    convention: Convention,
}

impl<'a> Region<'a> {
    /// For the entry points from before [`KernelArguments`].
    ///
    /// # Safety
    /// The arguments must be clang's, for a construct that is running.
    #[inline]
    pub(super) unsafe fn from_arrays(header: Header, count: i32, arrays: &'a Arrays) -> Result<Self, AbiError> {
        // SAFETY: the caller's promise is the one needed.
        let clauses = unsafe { Clauses::new(count, arrays, Bases::Original) }?;
        Ok(Self { header, clauses, version_2: &Version2::ABSENT, iterations: 0, convention: Convention::NoEnvironment })
    }

    /// # Safety
    /// As for [`Self::from_arrays`]. `arguments` must be null, or start with a version and be laid out as that says.
    #[inline]
    pub(super) unsafe fn decode(mut header: Header, arguments: *const KernelArguments) -> Result<Self, AbiError> {
        // SAFETY: only fields that the version has are read.
        unsafe {
            let version = if arguments.is_null() { 0 } else { (*arguments).version };
            let convention = Convention::of_version(version)?;
            let mut clauses = Clauses::new((*arguments).count, &(*arguments).arrays, Bases::Original)?;
            let version_2 = if version >= 2 { &(*arguments).version_2 } else { &Version2::ABSENT };
            if convention.has_environment_last() {
                version_2.check_flags()?;
                clauses = clauses.without_environment()?;
                header.id |= CLANG_23_KERNEL;
            }
            if version_2.flags & Version2::NOWAIT != 0 {
                header.mode = Mode::Deferred;
            }
            Ok(Self { header, clauses, version_2, iterations: (*arguments).trip_count, convention })
        }
    }

    /// What the clauses ask for.
    #[inline]
    fn geometry(&self) -> Geometry {
        let (teams, threads) = (self.requested_teams(), u32::try_from(self.header.threads).unwrap_or(0));
        let Version2 { teams: [_, y, z], threads: [_, height, depth], shared_bytes, .. } = *self.version_2;
        Geometry { groups: [teams, y, z], threads: [threads, height, depth], shared_bytes }
    }

    /// What a kernel of clang 23 needs must be known to be there before anything is mapped.
    #[inline(never)]
    fn check_launch(&self, kernel: &LoadedKernel) -> Result<()> {
        let request = self.version_2.group_memory();
        match (self.convention, &kernel.gpu) {
            (Convention::Snapshot, None) => Err(AbiError::Snapshot("how a CPU kernel is called").into()),
            (Convention::Snapshot, Some(gpu)) if gpu.has_reduction() || request.bytes > 0 => {
                Err(AbiError::Snapshot("how the launch environment is laid out").into())
            }
            (_, None) if request.grant(group_memory::CPU_LIMIT).is_none() => {
                Err(Error::GroupMemory { bytes: request.bytes, limit: group_memory::CPU_LIMIT })
            }
            _ => Ok(()),
        }
    }

    /// The caller's own library has the kernel. So if it is not found, that library has code from a compiler that it does
    /// not name.
    #[cold]
    fn kernel_of_other_generation(&self, device: &'static Device, error: Error) -> Result<&LoadedKernel> {
        match error {
            // SAFETY: the program is running the construct's code, so it does not unload its library meanwhile.
            Error::UnknownRegion => unsafe { device.kernel(self.header.id ^ CLANG_23_KERNEL) },
            other => Err(other),
        }
    }

    /// The words that a kernel is called with, up to clang 22.
    #[inline(always)]
    fn arguments<'w>(&self, environment: &'w usize, parameters: &'w mut Vec<usize>) -> &'w [usize] {
        if self.convention == Convention::NoEnvironment {
            parameters
        } else if parameters.is_empty() {
            // An empty vector may have no memory yet.
            std::slice::from_ref(environment)
        } else {
            parameters.insert(0, *environment);
            parameters
        }
    }

    /// # Safety
    /// As for [`TargetRegion::launch`].
    #[inline(never)]
    unsafe fn launch_on_gpu(
        &self,
        call: &Call,
        queue: &Queue,
        LoadedKernel { kernel, remote_calls, .. }: &LoadedKernel,
        properties: &KernelProperties,
        parameters: &mut Vec<usize>,
    ) -> liboffload::Result<()> {
        kernel.set_origin("target region", || source::place_of_region(call.invocation.site, kernel.name()));
        let mut geometry = properties.geometry(self.geometry(), self.iterations);
        let is_last = self.convention.has_environment_last();
        let environment = if is_last {
            properties.launch_environment_23(kernel, self.version_2.group_memory(), &mut geometry)?
        } else {
            properties.launch_environment()
        };
        environment.with(queue, |address| {
            let last = [address];
            let arguments = if is_last { appended(parameters, &last) } else { self.arguments(&address, parameters) };
            // SAFETY: the caller vouches for the kernel and its parameters.
            remote_calls.serve(queue, || unsafe { queue.launch(kernel, geometry, arguments, call.listener()) })
        })
    }

    /// # Safety
    /// As for [`TargetRegion::launch`].
    #[inline(never)]
    unsafe fn launch_through_adapter(
        &self,
        call: &Call,
        queue: &Queue,
        loaded: &LoadedKernel,
        parameters: &mut Vec<usize>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()> {
        let adapter = cpu_kernel::adapter(call.lease(), loaded)?;
        let group_memory = self.version_2.group_memory().grant(group_memory::CPU_LIMIT).unwrap_or(Grant::Null);
        let trailer = cpu_kernel::trailer(&loaded.kernel, group_memory);
        // SAFETY: the caller vouches for the kernel and its parameters, and the adapter takes those with the trailer.
        unsafe { self.launch_on_cpu(call, queue, adapter, appended(parameters, &trailer), watcher) }
    }

    /// # Safety
    /// As for [`Queue::launch`].
    #[inline(always)]
    unsafe fn launch_on_cpu(
        &self,
        call: &Call,
        queue: &Queue,
        kernel: &Kernel,
        arguments: &[usize],
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe {
            match watcher {
                Some(watcher) => queue.launch_watched(kernel, self.geometry(), arguments, watcher, call.listener()),
                None => queue.launch(kernel, self.geometry(), arguments, call.listener()),
            }
        }
    }
}

#[inline]
fn appended<'w>(parameters: &'w mut Vec<usize>, last: &'w [usize]) -> &'w [usize] {
    // An empty vector may have no memory yet.
    if parameters.is_empty() {
        return last;
    }
    parameters.extend_from_slice(last);
    parameters
}

impl TargetRegion for Region<'_> {
    type Kernel = LoadedKernel;

    #[inline]
    fn clauses(&self) -> &impl ClauseList {
        &self.clauses
    }

    #[inline]
    fn mode(&self) -> Mode {
        self.header.mode
    }

    #[inline]
    fn requested_teams(&self) -> u32 {
        self.header.teams.try_into().unwrap_or(1)
    }

    #[inline(always)]
    fn kernel(&self, device: &'static Device) -> Result<&LoadedKernel> {
        // SAFETY: the program is running the construct's code, so it does not unload its library meanwhile.
        let kernel = match unsafe { device.kernel(self.header.id) } {
            Ok(kernel) => kernel,
            Err(error) => self.kernel_of_other_generation(device, error)?,
        };
        if self.convention.has_environment_last() {
            if kernel.per_team.is_some() {
                return Err(AbiError::NewerFlang.into());
            }
            self.check_launch(kernel)?;
        }
        Ok(kernel)
    }

    #[inline]
    fn maps_private_arrays(&self, kernel: &LoadedKernel) -> bool {
        // Only flang's kernels run once for each team.
        self.header.mode == Mode::Deferred && kernel.per_team.is_some()
    }

    #[inline(always)]
    unsafe fn launch(
        &self,
        call: &Call,
        queue: &Queue,
        loaded: &LoadedKernel,
        parameters: &mut Vec<usize>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()> {
        /// A CPU kernel makes no use of its launch environment.
        const NO_ENVIRONMENT: usize = 0;
        // SAFETY: the caller vouches for the kernel and its parameters.
        unsafe {
            if let Some(properties) = &loaded.gpu {
                self.launch_on_gpu(call, queue, loaded, properties, parameters)
            } else if let Some(per_team) = &loaded.per_team {
                super::flang::amend_parameters(self.clauses, parameters, call.invocation.site);
                let launch =
                    flang::Launch { geometry: self.geometry(), iterations: self.iterations, mode: self.mode() };
                launch.submit(call, queue, per_team, self.arguments(&NO_ENVIRONMENT, parameters), watcher)
            } else if self.convention.has_environment_last() {
                self.launch_through_adapter(call, queue, loaded, parameters, watcher)
            } else {
                self.launch_on_cpu(call, queue, &loaded.kernel, self.arguments(&NO_ENVIRONMENT, parameters), watcher)
            }
        }
    }
}

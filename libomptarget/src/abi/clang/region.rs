//! The arguments of a `target` construct, and how its kernel is found and called.

use super::clauses::{Arrays, Clauses};
use super::error::AbiError;
use super::map_bits::Bases;
use crate::call::Call;
use crate::clause::ClauseList;
use crate::construct::TargetRegion;
use crate::device::{Device, LoadedKernel};
use crate::error::Result;
use crate::gpu::KernelProperties;
use crate::invocation::Mode;
use liboffload::isolated::Watcher;
use liboffload::{Geometry, Kernel, Queue};

/// `__tgt_target_kernel`'s last argument. Version 1 ends after `trip_count`.
#[repr(C)]
pub(super) struct KernelArguments {
    version: u32,
    count: i32,
    arrays: Arrays,
    trip_count: u64,
    version_2: Version2,
}

#[repr(C)]
struct Version2 {
    flags: u64,
    teams: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
}

impl Version2 {
    const NOWAIT: u64 = 1;
    /// For a compiler that passes none of it.
    const ABSENT: Self = Self { flags: 0, teams: [0; 3], threads: [0; 3], shared_bytes: 0 };
}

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
    /// Whether the kernel takes a pointer to a launch environment before its other parameters.
    takes_environment: bool,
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
        Ok(Self { header, clauses, version_2: &Version2::ABSENT, iterations: 0, takes_environment: false })
    }

    /// # Safety
    /// As for [`Self::from_arrays`]. `arguments` must be null, or start with a version and be laid out as that says.
    #[inline]
    pub(super) unsafe fn decode(mut header: Header, arguments: *const KernelArguments) -> Result<Self, AbiError> {
        // SAFETY: only fields that the version has are read.
        unsafe {
            let version = if arguments.is_null() { 0 } else { (*arguments).version };
            if !(1..=3).contains(&version) {
                return Err(AbiError::UnknownArgumentVersion(version));
            }
            let clauses = Clauses::new((*arguments).count, &(*arguments).arrays, Bases::Original)?;
            let version_2 = if version >= 2 { &(*arguments).version_2 } else { &Version2::ABSENT };
            if version_2.flags & Version2::NOWAIT != 0 {
                header.mode = Mode::Deferred;
            }
            Ok(Self {
                header,
                clauses,
                version_2,
                iterations: (*arguments).trip_count,
                takes_environment: version >= 3,
            })
        }
    }

    /// What the clauses ask for.
    #[inline]
    fn geometry(&self) -> Geometry {
        let (teams, threads) = (self.requested_teams(), u32::try_from(self.header.threads).unwrap_or(0));
        let Version2 { teams: [_, y, z], threads: [_, height, depth], shared_bytes, .. } = *self.version_2;
        Geometry { groups: [teams, y, z], threads: [threads, height, depth], shared_bytes }
    }

    /// The words that the kernel is called with.
    #[inline]
    fn arguments<'w>(&self, environment: &'w usize, parameters: &'w mut Vec<usize>) -> &'w [usize] {
        if !self.takes_environment {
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
        kernel: &Kernel,
        properties: &KernelProperties,
        parameters: &mut Vec<usize>,
    ) -> liboffload::Result<()> {
        let geometry = properties.geometry(self.geometry(), self.iterations);
        properties.with_environment(queue, |environment| {
            // SAFETY: the caller vouches for the kernel and its parameters.
            unsafe { queue.launch(kernel, geometry, self.arguments(&environment, parameters), call.listener()) }
        })
    }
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

    #[inline]
    fn kernel(&self, device: &'static Device) -> Result<&LoadedKernel> {
        // SAFETY: the program is running the construct's code, so it does not unload its library meanwhile.
        unsafe { device.kernel(self.header.id) }
    }

    #[inline(always)]
    unsafe fn launch(
        &self,
        call: &Call,
        queue: &Queue,
        LoadedKernel { kernel, gpu }: &LoadedKernel,
        parameters: &mut Vec<usize>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()> {
        /// A CPU kernel makes no use of its launch environment.
        const NO_ENVIRONMENT: usize = 0;
        // SAFETY: the caller vouches for the kernel and its parameters.
        unsafe {
            if let Some(properties) = gpu {
                return self.launch_on_gpu(call, queue, kernel, properties, parameters);
            }
            let arguments = self.arguments(&NO_ENVIRONMENT, parameters);
            match watcher {
                Some(watcher) => queue.launch_watched(kernel, self.geometry(), arguments, watcher, call.listener()),
                None => queue.launch(kernel, self.geometry(), arguments, call.listener()),
            }
        }
    }
}

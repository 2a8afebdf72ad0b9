//! Finds the library that runs the threads and tasks of gcc's code, and declares its functions.

use crate::error::Error;
use crate::host::interface::HostRuntime;
use frontend::loader::{self, Object, Scope, patch};
use frontend::sync::{Mutex, lock};
use gcc_abi::frame::HostFunction;
use liboffload::{DeviceId, DevicePtr, Lease};
use std::ffi::{CStr, c_int, c_long, c_uint, c_void};
use std::sync::OnceLock;

/// The body of a task or of a team.
pub(super) type Body = unsafe extern "C" fn(*mut c_void);
type Target = unsafe extern "C" fn(c_int, HostFunction, usize, *const usize, usize, usize, c_uint, usize, *const isize);
type Task = unsafe extern "C" fn(Body, *mut c_void, usize, c_long, c_long, bool, c_uint, *const usize, c_int, usize);

/// What differs between the two libraries.
pub(super) enum Provider {
    Libgomp {
        target: Target,
        /// From gcc 12 on.
        teams: Option<extern "C" fn(c_uint, c_uint, c_uint, bool) -> bool>,
    },
    Libomp {
        host_teams: unsafe extern "C" fn(Body, *mut c_void, c_uint, c_uint, c_uint),
    },
}

pub(crate) struct Gomp {
    /// An address inside it.
    address: usize,
    pub(super) provider: Provider,
    pub(super) task: Task,
    pub(super) taskwait: extern "C" fn(),
    pub(super) taskwait_depend: unsafe extern "C" fn(*const usize),
    pub(crate) get_wtime: extern "C" fn() -> f64,
    pub(crate) pause_all: extern "C" fn(c_int) -> c_int,
    pub(super) get_level: extern "C" fn() -> c_int,
    pub(super) in_final: extern "C" fn() -> c_int,
    pub(super) get_num_teams: extern "C" fn() -> c_int,
    pub(super) get_thread_limit: extern "C" fn() -> c_int,
    pub(super) get_max_threads: extern "C" fn() -> c_int,
    pub(super) set_num_threads: extern "C" fn(c_int),
    pub(super) get_dynamic: extern "C" fn() -> c_int,
    pub(super) set_dynamic: extern "C" fn(c_int),
    pub(super) get_schedule: extern "C" fn(&mut c_uint, &mut c_int),
    pub(super) set_schedule: extern "C" fn(c_uint, c_int),
    pub(super) get_max_active_levels: extern "C" fn() -> c_int,
    pub(super) set_max_active_levels: extern "C" fn(c_int),
    pub(super) get_default_device: extern "C" fn() -> c_int,
    pub(super) set_default_device: extern "C" fn(c_int),
    /// The getter and the setter, from gcc 11 on.
    pub(super) default_allocator: Option<(extern "C" fn() -> usize, extern "C" fn(usize))>,
}

const PARALLEL: &CStr = c"GOMP_parallel";

static FOUND: OnceLock<Gomp> = OnceLock::new();

/// Loads libgomp if need be. A linker leaves it out of a program that calls only what this library has.
#[inline]
pub(crate) fn get() -> &'static Gomp {
    #[cold]
    fn load() -> &'static Gomp {
        // SAFETY: it is the library that gcc's code is built for.
        let found = if_loaded().or_else(|| unsafe { Scope::open(c"libgomp.so.1") }.ok().and_then(|_| if_loaded()));
        found.unwrap_or_else(|| frontend::stop::stop(Error::NoLibgomp, || {}))
    }
    FOUND.get().unwrap_or_else(load)
}

/// `None` until the process has loaded one.
#[inline]
pub(crate) fn if_loaded() -> Option<&'static Gomp> {
    // Not inside `get_or_init`, where a thread that holds the loader's lock could wait for one that needs it.
    #[cold]
    fn look() -> Option<&'static Gomp> {
        _ = FOUND.set(find()?);
        FOUND.get()
    }
    FOUND.get().or_else(look)
}

/// For an isolated device's helper, which must use the library that the program does. That has `address` in it.
pub(crate) fn at(address: usize) -> &'static Gomp {
    if FOUND.get().is_none()
        && let Some(found) = describe(address)
    {
        _ = FOUND.set(found);
    }
    get()
}

/// The address of libgomp's own definition of `name`, even where another library runs the threads. 0 if there is none.
pub(crate) fn own_function(name: &CStr) -> usize {
    let scope = if get().is_libomp() { libgomp() } else { get().scope() };
    scope.and_then(|libgomp| libgomp.address(name)).unwrap_or(0)
}

/// It is known by a symbol, since Python packages bring it under other names, and LLVM gives its name to libomp.
fn libgomp() -> Option<Scope> {
    patch::objects_naming(c"GOMP_PLUGIN_target_task_completion").iter().find_map(|object| Scope::loaded(object.name()))
}

/// An address in the runtime that `object` starts its threads with, if it has one.
fn runtime_of(object: &Object) -> Option<usize> {
    // The executable's scope is the global one, without the local scope that this library may have been loaded into.
    Scope::address_from(c"", PARALLEL).or_else(|| Scope::address_from(object.name(), PARALLEL))
}

/// A process can have several, in local scopes. The one that counts is that of the code with constructs.
fn find() -> Option<Gomp> {
    let address = patch::objects_importing(b"GOMP_target_").iter().find_map(runtime_of);
    let address = address.or_else(|| Scope::address_from(c"", PARALLEL));
    let address = address.or_else(|| libgomp()?.address(PARALLEL));
    describe(address.or_else(|| Some(crate::host::libomp::get()?.address()))?)
}

/// For the library that has `address`.
fn describe(address: usize) -> Option<Gomp> {
    let scope = Scope::loaded(loader::object_at(address)?.name())?;
    // SAFETY: these are the types that libgomp gives the functions.
    unsafe {
        // A profiler may define `GOMP_parallel` and nothing else.
        let scope = if scope.defines(c"GOMP_taskwait_depend") { scope } else { libgomp()? };
        let provider = match scope.address(c"__kmpc_fork_call") {
            Some(_) => Provider::Libomp { host_teams: scope.function(c"GOMP_teams_reg")? },
            None => {
                Provider::Libgomp { target: scope.function(c"GOMP_target_ext")?, teams: scope.function(c"GOMP_teams4") }
            }
        };
        Some(Gomp {
            address: scope.address(PARALLEL)?,
            provider,
            task: scope.function(c"GOMP_task")?,
            taskwait: scope.function(c"GOMP_taskwait")?,
            taskwait_depend: scope.function(c"GOMP_taskwait_depend")?,
            get_wtime: scope.function(c"omp_get_wtime")?,
            pause_all: scope.function(c"omp_pause_resource_all")?,
            get_level: scope.function(c"omp_get_level")?,
            in_final: scope.function(c"omp_in_final")?,
            get_num_teams: scope.function(c"omp_get_num_teams")?,
            get_thread_limit: scope.function(c"omp_get_thread_limit")?,
            get_max_threads: scope.function(c"omp_get_max_threads")?,
            set_num_threads: scope.function(c"omp_set_num_threads")?,
            get_dynamic: scope.function(c"omp_get_dynamic")?,
            set_dynamic: scope.function(c"omp_set_dynamic")?,
            get_schedule: scope.function(c"omp_get_schedule")?,
            set_schedule: scope.function(c"omp_set_schedule")?,
            get_max_active_levels: scope.function(c"omp_get_max_active_levels")?,
            set_max_active_levels: scope.function(c"omp_set_max_active_levels")?,
            get_default_device: scope.function(c"omp_get_default_device")?,
            set_default_device: scope.function(c"omp_set_default_device")?,
            default_allocator: scope
                .function(c"omp_get_default_allocator")
                .zip(scope.function(c"omp_set_default_allocator")),
        })
    }
}

impl Gomp {
    #[inline]
    pub(crate) fn is_libomp(&self) -> bool {
        matches!(self.provider, Provider::Libomp { .. })
    }

    /// What the helper of the lease's device passes to [`at`]. OpenMP never gives a lease back, so the helper stays.
    pub(crate) fn address_in_helper(&self, lease: &Lease) -> liboffload::Result<DevicePtr> {
        static KNOWN: Mutex<Vec<(DeviceId, DevicePtr)>> = Mutex::new(Vec::new());
        if let Some(&(_, address)) = lock(&KNOWN).iter().find(|(device, _)| *device == lease.device()) {
            return Ok(address);
        }
        lease.library_address(self.address).inspect(|&address| lock(&KNOWN).push((lease.device(), address)))
    }

    /// One of its functions that is rarely needed.
    ///
    /// # Safety
    /// `F` must be the pointer type of that function.
    pub(crate) unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.scope()?.function(name) }
    }

    /// Whether `object` has no other runtime for its threads.
    pub(crate) fn serves(&self, object: &Object) -> bool {
        let is_other = |address| address != self.address && Some(address) != Scope::address_from(c"", PARALLEL);
        !runtime_of(object).is_some_and(is_other)
    }

    fn scope(&self) -> Option<Scope> {
        Scope::loaded(loader::object_at(self.address)?.name())
    }
}

//! Finds libomp, and declares the functions and types of it that this front end uses.

use super::exit_guard;
use frontend::loader::{self, Scope};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

/// `ident_t`, with which a caller says where it is.
#[repr(C)]
pub(crate) struct Ident {
    reserved: [i32; 4],
    text: *const c_char,
}

// SAFETY: every one is constant.
unsafe impl Sync for Ident {}

impl Ident {
    pub(crate) fn text(&self) -> Option<&CStr> {
        // SAFETY: the text of an `ident_t` is null or a C string.
        unsafe { frontend::abi::string(self.text) }
    }
}

/// For this runtime's own calls. The flag says that the caller is compiled code.
pub(super) static HERE: Ident = Ident { reserved: [0, 2, 0, 0], text: c";unknown;unknown;0;0;;".as_ptr() };

/// One item of a `depend` clause.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Dependence {
    pub(super) address: usize,
    len: usize,
    flags: usize,
}

/// The start of a task. Whoever allocates one may ask for room after it.
#[repr(C)]
pub(super) struct TaskHeader([usize; 5]);

pub(super) type ThreadId = i32;
pub(super) type TaskEntry = unsafe extern "C" fn(ThreadId, *mut TaskHeader) -> i32;
pub(super) type AllocateTask =
    unsafe extern "C" fn(*const Ident, ThreadId, i32, usize, usize, TaskEntry, i64) -> *mut TaskHeader;
type Dependences = *const Dependence;

pub(crate) struct Libomp {
    /// An address inside it.
    pub(super) address: usize,
    pub(super) has_ompt: bool,
    /// Older versions lack it.
    pub(super) connect: Option<unsafe extern "C" fn(*mut c_void)>,
    pub(super) get_wtime: extern "C" fn() -> f64,
    pub(super) get_default_device: extern "C" fn() -> c_int,
    pub(super) set_default_device: extern "C" fn(c_int),
    pub(super) get_num_threads: extern "C" fn() -> c_int,
    pub(super) get_thread_num: extern "C" fn() -> c_int,
    pub(super) get_level: extern "C" fn() -> c_int,
    pub(super) global_thread_num: unsafe extern "C" fn(*const Ident) -> ThreadId,
    pub(super) serialized_parallel: extern "C" fn(&Ident, ThreadId),
    pub(super) end_serialized_parallel: extern "C" fn(&Ident, ThreadId),
    pub(super) target_task_alloc: AllocateTask,
    pub(super) task_with_deps:
        unsafe extern "C" fn(&Ident, ThreadId, *mut TaskHeader, i32, Dependences, i32, Dependences) -> i32,
    pub(super) wait_deps: unsafe extern "C" fn(&Ident, ThreadId, i32, Dependences, i32, Dependences),
    pub(super) taskwait: extern "C" fn(&Ident, ThreadId) -> i32,
    pub(super) threads: super::threads::Functions,
}

/// `None` until the process has loaded it.
#[inline]
pub(crate) fn get() -> Option<&'static Libomp> {
    static FOUND: OnceLock<Libomp> = OnceLock::new();
    // Not inside `get_or_init`, where a thread that holds the loader's lock could wait for one that needs it.
    #[cold]
    fn look() -> Option<&'static Libomp> {
        if FOUND.set(find()?).is_ok() {
            frontend::before_destructors(FOUND.get()?.address, exit_guard::begin);
        }
        FOUND.get()
    }
    FOUND.get().or_else(look)
}

/// Only for device code that needs libomp, and so has brought it into the process.
#[inline]
pub(super) fn loaded() -> &'static Libomp {
    get().expect("an image that calls libomp has loaded it")
}

#[cold]
fn find() -> Option<Libomp> {
    const ONLY_IN_LIBOMP: &CStr = c"__kmpc_fork_call";
    let in_local_scope =
        || [c"libomp.so.5", c"libomp.so"].into_iter().find_map(|name| Scope::loaded(name)?.address(ONLY_IN_LIBOMP));
    let address = Scope::GLOBAL.address(ONLY_IN_LIBOMP).or_else(in_local_scope)?;
    // Its own scope, since libgomp may come first in the global one and has the same `omp_` names.
    let scope = Scope::loaded(loader::object_at(address)?.name())?;
    // SAFETY: these are the types that libomp gives the functions.
    unsafe {
        Some(Libomp {
            address,
            has_ompt: scope.address(c"ompt_start_tool").is_some(),
            connect: scope.function(c"ompt_libomp_connect"),
            get_wtime: scope.function(c"omp_get_wtime")?,
            get_default_device: scope.function(c"omp_get_default_device")?,
            set_default_device: scope.function(c"omp_set_default_device")?,
            get_num_threads: scope.function(c"omp_get_num_threads")?,
            get_thread_num: scope.function(c"omp_get_thread_num")?,
            get_level: scope.function(c"omp_get_level")?,
            global_thread_num: scope.function(c"__kmpc_global_thread_num")?,
            serialized_parallel: scope.function(c"__kmpc_serialized_parallel")?,
            end_serialized_parallel: scope.function(c"__kmpc_end_serialized_parallel")?,
            target_task_alloc: scope.function(c"__kmpc_omp_target_task_alloc")?,
            task_with_deps: scope.function(c"__kmpc_omp_task_with_deps")?,
            wait_deps: scope.function(c"__kmpc_omp_wait_deps")?,
            taskwait: scope.function(c"__kmpc_omp_taskwait")?,
            threads: super::threads::Functions::find(scope)?,
        })
    }
}

impl Libomp {
    /// The first call starts libomp, and a thread's first makes it known there.
    #[inline]
    pub(super) fn thread_id(&self) -> ThreadId {
        // SAFETY: it takes an `ident_t`.
        unsafe { (self.global_thread_num)(&HERE) }
    }
}

//! The host's OpenMP runtime. It is found at run time, so that a process without OpenMP needs none.

use crate::libomp_end::{self, unless_ended};
use crate::loader::{self, Scope};
use crate::ompt;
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
static HERE: Ident = Ident { reserved: [0, 2, 0, 0], text: c";unknown;unknown;0;0;;".as_ptr() };

/// One item of a `depend` clause.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Dependence {
    address: usize,
    len: usize,
    flags: usize,
}

/// An `omp_depend_t`: an array of dependences, whose length is in the `address` of the element before it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct DependObject(*const Dependence);

/// libomp's header of a task, and then what is ours.
#[repr(C)]
pub(crate) struct Task {
    header: [usize; 5],
    work: std::mem::MaybeUninit<Box<dyn FnOnce() + Send>>,
}

pub(crate) type ThreadId = i32;
pub(crate) type TaskEntry = unsafe extern "C" fn(ThreadId, *mut Task) -> i32;
pub(crate) type AllocateTask =
    unsafe extern "C" fn(*const Ident, ThreadId, i32, usize, usize, TaskEntry, i64) -> *mut Task;
type Dependences = *const Dependence;

pub(crate) struct Libomp {
    /// An address inside it.
    pub(crate) address: usize,
    pub(crate) allocate_target_task: AllocateTask,
    /// Absent if it was built without OMPT.
    pub(crate) connect: Option<unsafe extern "C" fn(*mut c_void)>,
    pub(crate) wall_time: extern "C" fn() -> f64,
    default_device: extern "C" fn() -> c_int,
    team_size: extern "C" fn() -> c_int,
    thread_id: extern "C" fn(&Ident) -> ThreadId,
    begin_serial: extern "C" fn(&Ident, ThreadId),
    end_serial: extern "C" fn(&Ident, ThreadId),
    submit_task: unsafe extern "C" fn(&Ident, ThreadId, *mut Task, i32, Dependences, i32, Dependences) -> i32,
    wait_for: unsafe extern "C" fn(&Ident, ThreadId, i32, Dependences, i32, Dependences),
}

/// `None` until the process has loaded it. Finding it does not start it.
#[inline(always)]
pub(crate) fn get() -> Option<&'static Libomp> {
    static FOUND: OnceLock<Libomp> = OnceLock::new();
    // Not inside `get_or_init`, where a thread that holds the loader's lock could wait for one that needs it.
    #[cold]
    fn look() -> Option<&'static Libomp> {
        if FOUND.set(find()?).is_ok() {
            frontend::before_destructors(FOUND.get()?.address, libomp_end::begin);
        }
        FOUND.get()
    }
    FOUND.get().or_else(look)
}

#[cold]
fn find() -> Option<Libomp> {
    const LANDMARK: &CStr = c"__kmpc_fork_call";
    let in_local_scope =
        || [c"libomp.so.5", c"libomp.so"].into_iter().find_map(|name| Scope::loaded(name)?.address(LANDMARK));
    let address = Scope::GLOBAL.address(LANDMARK).or_else(in_local_scope)?;
    // Its own scope, since libgomp may come first in the global one and has the same `omp_` names.
    let scope = Scope::loaded(loader::object_at(address)?.name())?;
    // SAFETY: these are the types that libomp gives the functions.
    unsafe {
        Some(Libomp {
            address,
            allocate_target_task: scope.function(c"__kmpc_omp_target_task_alloc")?,
            connect: scope.function(c"ompt_libomp_connect"),
            wall_time: scope.function(c"omp_get_wtime")?,
            default_device: scope.function(c"omp_get_default_device")?,
            team_size: scope.function(c"omp_get_num_threads")?,
            thread_id: scope.function(c"__kmpc_global_thread_num")?,
            begin_serial: scope.function(c"__kmpc_serialized_parallel")?,
            end_serial: scope.function(c"__kmpc_end_serialized_parallel")?,
            submit_task: scope.function(c"__kmpc_omp_task_with_deps")?,
            wait_for: scope.function(c"__kmpc_omp_wait_deps")?,
        })
    }
}

impl Libomp {
    /// Starts it, and so its tool, and makes this thread known to it.
    pub(crate) fn join(&self) -> ThreadId {
        (self.thread_id)(&HERE)
    }

    /// Whether no other thread can be starting it while the constructors of the library at `library` run.
    ///
    /// Such a thread would hold libomp's lock and need the loader's, which `dlopen` holds meanwhile.
    pub(crate) fn is_out_of_others_reach(&self, library: usize) -> bool {
        let came_with_it =
            loader::objects_at(&[library, self.address]).first().is_some_and(|first| first.holds(library));
        came_with_it || std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.take(2).count() == 1)
    }
}

#[inline]
pub(crate) fn default_device() -> c_int {
    get().and_then(|libomp| unless_ended(|| (libomp.default_device)())).unwrap_or(0)
}

/// Puts this thread in a team of one, until the result is dropped.
///
/// A CPU kernel runs on the calling thread. If that is one of a team, a loop or `single` in the kernel would be shared
/// with threads that never come, and its tasks could outlive it.
#[inline(always)]
pub(crate) fn alone() -> Option<TeamOfOne> {
    let libomp = get().filter(|libomp| unless_ended(|| (libomp.team_size)()).is_some_and(|threads| threads > 1))?;
    let thread = libomp.join();
    (libomp.begin_serial)(&HERE, thread);
    Some(TeamOfOne { libomp, thread })
}

pub(crate) struct TeamOfOne {
    libomp: &'static Libomp,
    thread: ThreadId,
}

impl Drop for TeamOfOne {
    fn drop(&mut self) {
        (self.libomp.end_serial)(&HERE, self.thread);
    }
}

/// Waits for the earlier tasks that a task with these dependences would follow.
pub(crate) fn wait_for(dependences: &[Dependence]) {
    if let Some(libomp) = get().filter(|_| !dependences.is_empty()) {
        // libomp edits the list.
        let mut list = dependences.to_vec();
        // SAFETY: the list has that length.
        unsafe { (libomp.wait_for)(&HERE, libomp.join(), list.len() as i32, list.as_mut_ptr(), 0, std::ptr::null()) };
    }
}

/// Runs `work` as a target task with the dependences in `after`.
///
/// # Safety
/// Each depend object must be null or initialised.
pub(crate) unsafe fn defer(after: &[DependObject], work: Box<dyn FnOnce() + Send>) {
    const TIED: i32 = 1;
    unsafe extern "C" fn run(_: ThreadId, task: *mut Task) -> i32 {
        // SAFETY: the work was written below, and a task runs once.
        unsafe { (*task).work.assume_init_read()() };
        0
    }

    let Some(libomp) = get() else { return work() };
    let thread = libomp.join();
    // SAFETY: the caller vouches for the objects; the task is allocated with room for the work, and submitted once.
    unsafe {
        let objects = after.iter().filter(|object| !object.0.is_null());
        let lists = objects.map(|object| std::slice::from_raw_parts(object.0, (*object.0.sub(1)).address));
        let mut list: Vec<Dependence> = lists.flatten().copied().collect();
        let task = ompt::allocate_target_task(&HERE, thread, TIED, size_of::<Task>(), 0, run, -1);
        (*task).work.write(work);
        (libomp.submit_task)(&HERE, thread, task, list.len() as i32, list.as_mut_ptr(), 0, std::ptr::null());
    }
}

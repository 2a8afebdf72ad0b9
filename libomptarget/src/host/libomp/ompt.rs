//! libomp's side of OMPT: which tool it starts, and the data words of its tasks.
//!
//! libomp 19 does not flag target tasks, and no version names the generating task once the target task runs on a
//! helper thread. So while a tool is active, the program's calls to allocate a target task are redirected here, and
//! the next `task_create` on that thread is known to be for it.

use super::symbols::{self, AllocateTask, Ident, Libomp, TaskEntry, TaskHeader, ThreadId};
use crate::host::interface::{HostOmpt, TaskData};
use crate::invocation::Mode;
use crate::omp_tools::{
    EXPLICIT_TASK, GetTaskInfo, Lookup, START_TOOL, SetCallback, StartResult, StartTool, TARGET_TASK, TASK_CREATE,
    TaskCreate, Word, entry_point,
};
use frontend::loader::patch;
use frontend::sync::{Mutex, lock};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::OnceLock;

/// How to ask libomp for the current task's word.
enum CurrentTask {
    /// This library is libomp's tool, and passes `task_create` on to `callback`.
    Watched { task_info: GetTaskInfo, callback: TaskCreate },
    /// `ompt_get_task_data`, which is all that `ompt_libomp_connect` offers.
    Connected(extern "C" fn() -> *const Word),
}

static CURRENT_TASK: OnceLock<CurrentTask> = OnceLock::new();
/// From the address of the word of each target task that has not begun its region, to that of its generating task.
static GENERATING_TASKS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

thread_local!(static IS_CREATING_TARGET_TASK: Cell<bool> = const { Cell::new(false) });

impl HostOmpt for Libomp {
    /// libomp calls `ompt_start_tool` through a slot, which the dynamic loader fills with the first definition.
    fn set_tool(&self, start_tool: StartTool) {
        // SAFETY: the replacement has the same type, and libomp is relocated before any constructor runs.
        unsafe { patch::redirect(&[self.address], START_TOOL, start_tool as usize) };
    }

    fn lookup_for_own_tool(&self) -> Option<Lookup> {
        static LOOKUP: OnceLock<Lookup> = OnceLock::new();
        extern "C" fn keep_lookup(lookup: Lookup, _: c_int, _: *mut u64) -> c_int {
            _ = LOOKUP.set(lookup);
            1
        }

        // SAFETY: it takes a start result and keeps it. It calls the initializer at once if it has a tool.
        unsafe { self.connect?(StartResult::leak(keep_lookup, None).cast()) };
        let lookup = *LOOKUP.get()?;
        // SAFETY: that is the entry point's type.
        if let Some(task_data) = unsafe { entry_point(lookup, c"ompt_get_task_data") } {
            _ = CURRENT_TASK.set(CurrentTask::Connected(task_data));
        }
        Some(lookup)
    }

    fn watch_tasks(&self, lookup: Lookup, callback: TaskCreate) {
        // SAFETY: these are the types of the entry points, and the callback has its event's.
        unsafe {
            if let Some(set_callback) = entry_point::<SetCallback>(lookup, c"ompt_set_callback")
                && let Some(task_info) = entry_point(lookup, c"ompt_get_task_info")
            {
                _ = CURRENT_TASK.set(CurrentTask::Watched { task_info, callback });
                set_callback(TASK_CREATE.0, task_created as TaskCreate as usize);
            }
        }
    }

    fn watch_code(&self, libraries: &[usize]) {
        if let Some(CurrentTask::Watched { .. }) = CURRENT_TASK.get() {
            let replacement = allocate_target_task as AllocateTask as usize;
            // SAFETY: the replacement has the same type, and a library that has registered is relocated.
            unsafe { patch::redirect(libraries, c"__kmpc_omp_target_task_alloc", replacement) };
        }
    }

    unsafe fn task_data<'a>(&self, mode: Mode) -> TaskData<'a> {
        let mut current = ptr::null();
        match CURRENT_TASK.get() {
            Some(CurrentTask::Watched { task_info, .. }) => {
                // SAFETY: it writes only through the pointers that are not null.
                unsafe { task_info(0, null_mut(), &raw mut current, null_mut(), null_mut(), null_mut()) };
            }
            Some(CurrentTask::Connected(task_data)) => current = task_data(),
            None => {}
        }
        let (generating, target) = match mode {
            Mode::Blocking => (current, ptr::null()),
            Mode::Deferred => {
                let generating = lock(&GENERATING_TASKS).remove(&current.addr());
                (generating.map_or(current, ptr::with_exposed_provenance), current)
            }
        };
        // SAFETY: libomp keeps a task's word until the task and all its children have ended.
        unsafe { TaskData { generating: generating.as_ref(), target: target.as_ref() } }
    }
}

/// # Safety
/// As for libomp's `__kmpc_omp_target_task_alloc`.
pub(super) unsafe extern "C" fn allocate_target_task(
    location: *const Ident,
    thread: ThreadId,
    flags: i32,
    task_bytes: usize,
    shared_bytes: usize,
    entry: TaskEntry,
    device: i64,
) -> *mut TaskHeader {
    let allocate = symbols::get().expect("only a process with libomp makes tasks").target_task_alloc;
    // SAFETY: the caller vouches for the arguments.
    let task = unsafe { allocate(location, thread, flags, task_bytes, shared_bytes, entry, device) };
    IS_CREATING_TARGET_TASK.set(true);
    task
}

extern "C" fn task_created(
    generating: *const Word,
    frame: *const c_void,
    task: *const Word,
    mut flags: c_int,
    dependences: c_int,
    code: usize,
) {
    if flags & (EXPLICIT_TASK | TARGET_TASK) != 0 && IS_CREATING_TARGET_TASK.take() {
        flags = flags & !EXPLICIT_TASK | TARGET_TASK;
        lock(&GENERATING_TASKS).insert(task.addr(), generating.expose_provenance());
    }
    if let Some(CurrentTask::Watched { callback, .. }) = CURRENT_TASK.get() {
        callback(generating, frame, task, flags, dependences, code);
    }
}

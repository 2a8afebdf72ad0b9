//! Tells target tasks from others, and remembers which task generated each.
//!
//! libomp 19 does not flag target tasks, and no version names the generating task once the target task runs on a
//! helper thread. So while a tool is active, device code's calls to allocate a target task come through here, and
//! the next `task_create` on that thread is known to be for it.

use super::host;
use super::types::{Lookup, TASK_CREATE, Word};
use crate::invocation::Mode;
use crate::libomp::{self, AllocateTask, Ident, Task, TaskEntry, ThreadId};
use crate::{loader, lock, registry};
use frontend::sync::Mutex;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

const EXPLICIT_TASK: c_int = 0x4;
const TARGET_TASK: c_int = 0x8;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
/// From the data word of each target task that has not begun its region to that of its generating task, which libomp
/// keeps for as long as it has children.
static GENERATORS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
/// All that `ompt_libomp_connect` offers.
static ADOPTED_TASK_DATA: OnceLock<extern "C" fn() -> *const Word> = OnceLock::new();

thread_local!(static IS_CREATING_TARGET_TASK: Cell<bool> = const { Cell::new(false) });

pub(super) fn watch() {
    if let Some(libomp) = host::libomp() {
        // SAFETY: the callback has the event's type.
        unsafe { (libomp.set_callback)(TASK_CREATE.0, task_created as *const () as usize) };
        IS_WATCHING.store(true, Ordering::Release);
        watch_code(&registry::LIBRARIES.addresses());
    }
}

/// `libraries` has an address in each.
pub(super) fn watch_code(libraries: &[usize]) {
    if IS_WATCHING.load(Ordering::Acquire) {
        let replacement = allocate_target_task as AllocateTask as usize;
        // SAFETY: the replacement has the same type, and a library that has registered is relocated.
        unsafe { loader::patch::redirect(libraries, c"__kmpc_omp_target_task_alloc", replacement) };
    }
}

pub(super) fn adopt(lookup: Lookup) {
    // SAFETY: that is the type of `ompt_get_task_data`.
    _ = unsafe { loader::function_at(lookup(c"ompt_get_task_data".as_ptr())) }.map(|get| ADOPTED_TASK_DATA.set(get));
}

/// # Safety
/// As for libomp's `__kmpc_omp_target_task_alloc`.
pub(crate) unsafe extern "C" fn allocate_target_task(
    location: *const Ident,
    thread: ThreadId,
    flags: i32,
    task_bytes: usize,
    shared_bytes: usize,
    entry: TaskEntry,
    device: i64,
) -> *mut Task {
    let allocate = libomp::get().expect("only a process with libomp makes tasks").allocate_target_task;
    // SAFETY: the caller vouches for the arguments.
    let task = unsafe { allocate(location, thread, flags, task_bytes, shared_bytes, entry, device) };
    IS_CREATING_TARGET_TASK.set(true);
    task
}

extern "C" fn task_created(
    generator: *const Word,
    frame: *const c_void,
    task: *const Word,
    mut flags: c_int,
    dependences: c_int,
    code: usize,
) {
    if flags & (EXPLICIT_TASK | TARGET_TASK) != 0 && IS_CREATING_TARGET_TASK.take() {
        flags = flags & !EXPLICIT_TASK | TARGET_TASK;
        lock(&GENERATORS).insert(task.addr(), generator.expose_provenance());
    }
    if let Some(callback) = host::owner().and_then(|tool| tool.callback(TASK_CREATE)) {
        callback(generator, frame, task, flags, dependences, code);
    }
}

/// libomp's data words for a call that is beginning on this thread.
#[derive(Clone, Copy)]
pub(super) struct TaskData<'a> {
    pub(super) generating: Option<&'a Word>,
    /// `None` unless the call is deferred, since libomp makes no task for the others.
    pub(super) target: Option<&'a Word>,
}

impl TaskData<'_> {
    /// # Safety
    /// The result must not be used after the current task has ended.
    pub(super) unsafe fn current(mode: Mode) -> Self {
        let mut current = ADOPTED_TASK_DATA.get().map_or(ptr::null(), |get| get());
        if let Some(libomp) = host::libomp() {
            use ptr::null_mut;
            // SAFETY: it writes only through the pointers that are not null.
            unsafe { (libomp.task_info)(0, null_mut(), &raw mut current, null_mut(), null_mut(), null_mut()) };
        }
        let (generating, target) = match mode {
            Mode::Blocking => (current, ptr::null()),
            Mode::Deferred => {
                let generating = lock(&GENERATORS).remove(&current.addr());
                (generating.map_or(current, ptr::with_exposed_provenance), current)
            }
        };
        // SAFETY: libomp keeps a task's word until the task and all its children have ended.
        unsafe { Self { generating: generating.as_ref(), target: target.as_ref() } }
    }
}

//! Hears the program wait for OpenMP's tasks, which it does by calling the host's OpenMP runtime and not this one.
//!
//! Only tasks outside any parallel region are followed, since those run at once. Any call that can wait for one counts as
//! a wait for all.

use crate::checker::Checker;
use crate::interpose::{self, Interposed, Wrapper};
use frontend::loader::Scope;
use frontend::plugin::{Entered, ProgramEvent};
use frontend::{lock, sync::Mutex};
use std::ffi::{CStr, c_int};

struct TaskWaits;

const WITH_DEPENDENCES: &CStr = c"__kmpc_omp_task_with_deps";

impl Wrapper for TaskWaits {
    // A host task may depend on a target task, so making one counts too. A barrier ends each worksharing construct.
    const NAMES: &[&CStr] = &[
        WITH_DEPENDENCES,
        c"__kmpc_omp_taskwait",
        c"__kmpc_omp_taskwait_deps_51",
        c"__kmpc_omp_wait_deps",
        c"__kmpc_end_taskgroup",
        c"__kmpc_barrier",
        c"__kmpc_cancel_barrier",
        c"__kmpc_copyprivate",
        c"__kmpc_omp_task_alloc",
        c"GOMP_taskwait",
        c"GOMP_taskwait_depend",
        c"GOMP_taskgroup_end",
        c"GOMP_barrier",
        c"GOMP_loop_end",
        c"GOMP_sections_end",
        c"GOMP_task",
    ];

    fn state() -> &'static Interposed {
        static STATE: Interposed = Interposed::new();
        &STATE
    }

    unsafe fn around(name: &'static CStr, _: &[usize; 12], call: impl FnOnce() -> usize) -> usize {
        let wait = || {
            let _entered = Entered::now();
            Checker::get().inspect(|checker| checker.wait_for_tasks());
        };
        if name == WITH_DEPENDENCES {
            ProgramEvent::Dependences.tell();
            let result = call();
            // If no construct has taken the dependences, the task has run on the host.
            let _entered = Entered::now();
            ProgramEvent::BlockingTask.tell();
            return result;
        }
        // Tasks of either kind can run inside the call.
        wait();
        let result = call();
        wait();
        result
    }
}

/// To be called for each task. Gives whether calls may have gone unheard since the last.
pub(crate) fn hear_task_waits() -> bool {
    let is_new = interpose::install::<TaskWaits>();
    if is_new {
        // SAFETY: that is the routine's type.
        let level = |scope: Scope| unsafe { scope.function(LEVEL) };
        let levels = Scope::all_defining(LEVEL).into_iter().filter_map(level).collect();
        *lock(&LEVELS) = levels;
    }
    is_new
}

const LEVEL: &CStr = c"omp_get_level";
/// That of each OpenMP runtime in the process.
static LEVELS: Mutex<Vec<extern "C" fn() -> c_int>> = Mutex::new(Vec::new());

/// Whether the wait for a task that this thread is running now would be heard.
pub(crate) fn are_tasks_followed() -> bool {
    let levels = lock(&LEVELS).clone();
    !levels.is_empty() && levels.iter().all(|level| level() == 0)
}

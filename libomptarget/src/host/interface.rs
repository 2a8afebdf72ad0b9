//! What this front end needs of the host's OpenMP runtime.

use crate::invocation::Mode;
use crate::omp_tools::{Lookup, StartTool, TaskCreate, Word};
use liboffload::Import;
use std::ffi::{c_int, c_void};

/// The library that runs the host's threads and tasks.
pub(crate) trait HostRuntime: Sync {
    /// An address inside it.
    fn address(&self) -> usize;

    /// Starts it and its tool, if that has not happened, and makes this thread known to it.
    fn start(&self);

    /// Whether [`Self::start`] is free of deadlock in a constructor of the library at `library`.
    fn can_start_in_constructor(&self, library: usize) -> bool;

    fn default_device(&self) -> c_int;

    /// `omp_get_wtime`.
    fn wall_time(&self) -> f64;

    /// Whether this thread is one of several in a team.
    fn is_in_team(&self) -> bool;

    /// Calls `kernel` once, in a team that has only this thread. `mode` is that of its construct.
    fn run_alone(&self, mode: Mode, kernel: &mut dyn FnMut());

    /// The replacements for its own functions that an image needs, if its kernels are to run on the calling thread.
    /// Of two with the same name, the first counts.
    fn kernel_imports(&self, image: &[u8]) -> Vec<Import<'static>>;

    /// Runs `work` as a target task with the dependences in `after`.
    ///
    /// # Safety
    /// `after` must be an array of this runtime's depend objects, each of them null or initialised.
    unsafe fn defer(&self, after: DependObjects, work: Box<dyn FnOnce() + Send>);

    /// `None` if it has no OMPT, in which case this front end starts the tools by itself.
    fn ompt(&'static self) -> Option<&'static dyn HostOmpt>;
}

/// A host runtime's side of OMPT.
pub(crate) trait HostOmpt: Sync {
    /// Makes it call `start_tool` when it starts, in place of the process's first `ompt_start_tool`.
    fn set_tool(&self, start_tool: StartTool);

    /// For a runtime that has started a tool of its own: a lookup function that has `ompt_get_callback` for that tool.
    fn lookup_for_own_tool(&self) -> Option<Lookup>;

    /// Begins to follow target tasks, and sends every `task_create` event to `callback`. `lookup` is the function that
    /// its tool's initializer got.
    fn watch_tasks(&self, lookup: Lookup, callback: TaskCreate);

    /// After [`Self::watch_tasks`], follows the target tasks that the libraries at these addresses make.
    fn watch_code(&self, libraries: &[usize]);

    /// The words for a call that is beginning on this thread.
    ///
    /// # Safety
    /// The result must not be used after the current task has ended.
    unsafe fn task_data<'a>(&self, mode: Mode) -> TaskData<'a>;
}

/// A C array of `omp_depend_t`, whose layout is the host runtime's own.
#[derive(Clone, Copy)]
pub(crate) struct DependObjects {
    pub(crate) list: *const c_void,
    pub(crate) count: usize,
}

/// The words that the host runtime keeps for its tool, of the tasks that a call belongs to.
#[derive(Clone, Copy, Default)]
pub(crate) struct TaskData<'a> {
    /// Of the task that met the construct.
    pub(crate) generating: Option<&'a Word>,
    /// Of the target task, which only a deferred call has.
    pub(crate) target: Option<&'a Word>,
}

//! Teams, tasks and settings, through libomp.

use super::exit_guard::unless_ended;
use super::symbols::{self, Dependence, HERE, Libomp, TaskHeader, ThreadId};
use super::{ompt, shortcuts, team};
use crate::host::interface::{DependObjects, HostOmpt, HostRuntime};
use crate::invocation::Mode;
use frontend::loader;
use liboffload::Import;
use std::ffi::c_int;
use std::ptr;

/// A task of this runtime's own.
#[repr(C)]
struct Task {
    header: TaskHeader,
    work: Box<dyn FnOnce() + Send>,
}

impl HostRuntime for Libomp {
    fn address(&self) -> usize {
        self.address
    }

    fn start(&self) {
        self.thread_id();
    }

    /// Another thread that is starting libomp holds libomp's lock and needs the loader's, which `dlopen` holds while
    /// constructors run. There is no such thread if libomp was loaded with the library, or if this is the only one.
    fn can_start_in_constructor(&self, library: usize) -> bool {
        let came_with_it =
            loader::objects_at(&[library, self.address]).first().is_some_and(|first| first.holds(library));
        came_with_it || std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.take(2).count() == 1)
    }

    #[inline]
    fn default_device(&self) -> c_int {
        unless_ended(|| (self.get_default_device)()).unwrap_or(0)
    }

    fn wall_time(&self) -> f64 {
        (self.get_wtime)()
    }

    #[inline]
    fn is_in_team(&self) -> bool {
        unless_ended(|| (self.get_num_threads)()).is_some_and(|threads| threads > 1)
    }

    fn run_alone(&self, mode: Mode, kernel: &mut dyn FnMut()) {
        match mode {
            Mode::Blocking => team::run_in_own(self, kernel),
            Mode::Deferred => team::run_in_own_on_demand(self, kernel),
        }
    }

    fn kernel_imports(&self, image: &[u8]) -> Vec<Import<'static>> {
        [shortcuts::imports(self, image), team::imports()].concat()
    }

    unsafe fn defer(&self, after: DependObjects, work: Box<dyn FnOnce() + Send>) {
        const TIED: i32 = 1;
        unsafe extern "C" fn run(_: ThreadId, task: *mut TaskHeader) -> i32 {
            // SAFETY: the work was written below, and a task runs once.
            unsafe { (&raw const (*task.cast::<Task>()).work).read()() };
            0
        }

        let thread = self.thread_id();
        // SAFETY: the caller vouches for the objects. The task is allocated with room for the work, and submitted once.
        unsafe {
            let mut list = dependences(after);
            let task = ompt::allocate_target_task(&HERE, thread, TIED, size_of::<Task>(), 0, run, -1);
            (&raw mut (*task.cast::<Task>()).work).write(work);
            (self.task_with_deps)(&HERE, thread, task, list.len() as i32, list.as_mut_ptr(), 0, ptr::null());
        }
    }

    fn ompt(&'static self) -> Option<&'static dyn HostOmpt> {
        self.has_ompt.then_some(self)
    }
}

/// An `omp_depend_t` points at an array of dependences, whose length is in the `address` of the element before it.
///
/// # Safety
/// As for [`HostRuntime::defer`].
unsafe fn dependences(objects: DependObjects) -> Vec<Dependence> {
    let mut all = Vec::new();
    // SAFETY: the caller vouches for the objects.
    unsafe {
        for &first in frontend::abi::slice(objects.list.cast::<*const Dependence>(), objects.count) {
            if !first.is_null() {
                all.extend(std::slice::from_raw_parts(first, (*first.sub(1)).address));
            }
        }
    }
    all
}

/// Waits for the earlier tasks that a task with these dependences would follow.
pub(crate) fn wait_for(dependences: &[Dependence]) {
    if !dependences.is_empty()
        && let Some(libomp) = symbols::get()
    {
        frontend::plugin::ProgramEvent::Dependences.tell();
        // libomp edits the list.
        let mut list = dependences.to_vec();
        // SAFETY: the list has that length.
        unsafe { (libomp.wait_deps)(&HERE, libomp.thread_id(), list.len() as i32, list.as_mut_ptr(), 0, ptr::null()) };
    }
}

//! Target tasks, and waiting for dependences.

use super::symbols::Gomp;
use crate::host::interface::DependObjects;
use frontend::plugin::ProgramEvent;
use std::ffi::{c_long, c_uint, c_void};
use std::ptr;

type Work = Box<dyn FnOnce() + Send>;

/// The array in which gcc passes a construct's `depend` clauses. It is null if there are none.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Dependences(*const usize);

impl Gomp {
    /// Waits for the earlier tasks that a task with these dependences would follow.
    ///
    /// # Safety
    /// The array must be as gcc makes it.
    #[inline]
    pub(crate) unsafe fn wait_for(&self, dependences: Dependences) {
        if !dependences.0.is_null() {
            ProgramEvent::Dependences.tell();
            // SAFETY: the caller vouches for the array.
            unsafe { (self.taskwait_depend)(dependences.0) };
        }
    }

    /// Whether a task could run later, or on another thread. Outside a parallel region it runs at once.
    #[inline]
    pub(crate) fn can_defer(&self) -> bool {
        (self.get_level)() > 0
    }

    /// Runs `work` as a task.
    ///
    /// # Safety
    /// As for [`Self::wait_for`].
    pub(crate) unsafe fn defer(&self, dependences: Dependences, work: Work) {
        const HAS_DEPENDENCES: c_uint = 8;
        unsafe extern "C" fn run(work: *mut c_void) {
            // SAFETY: the task's data is the work below or a copy of its bytes, and a task runs once.
            unsafe { work.cast::<Work>().read()() };
        }

        let mut work = std::mem::ManuallyDrop::new(work);
        let flags = if dependences.0.is_null() { 0 } else { HAS_DEPENDENCES };
        let (size, alignment) = (size_of::<Work>() as c_long, align_of::<Work>() as c_long);
        // SAFETY: the data has that size, and the caller vouches for the array.
        unsafe { (self.task)(run, (&raw mut work).cast(), 0, size, alignment, true, flags, dependences.0, 0, 0) };
    }

    /// Runs `work` as a task that depends on an array of gcc's `omp_depend_t`.
    ///
    /// # Safety
    /// The objects must be initialised.
    pub(crate) unsafe fn defer_after_objects(&self, objects: DependObjects, work: Work) {
        const OBJECT_BYTES: usize = 2 * size_of::<usize>();
        let count = if objects.list.is_null() { 0 } else { objects.count };
        // A 0 for the long form, the total, and how many are `out`, `mutexinoutset` and `in`. The rest are objects.
        let mut array = vec![0, count, 0, 0, 0];
        array.extend((0..count).map(|index| objects.list.expose_provenance() + index * OBJECT_BYTES));
        // SAFETY: that is how gcc lays the array out, and the caller vouches for the objects.
        unsafe { self.defer(Dependences(if count == 0 { ptr::null() } else { array.as_ptr() }), work) };
    }

    /// Waits for all the child tasks of the calling task.
    pub(crate) fn wait_for_children(&self) {
        (self.taskwait)();
    }
}

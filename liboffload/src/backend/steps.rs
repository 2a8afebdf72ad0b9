//! The steps that a worker has yet to run.
//!
//! A CPU kernel's launch is kept in place. Boxed, it would be allocated on one thread and freed on another, and both
//! would write to its module's reference count.

use super::module::{Function, Module};
use super::stream::Task;
use host_process::arch::prefetch_for_write;
use offload_isolated::protocol::ArgumentForm;
use std::sync::Arc;

/// The memory for more arguments than this is not kept between batches.
const KEPT_ARGUMENTS: usize = 1 << 16;

/// How far past its end a list is prefetched.
const AHEAD_BYTES: usize = 192;

/// In the order in which they were added. It keeps its memory when they have run.
#[derive(Default)]
pub(super) struct Steps {
    steps: Vec<Step>,
    /// Those of all the launches, in the same order.
    arguments: Vec<usize>,
    /// The index of the latest launch that has a module.
    last_with_module: usize,
}

enum Step {
    Task(Task),
    Launch(Launch),
}

struct Launch {
    handle: usize,
    form: ArgumentForm,
    argument_count: usize,
    /// Of consecutive launches from one module, only the last keeps it loaded.
    module: Option<Arc<dyn Module>>,
}

/// A step whose turn has come.
pub(super) struct NextStep<'a> {
    step: Step,
    arguments: &'a [usize],
}

impl Steps {
    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub(super) fn push(&mut self, task: Task) {
        self.steps.push(Step::Task(task));
        prefetch_ahead(&self.steps);
    }

    /// # Safety
    /// The function must be a CPU image's, and sound to run with these arguments when its turn comes.
    #[inline]
    pub(super) unsafe fn push_launch(&mut self, function: &Function, arguments: &[usize]) {
        let module = function.module.as_ref().map(|module| self.take_over(module));
        self.arguments.extend(arguments.iter().copied());
        let Function { handle, form, .. } = *function;
        self.steps.push(Step::Launch(Launch { handle, form, argument_count: arguments.len(), module }));
        prefetch_ahead(&self.steps);
        prefetch_ahead(&self.arguments);
    }

    /// A reference to `module` for the step that is about to be added.
    #[inline]
    fn take_over(&mut self, module: &Arc<dyn Module>) -> Arc<dyn Module> {
        let last = std::mem::replace(&mut self.last_with_module, self.steps.len());
        let earlier = match self.steps.get_mut(last) {
            Some(Step::Launch(launch)) => launch.module.take_if(|earlier| Arc::ptr_eq(earlier, module)),
            _ => None,
        };
        earlier.unwrap_or_else(|| Arc::clone(module))
    }

    /// Takes out each step, and gives it to `visit`, which must run it before it returns.
    pub(super) fn drain(&mut self, mut visit: impl FnMut(NextStep<'_>)) {
        let mut rest = &self.arguments[..];
        for step in self.steps.drain(..) {
            let count = if let Step::Launch(launch) = &step { launch.argument_count } else { 0 };
            let arguments = rest.split_off(..count).expect("each launch has added its arguments");
            visit(NextStep { step, arguments });
        }
        self.arguments.clear();
        self.arguments.shrink_to(KEPT_ARGUMENTS);
    }
}

/// The worker has read this memory last, and the submitter's unlocking would wait for each line to come back.
#[inline]
fn prefetch_ahead<T>(list: &Vec<T>) {
    if (list.capacity() - list.len()) * size_of::<T>() > AHEAD_BYTES {
        prefetch_for_write(list.as_ptr_range().end.addr() + AHEAD_BYTES);
    }
}

impl NextStep<'_> {
    pub(super) fn run(self) {
        match self.step {
            Step::Task(task) => task(),
            // SAFETY: the caller of `push_launch` vouched for it, and this launch or a later one keeps its module loaded.
            Step::Launch(launch) => unsafe { launch.form.call(launch.handle, self.arguments) },
        }
    }
}

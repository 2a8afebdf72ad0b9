//! The extension that links a deferred call to the thread that issued it. `include/ompx-target-tasks.h` documents it.
//!
//! `task_create` cannot do that: libgomp has none, and libomp's goes to one tool only, for every task of the program.

use super::call_tools::Current;
use super::startup;
use super::tool::{self, MAX_TOOLS};
use crate::omp_tools::Word;
use frontend::loader;
use frontend::sync::{Mutex, assert_unlocked, lock};
use liboffload::OperationId;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

type Callback = extern "C" fn(id: u64);

static CALLBACKS: [AtomicUsize; MAX_TOOLS] = [const { AtomicUsize::new(0) }; _];
/// libomp's target tasks that have not begun their calls, by the addresses of their words.
static WAITING: Mutex<BTreeMap<usize, OperationId>> = Mutex::new(BTreeMap::new());

// libgomp's task that this thread runs, until its call begins.
thread_local!(static STARTING: Cell<Option<OperationId>> = const { Cell::new(None) });

/// `ompx_set_target_task_callback`.
pub(super) extern "C" fn set_callback<const TOOL: usize>(callback: Option<Callback>) {
    CALLBACKS[TOOL].store(callback.map_or(0, |callback| callback as usize), Ordering::Release);
}

/// `ompx_get_target_task_id`.
pub(super) extern "C" fn current_id() -> u64 {
    Current::with(|current| current.call.task_id).flatten().map_or(0, OperationId::get)
}

fn callbacks() -> impl Iterator<Item = Callback> {
    // SAFETY: each is 0 or what `set_callback` got.
    tool::active_tools()
        .filter_map(|tool| unsafe { loader::function_at(CALLBACKS[tool.index()].load(Ordering::Acquire)) })
}

/// Tells the tools of a new task. `None` if none has asked.
fn announce() -> Option<OperationId> {
    let id = callbacks().next().map(|_| OperationId::next())?;
    assert_unlocked("a target task's callback");
    let _postponed = frontend::cancel::postpone();
    callbacks().for_each(|callback| callback(id.get()));
    Some(id)
}

pub(super) fn created_by_libomp(task: *const Word) {
    if let Some(id) = announce() {
        lock(&WAITING).insert(task.addr(), id);
    }
}

/// Wraps the work of a target task that this thread is about to give to libgomp.
#[inline]
pub(crate) fn task_for_libgomp(work: impl FnOnce() + Send + 'static) -> Box<dyn FnOnce() + Send> {
    // Without libomp, tools would start only when the first task runs.
    startup::start_once();
    let Some(id) = tool::has_tools().then(announce).flatten() else { return Box::new(work) };
    Box::new(move || {
        let outer = STARTING.replace(Some(id));
        work();
        STARTING.set(outer);
    })
}

/// The task of the deferred call that this thread is beginning. `word` is libomp's for the current task.
pub(super) fn take_current(word: Option<&Word>) -> Option<OperationId> {
    callbacks().next()?;
    STARTING.take().or_else(|| lock(&WAITING).remove(&ptr::from_ref(word?).addr()))
}

//! Which tool gets the host runtime's events, and with them the data words of its threads, tasks and teams.

use super::target_tasks;
use super::tool::{MAX_TOOLS, TOOLS, Tool};
use crate::host::{HostOmpt, TaskData, libomp};
use crate::invocation::Mode;
use crate::library::LIBRARIES;
use crate::omp_tools::{
    GetParallelInfo, GetTaskInfo, LAST_EVENT, Lookup, SetCallback, TARGET_TASK, TASK_CREATE, Word, entry_point,
};
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const NOBODY: usize = usize::MAX;

/// The index of that tool.
static OWNER: AtomicUsize = AtomicUsize::new(NOBODY);
static ENTRY_POINTS: OnceLock<EntryPoints> = OnceLock::new();
/// Set once a tool has its events.
static HOST: OnceLock<&'static dyn HostOmpt> = OnceLock::new();

/// The host runtime's own.
pub(super) struct EntryPoints {
    pub(super) lookup: Lookup,
    pub(super) set_callback: SetCallback,
    pub(super) task_info: GetTaskInfo,
    pub(super) parallel_info: GetParallelInfo,
}

impl EntryPoints {
    fn find(lookup: Lookup) -> Option<Self> {
        // SAFETY: these are the types that OpenMP gives the entry points.
        unsafe {
            Some(Self {
                lookup,
                set_callback: entry_point(lookup, c"ompt_set_callback")?,
                task_info: entry_point(lookup, c"ompt_get_task_info")?,
                parallel_info: entry_point(lookup, c"ompt_get_parallel_info")?,
            })
        }
    }
}

/// `None` unless this library is the host runtime's tool.
pub(super) fn entry_points() -> Option<&'static EntryPoints> {
    ENTRY_POINTS.get()
}

/// `lookup` is what the host runtime gave this library's initializer.
pub(super) fn connect(lookup: Lookup) {
    if let Some(found) = EntryPoints::find(lookup) {
        _ = ENTRY_POINTS.set(found);
    }
}

/// For when this library is the host runtime's tool, and has started at least one tool itself.
pub(super) fn watch_tasks(host: &'static dyn HostOmpt, lookup: Lookup) {
    extern "C" fn task_created(
        generating: *const Word,
        frame: *const c_void,
        task: *const Word,
        flags: c_int,
        dependences: c_int,
        code: usize,
    ) {
        if flags & TARGET_TASK != 0 {
            target_tasks::created_by_libomp(task);
        }
        if let Some(callback) = TOOLS.get(OWNER.load(Ordering::Acquire)).and_then(|tool| tool.callback(TASK_CREATE)) {
            callback(generating, frame, task, flags, dependences, code);
        }
    }

    _ = HOST.set(host);
    host.watch_tasks(lookup, task_created);
    host.watch_code(&LIBRARIES.addresses());
}

/// For a tool that the host runtime has started by itself.
pub(super) fn adopt(host: &'static dyn HostOmpt, tool: &Tool) {
    _ = HOST.set(host);
    libomp::give_up_for_tool();
    give_to(tool);
}

pub(super) fn give_to(tool: &Tool) {
    OWNER.store(tool.index(), Ordering::Release);
}

/// Unregisters from the host runtime whatever `tool` has registered there.
pub(super) fn take_from(tool: &Tool) {
    if OWNER.compare_exchange(tool.index(), NOBODY, Ordering::AcqRel, Ordering::Acquire).is_ok()
        && let Some(host) = entry_points()
    {
        for event in (1..=LAST_EVENT).filter(|&event| event != TASK_CREATE.0) {
            // SAFETY: no callback is registered.
            unsafe { (host.set_callback)(event, 0) };
        }
    }
}

#[inline]
pub(super) fn belong_to(tool: &Tool) -> bool {
    OWNER.load(Ordering::Acquire) == tool.index()
}

/// # Safety
/// As for [`HostOmpt::task_data`].
#[inline]
pub(super) unsafe fn task_data<'a>(mode: Mode) -> TaskData<'a> {
    // SAFETY: the caller's promise is the one needed.
    HOST.get().map_or_else(TaskData::default, |host| unsafe { host.task_data(mode) })
}

/// What any other tool gets in place of the host runtime's data words. Each thread has one of each kind.
#[derive(Clone, Copy)]
pub(super) enum PrivateWord {
    Thread,
    Task,
    Team,
}

impl PrivateWord {
    pub(super) fn with<T>(self, tool: &Tool, work: impl FnOnce(&Word) -> T) -> T {
        thread_local!(static WORDS: [[Word; 3]; MAX_TOOLS] = const { [const { [const { Word::new() }; _] }; _] });
        WORDS.with(|words| work(&words[tool.index()][self as usize]))
    }

    /// It is valid for as long as this thread lasts.
    pub(super) fn address(self, tool: &Tool) -> *const Word {
        self.with(tool, std::ptr::from_ref)
    }
}

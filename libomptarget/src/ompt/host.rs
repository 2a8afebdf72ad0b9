//! The lookup function that a tool's initializer gets: libomp's, with the device side mended.
//!
//! The entry points do not say which tool is calling, so each tool gets its own instance of them.

use super::call_tools::Current;
use super::tool::{MAX_TOOLS, TOOLS, Tool};
use super::types::{LAST_EVENT, Lookup, SetResult, TARGET_EVENTS, TASK_CREATE, Word, look_up, name_at};
use crate::loader;
use crate::runtime::Runtime;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const NOBODY: usize = usize::MAX;

/// The index of the tool that gets libomp's events, and owns the data words of its threads, tasks and teams.
static OWNER: AtomicUsize = AtomicUsize::new(NOBODY);
static LIBOMP: OnceLock<Libomp> = OnceLock::new();

type Slot = *mut *const Word;

/// libomp's own entry points.
pub(super) struct Libomp {
    lookup: Lookup,
    pub(super) set_callback: unsafe extern "C" fn(c_uint, usize) -> SetResult,
    pub(super) task_info: unsafe extern "C" fn(c_int, *mut c_int, Slot, *mut c_void, Slot, *mut c_int) -> c_int,
    parallel_info: unsafe extern "C" fn(c_int, Slot, *mut c_int) -> c_int,
}

pub(super) fn libomp() -> Option<&'static Libomp> {
    LIBOMP.get()
}

pub(super) fn connect(lookup: Lookup) {
    let find = |name: &CStr| lookup(name.as_ptr());
    // SAFETY: these are the types that OpenMP gives the entry points.
    let entry_points = || unsafe {
        Some(Libomp {
            lookup,
            set_callback: loader::function_at(find(c"ompt_set_callback"))?,
            task_info: loader::function_at(find(c"ompt_get_task_info"))?,
            parallel_info: loader::function_at(find(c"ompt_get_parallel_info"))?,
        })
    };
    _ = entry_points().map(|found| LIBOMP.set(found));
}

pub(super) fn give_events_to(tool: &Tool) {
    OWNER.store(tool.index(), Ordering::Release);
}

/// Unregisters from libomp whatever `tool` has registered there.
pub(super) fn take_events_from(tool: &Tool) {
    if OWNER.compare_exchange(tool.index(), NOBODY, Ordering::AcqRel, Ordering::Acquire).is_ok()
        && let Some(libomp) = libomp()
    {
        for event in (1..=LAST_EVENT).filter(|&event| event != TASK_CREATE.0) {
            // SAFETY: no callback is registered.
            unsafe { (libomp.set_callback)(event, 0) };
        }
    }
}

pub(super) fn owner() -> Option<&'static Tool> {
    TOOLS.get(OWNER.load(Ordering::Acquire))
}

/// Whether the data words that libomp keeps are this tool's. So they are too for a tool that libomp started.
pub(super) fn owns_host_data(tool: &Tool) -> bool {
    libomp().is_none() || OWNER.load(Ordering::Acquire) == tool.index()
}

/// What stands in for libomp's data words, for a tool that must leave those to the first.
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
    fn word(self, tool: &Tool) -> *const Word {
        self.with(tool, ptr::from_ref)
    }

    /// # Safety
    /// `slot` must be null or writable.
    unsafe fn put(self, tool: &Tool, slot: Slot) {
        if !slot.is_null() {
            // SAFETY: the caller vouches for it.
            unsafe { slot.write(self.word(tool)) };
        }
    }
}

pub(super) fn lookup_for(tool: &Tool) -> Lookup {
    const LOOKUPS: [Lookup; MAX_TOOLS] =
        [lookup::<0>, lookup::<1>, lookup::<2>, lookup::<3>, lookup::<4>, lookup::<5>, lookup::<6>, lookup::<7>];
    LOOKUPS[tool.index()]
}

extern "C" fn lookup<const TOOL: usize>(name: *const c_char) -> usize {
    // SAFETY: a tool passes a C string.
    let text = unsafe { name_at(name) };
    let mended = look_up!(text, {
        b"ompt_set_callback" => set_callback::<TOOL>,
        b"ompt_get_callback" => get_callback::<TOOL>,
        b"ompt_get_num_devices" => get_num_devices,
        b"ompt_get_target_info" => get_target_info::<TOOL>,
        b"ompt_finalize_tool" => finalize_tool::<TOOL>,
    });
    let private = look_up!(text, {
        b"ompt_get_thread_data" => get_thread_data::<TOOL>,
        b"ompt_get_task_info" => get_task_info::<TOOL>,
        b"ompt_get_parallel_info" => get_parallel_info::<TOOL>,
    });
    let libomps = || libomp().filter(|_| !text.is_empty()).map(|libomp| (libomp.lookup)(name));
    mended.or(private.filter(|_| !owns_host_data(&TOOLS[TOOL]))).or_else(libomps).unwrap_or(0)
}

unsafe extern "C" fn set_callback<const TOOL: usize>(event: c_uint, callback: usize) -> SetResult {
    let tool = &TOOLS[TOOL];
    let result = match libomp().filter(|_| owns_host_data(tool)) {
        _ if TARGET_EVENTS.contains(&event) => SetResult::ALWAYS,
        // It is passed on by the callback that `tasks` registers.
        Some(_) if event == TASK_CREATE.0 => SetResult::ALWAYS,
        // SAFETY: the tool vouches for its callback.
        Some(libomp) => unsafe { (libomp.set_callback)(event, callback) },
        None if (1..=LAST_EVENT).contains(&event) => return SetResult::NEVER,
        None => return SetResult::ERROR,
    };
    // SAFETY: the tool vouches for its callback.
    unsafe { tool.register(event, callback) };
    result
}

extern "C" fn get_callback<const TOOL: usize>(event: c_uint, callback: Option<&mut usize>) -> c_int {
    let registered = TOOLS[TOOL].registered(event);
    callback.filter(|_| registered != 0).map(|callback| *callback = registered).is_some().into()
}

extern "C" fn get_num_devices() -> c_int {
    Runtime::get().host_number()
}

extern "C" fn get_target_info<const TOOL: usize>(
    device: Option<&Word>,
    target: Option<&Word>,
    operation: Option<&Word>,
) -> c_int {
    let Some(values) = Current::with(|current| current.call.target_info(&TOOLS[TOOL])).flatten() else {
        return 0;
    };
    [device, target, operation]
        .into_iter()
        .zip(values)
        .for_each(|(slot, value)| _ = slot.inspect(|slot| slot.set(value)));
    1
}

/// libomp's version ends all its threads, which also raises the closing events that the owner expects.
extern "C" fn finalize_tool<const TOOL: usize>() {
    let tool = &TOOLS[TOOL];
    let is_alone = super::tool::active_tools().all(|active| ptr::eq(active, tool));
    // SAFETY: that is the type of `ompt_finalize_tool`.
    let libomps = libomp().and_then(|libomp| unsafe {
        loader::function_at::<extern "C" fn()>((libomp.lookup)(c"ompt_finalize_tool".as_ptr()))
    });
    libomps.filter(|_| is_alone && owns_host_data(tool)).inspect(|finalize| finalize());
    take_events_from(tool);
    tool.finalize();
}

extern "C" fn get_thread_data<const TOOL: usize>() -> *const Word {
    PrivateWord::Thread.word(&TOOLS[TOOL])
}

unsafe extern "C" fn get_task_info<const TOOL: usize>(
    level: c_int,
    flags: *mut c_int,
    task: Slot,
    frame: *mut c_void,
    team: Slot,
    thread: *mut c_int,
) -> c_int {
    // SAFETY: the tool vouches for its pointers.
    unsafe {
        PrivateWord::Task.put(&TOOLS[TOOL], task);
        PrivateWord::Team.put(&TOOLS[TOOL], team);
        libomp().map_or(0, |libomp| (libomp.task_info)(level, flags, ptr::null_mut(), frame, ptr::null_mut(), thread))
    }
}

unsafe extern "C" fn get_parallel_info<const TOOL: usize>(level: c_int, team: Slot, size: *mut c_int) -> c_int {
    // SAFETY: the tool vouches for its pointers.
    unsafe {
        PrivateWord::Team.put(&TOOLS[TOOL], team);
        libomp().map_or(0, |libomp| (libomp.parallel_info)(level, ptr::null_mut(), size))
    }
}

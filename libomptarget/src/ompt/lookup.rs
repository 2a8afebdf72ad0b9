//! The lookup function that a tool's initializer gets. What concerns devices is ours, and the rest the host runtime's.
//!
//! The entry points do not say which tool is calling, so each tool gets its own instance of them.

use super::call_tools::Current;
use super::dialect::Dialect;
use super::host_events::{self, PrivateWord};
use super::target_tasks;
use super::tool::{self, MAX_TOOLS, TOOLS, Tool};
use crate::host::libomp;
use crate::omp_tools::{
    CONTROL_TOOL, LAST_EVENT, Lookup, NOT_IN_LLVM, SetResult, TARGET_EVENTS, TASK_CREATE, Word, WordSlot, entry_point,
    look_up, name_at,
};
use crate::runtime::Runtime;
use liboffload::OperationId;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{self, null_mut};

pub(super) fn for_tool(tool: &Tool) -> Lookup {
    const LOOKUPS: [Lookup; MAX_TOOLS] =
        [lookup::<0>, lookup::<1>, lookup::<2>, lookup::<3>, lookup::<4>, lookup::<5>, lookup::<6>, lookup::<7>];
    LOOKUPS[tool.index()]
}

unsafe extern "C" fn lookup<const TOOL: usize>(name: *const c_char) -> usize {
    // SAFETY: a tool passes a C string.
    let text = unsafe { name_at(name) };
    let ours = look_up!(text, {
        b"ompt_set_callback" => set_callback::<TOOL>,
        b"ompt_get_callback" => get_callback::<TOOL>,
        b"ompt_get_num_devices" => get_num_devices,
        b"ompt_get_target_info" => get_target_info::<TOOL>,
        b"ompt_finalize_tool" => finalize_tool::<TOOL>,
        b"ompx_set_dialect" => set_dialect::<TOOL>,
        b"ompx_merge_endpoints" => merge_endpoints::<TOOL>,
        b"ompx_set_target_task_callback" => target_tasks::set_callback::<TOOL>,
        b"ompx_get_target_task_id" => target_tasks::current_id,
    });
    let private = look_up!(text, {
        b"ompt_get_thread_data" => get_thread_data::<TOOL>,
        b"ompt_get_task_info" => get_task_info::<TOOL>,
        b"ompt_get_parallel_info" => get_parallel_info::<TOOL>,
    });
    let other = || match host_events::entry_points() {
        // SAFETY: it is a C string.
        Some(host) if !text.is_empty() => Some(unsafe { (host.lookup)(name) }),
        _ => look_up!(text, { b"ompt_get_unique_id" => get_unique_id, }),
    };
    ours.or(private.filter(|_| !host_events::belong_to(&TOOLS[TOOL]))).or_else(other).unwrap_or(0)
}

unsafe extern "C" fn set_callback<const TOOL: usize>(event: c_uint, callback: usize) -> SetResult {
    let tool = &TOOLS[TOOL];
    if callback != 0 && host_events::belong_to(tool) && event != CONTROL_TOOL && !TARGET_EVENTS.contains(&event) {
        libomp::give_up_for_tool();
    }
    let result = match host_events::entry_points().filter(|_| host_events::belong_to(tool)) {
        _ if NOT_IN_LLVM.contains(&event) && tool.dialect().follows_llvm() => return SetResult::NEVER,
        _ if TARGET_EVENTS.contains(&event) => SetResult::ALWAYS,
        // `host_events` passes it on.
        Some(_) if event == TASK_CREATE.0 => SetResult::ALWAYS,
        // SAFETY: the tool vouches for its callback.
        Some(host) => unsafe { (host.set_callback)(event, callback) },
        None if (1..=LAST_EVENT).contains(&event) => return SetResult::NEVER,
        None => return SetResult::ERROR,
    };
    // SAFETY: the tool vouches for its callback.
    unsafe { tool.register(event, callback) };
    result
}

extern "C" fn get_callback<const TOOL: usize>(event: c_uint, callback: Option<&mut usize>) -> c_int {
    let registered = TOOLS[TOOL].registered(event);
    let Some(callback) = callback.filter(|_| registered != 0) else { return 0 };
    *callback = registered;
    1
}

unsafe extern "C" fn set_dialect<const TOOL: usize>(name: *const c_char) -> c_int {
    // SAFETY: a tool passes a C string.
    let dialect = str::from_utf8(unsafe { name_at(name) }).ok().and_then(Dialect::named);
    dialect.is_some_and(|dialect| TOOLS[TOOL].set_dialect(dialect)).into()
}

extern "C" fn merge_endpoints<const TOOL: usize>(is_wanted: c_int) {
    TOOLS[TOOL].merge_endpoints(is_wanted != 0);
}

extern "C" fn get_num_devices() -> c_int {
    Runtime::get().host_number()
}

extern "C" fn get_unique_id() -> u64 {
    OperationId::next().get()
}

extern "C" fn get_target_info<const TOOL: usize>(
    device: Option<&Word>,
    target: Option<&Word>,
    operation: Option<&Word>,
) -> c_int {
    let Some(values) = Current::with(|current| current.call.target_info(&TOOLS[TOOL])).flatten() else { return 0 };
    for (slot, value) in [device, target, operation].into_iter().zip(values) {
        if let Some(slot) = slot {
            slot.set(value);
        }
    }
    1
}

/// The host runtime's version ends all its threads, which raises the closing events that their tool expects. It would
/// end the other tools too, so it is called only if there is none.
extern "C" fn finalize_tool<const TOOL: usize>() {
    let tool = &TOOLS[TOOL];
    if tool::active_tools().all(|active| ptr::eq(active, tool))
        && host_events::belong_to(tool)
        && let Some(host) = host_events::entry_points()
        // SAFETY: that is the entry point's type.
        && let Some(finalize) = unsafe { entry_point::<extern "C" fn()>(host.lookup, c"ompt_finalize_tool") }
    {
        finalize();
    }
    host_events::take_from(tool);
    tool.finalize();
}

extern "C" fn get_thread_data<const TOOL: usize>() -> *const Word {
    PrivateWord::Thread.address(&TOOLS[TOOL])
}

/// # Safety
/// `slot` must be null or writable.
unsafe fn give(word: PrivateWord, tool: &Tool, slot: WordSlot) {
    if !slot.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { slot.write(word.address(tool)) };
    }
}

unsafe extern "C" fn get_task_info<const TOOL: usize>(
    level: c_int,
    flags: *mut c_int,
    task: WordSlot,
    frame: *mut c_void,
    team: WordSlot,
    thread: *mut c_int,
) -> c_int {
    // SAFETY: the tool vouches for its pointers.
    unsafe {
        give(PrivateWord::Task, &TOOLS[TOOL], task);
        give(PrivateWord::Team, &TOOLS[TOOL], team);
        host_events::entry_points()
            .map_or(0, |host| (host.task_info)(level, flags, null_mut(), frame, null_mut(), thread))
    }
}

unsafe extern "C" fn get_parallel_info<const TOOL: usize>(level: c_int, team: WordSlot, size: *mut c_int) -> c_int {
    // SAFETY: the tool vouches for its pointers.
    unsafe {
        give(PrivateWord::Team, &TOOLS[TOOL], team);
        host_events::entry_points().map_or(0, |host| (host.parallel_info)(level, null_mut(), size))
    }
}

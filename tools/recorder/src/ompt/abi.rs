//! OMPT's constants, and its way to look up entry points.

use frontend::loader;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::atomic::AtomicU64;

// `ompt_callbacks_t`. The last three are the `_emi` forms.
pub(super) const DEVICE_INITIALIZE: c_uint = 12;
pub(super) const DEVICE_FINALIZE: c_uint = 13;
pub(super) const DEVICE_LOAD: c_uint = 14;
pub(super) const DEVICE_UNLOAD: c_uint = 15;
pub(super) const TARGET: c_uint = 33;
pub(super) const DATA_OP: c_uint = 34;
pub(super) const SUBMIT: c_uint = 35;

pub(super) const LAST_EVENT: c_uint = 37;

/// Whether it is one of the above, or a plain form or a map event.
pub(super) fn is_device_event(event: c_uint) -> bool {
    matches!(event, 8..=10 | DEVICE_INITIALIZE..=DEVICE_UNLOAD | 22 | TARGET..=36)
}

/// What the `nowait` forms add to an `ompt_target_t`.
pub(super) const NOWAIT_REGION: c_int = 8;
/// What the `async` forms add to an `ompt_target_data_op_t`.
pub(super) const ASYNC_OPERATION: c_int = 16;

pub(super) type Lookup = extern "C" fn(name: *const c_char) -> usize;
pub(super) type SetCallback = extern "C" fn(event: c_uint, callback: *const ()) -> c_int;
pub(super) type StartTool = extern "C" fn(version: c_uint, runtime: *const c_char) -> *mut StartResult;

/// `ompt_start_tool_result_t`. A runtime may write its last member.
#[repr(C)]
pub(super) struct StartResult {
    pub(super) initialize: Option<extern "C" fn(Lookup, c_int, *mut u64) -> c_int>,
    pub(super) finalize: Option<extern "C" fn(*mut u64)>,
    pub(super) data: AtomicU64,
}

/// # Safety
/// `F` must be the pointer type of the entry point called `name`.
pub(super) unsafe fn entry_point<F: Copy>(lookup: Lookup, name: &CStr) -> Option<F> {
    // SAFETY: the caller guarantees the type.
    unsafe { loader::function_at(lookup(name.as_ptr())) }
}

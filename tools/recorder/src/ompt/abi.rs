//! OMPT's constants, and its way to look up entry points.

use frontend::loader;
use std::ffi::{CStr, c_char, c_int, c_uint};

// `ompt_callbacks_t`. The last three are the `_emi` forms.
pub(super) const DEVICE_INITIALIZE: c_uint = 12;
pub(super) const DEVICE_FINALIZE: c_uint = 13;
pub(super) const DEVICE_LOAD: c_uint = 14;
pub(super) const DEVICE_UNLOAD: c_uint = 15;
pub(super) const TARGET: c_uint = 33;
pub(super) const DATA_OP: c_uint = 34;
pub(super) const SUBMIT: c_uint = 35;

/// What the `nowait` forms add to an `ompt_target_t`.
pub(super) const NOWAIT_REGION: c_int = 8;
/// What the `async` forms add to an `ompt_target_data_op_t`.
pub(super) const ASYNC_OPERATION: c_int = 16;

pub(super) type Lookup = extern "C" fn(name: *const c_char) -> usize;

/// # Safety
/// `F` must be the pointer type of the entry point called `name`.
pub(super) unsafe fn entry_point<F: Copy>(lookup: Lookup, name: &CStr) -> Option<F> {
    // SAFETY: the caller guarantees the type.
    unsafe { loader::function_at(lookup(name.as_ptr())) }
}

//! The extension that says which thread issued a `nowait` construct or an `_async` routine.

use super::abi::{Lookup, entry_point};
use crate::local::Local;
use crate::pause;
use crate::thread::with_state;
use offload_trace::{Flags, SiteId};
use std::ffi::CStr;
use std::sync::OnceLock;

pub(super) const SET_CALLBACK: &CStr = c"ompx_set_target_task_callback";

static CURRENT_ID: OnceLock<extern "C" fn() -> u64> = OnceLock::new();

/// `lookup` is the initializer's.
pub(super) fn connect(lookup: Lookup) -> Option<()> {
    // SAFETY: these are the types that the extension's header gives them.
    let (set, id): (extern "C" fn(extern "C" fn(u64)), _) =
        unsafe { (entry_point(lookup, SET_CALLBACK)?, entry_point(lookup, c"ompx_get_target_task_id")?) };
    CURRENT_ID.set(id).ok().map(|()| set(created))
}

extern "C" fn created(id: u64) {
    with_state(|state| {
        if !pause::keep_trace_current(state) {
            state.local.create_task(id);
        }
    });
}

/// Adds the callers to the place of a construct or routine that is about to be recorded, and links it to its task.
#[inline(always)]
pub(super) fn place(local: &mut Local, site: SiteId, flags: Flags) -> SiteId {
    if !flags.contains(Flags::DEFERRED) {
        return local.with_callers(site);
    }
    match CURRENT_ID.get().map(|id| id()) {
        // This thread's calls may have nothing to do with it.
        None => site,
        Some(0) => local.with_callers(site),
        Some(id) => local.start_task(id, site),
    }
}

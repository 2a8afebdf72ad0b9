//! The extension that tells tools when a device did its work. `include/accx-completion.h` documents it.

use super::types::Event;
use liboffload::{Completion, OperationId, Timing};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;

type Callback = extern "C" fn(event: c_int, device: c_int, id: u64, start: u64, end: u64);

static CALLBACKS: [OnceLock<Callback>; 8] = [const { OnceLock::new() }; _];

thread_local! {
    /// The operation whose `acc_ev_enqueue_*` callbacks this thread is running, if it will have a completion.
    static CURRENT: Cell<Option<OperationId>> = const { Cell::new(None) };
}

/// `accx_register_completion`.
pub(super) extern "C" fn register(callback: Option<Callback>) -> c_int {
    callback.is_some_and(|callback| CALLBACKS.iter().any(|slot| slot.set(callback).is_ok())).into()
}

/// `accx_get_operation_id`.
pub(super) extern "C" fn current_id() -> u64 {
    CURRENT.get().map_or(0, OperationId::get)
}

#[inline]
pub(super) fn has_callbacks() -> bool {
    CALLBACKS[0].get().is_some()
}

/// Runs `raise`, whose callbacks get `id` from [`current_id`].
pub(super) fn with_current_id<T>(id: Option<OperationId>, raise: impl FnOnce() -> T) -> T {
    let outer = CURRENT.replace(id);
    let result = raise();
    CURRENT.set(outer);
    result
}

/// Calls the callbacks once the device has done the work that `start_event` announced.
pub(super) fn for_operation(start_event: Event, device_number: c_int, id: OperationId) -> Completion {
    Completion::new(move |Timing { start, end }| {
        for callback in CALLBACKS.iter().map_while(OnceLock::get) {
            callback(start_event.0, device_number, id.get(), start, end);
        }
    })
}

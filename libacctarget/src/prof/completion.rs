//! The extension that tells tools when a device did its work. `include/accx-completion.h` documents it.

use super::types::Event;
use liboffload::{Completion, OperationId, Timing};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;

type Callback = extern "C" fn(event: c_int, device: c_int, id: u64, start: u64, end: u64);

/// Tools ask for each apart, so that one which expects only the first gets no other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Work,
    Release,
}

static CALLBACKS: [[OnceLock<Callback>; 8]; 2] = [const { [const { OnceLock::new() }; _] }; _];

thread_local! {
    /// The operation whose callbacks this thread is running, if it will have a completion.
    static CURRENT: Cell<Option<(Kind, OperationId)>> = const { Cell::new(None) };
}

/// `accx_register_completion`.
pub(super) extern "C" fn register(callback: Option<Callback>) -> c_int {
    Kind::Work.register(callback)
}

/// `accx_register_release_completion`.
pub(super) extern "C" fn register_for_releases(callback: Option<Callback>) -> c_int {
    Kind::Release.register(callback)
}

/// `accx_get_operation_id`.
pub(super) extern "C" fn current_id() -> u64 {
    Kind::Work.current_id()
}

/// `accx_get_release_id`.
pub(super) extern "C" fn current_release_id() -> u64 {
    Kind::Release.current_id()
}

impl Kind {
    fn register(self, callback: Option<Callback>) -> c_int {
        callback.is_some_and(|callback| CALLBACKS[self as usize].iter().any(|slot| slot.set(callback).is_ok())).into()
    }

    fn current_id(self) -> u64 {
        CURRENT.get().filter(|&(kind, _)| kind == self).map_or(0, |(_, id)| id.get())
    }

    #[inline]
    pub(super) fn has_callbacks(self) -> bool {
        CALLBACKS[self as usize][0].get().is_some()
    }

    /// Runs `raise`, whose callbacks get `id` when they ask for this kind's.
    pub(super) fn with_current_id<T>(self, id: Option<OperationId>, raise: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(id.map(|id| (self, id)));
        let result = raise();
        CURRENT.set(outer);
        result
    }

    /// Calls the callbacks once the device has done what `event` announced.
    pub(super) fn completion(self, event: Event, device_number: c_int, id: OperationId) -> Completion {
        Completion::new(move |Timing { start, end }| {
            for callback in CALLBACKS[self as usize].iter().map_while(OnceLock::get) {
                callback(event.0, device_number, id.get(), start, end);
            }
        })
    }
}

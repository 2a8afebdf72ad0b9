//! Gives each thread its [`State`], and records events with it.

use crate::local::Local;
use crate::ompt::Merged;
use crate::pause::{self, Depth};
use crate::ranges::{self, Names};
use crate::recording::{self, Recording};
use frontend::lock;
use host_process::without_cancellation;
use offload_trace::{Annotation, Event};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

pub(crate) struct State {
    pub(crate) recording: &'static Recording,
    pub(crate) local: Local,
    pub(crate) depth: Depth,
    pub(crate) merged: Merged,
    pub(crate) range_names: Names,
}

// Without a destructor, so that it still works while the process ends.
thread_local!(static CURRENT: Cell<*mut State> = const { Cell::new(ptr::null_mut()) });

/// Records the event that `describe` returns. It must not call anything that raises events.
///
/// The caller has asked [`pause::hides`] first, unless the event is about a device as a whole.
#[inline(always)]
pub(crate) fn record(describe: impl FnOnce(&mut Local) -> Event) {
    with_state(
        #[inline(always)]
        |state| {
            let event = describe(&mut state.local);
            state.recording.before_event(&mut state.local.stream);
            state.depth.follow_recorded(&event);
            state.local.stream.write(&event);
        },
    );
}

/// Like [`record`], inside a construct and before any pause, where nothing has to be written ahead of an event.
#[inline(always)]
pub(crate) fn record_in_construct(describe: impl FnOnce(&mut Local) -> Event) {
    with_state(
        #[inline(always)]
        |state| {
            let event = describe(&mut state.local);
            state.depth.follow_recorded(&event);
            state.local.stream.write(&event);
        },
    );
}

/// Starts the trace if need be; `None` if there can be none. `work` must not call anything that raises events.
#[inline(always)]
pub(crate) fn with_state<T>(work: impl FnOnce(&mut State) -> T) -> Option<T> {
    // SAFETY: it is this thread's alone, and no other borrow is live, since `work` does not come back here.
    let state = unsafe { CURRENT.get().as_mut() }.or_else(attach)?;
    Some(work(state))
}

/// Records `annotation`, which is about the event that this thread records next.
pub(crate) fn annotate(annotation: Annotation) {
    with_state(|state| {
        state.recording.before_event(&mut state.local.stream);
        state.local.stream.annotate(&annotation);
    });
}

/// For the child of a `fork`.
pub(crate) fn forget() {
    CURRENT.set(ptr::null_mut());
}

#[cold]
fn attach() -> Option<&'static mut State> {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    let recording = without_cancellation(recording::begin)?;
    let mut spare = lock(&recording.spare).pop();
    if let Some(state) = &mut spare {
        state.local.stream.adopt();
        state.depth = Depth::default();
    }
    let state = spare.unwrap_or_else(|| {
        let local = Local::new(&recording.output);
        Box::leak(Box::new(State {
            recording,
            local,
            depth: Depth::default(),
            merged: Merged::default(),
            range_names: Names::default(),
        }))
    });
    pause::keep_trace_current(state);
    CURRENT.set(state);
    // SAFETY: the key's value only has to be non-null for `detach` to run, and the state was just given to this thread.
    unsafe {
        let key = KEY.get_or_init(|| {
            let mut key = libc::pthread_key_t::MAX;
            libc::pthread_key_create(&raw mut key, Some(detach));
            key
        });
        libc::pthread_setspecific(*key, ptr::dangling());
        CURRENT.get().as_mut()
    }
}

/// Passes an ending thread's stream on, so that a trace's size does not grow with the threads that came and went.
extern "C" fn detach(_: *mut c_void) {
    // SAFETY: it was this thread's, which gives it up here.
    if let Some(state) = unsafe { CURRENT.replace(ptr::null_mut()).as_mut() } {
        ranges::end_thread(&mut state.local.stream);
        lock(&state.recording.spare).push(state);
    }
}

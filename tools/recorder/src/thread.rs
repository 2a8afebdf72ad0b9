//! Gives each thread its [`Local`], and records events with it.

use crate::local::Local;
use crate::recording;
use frontend::lock;
use host_process::without_cancellation;
use offload_trace::Event;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

// Without a destructor, so that it still works while the process ends.
thread_local!(static CURRENT: Cell<*mut Local> = const { Cell::new(ptr::null_mut()) });

/// Records the event that `describe` returns. It must not call anything that raises events.
#[inline(always)]
pub(crate) fn record(describe: impl FnOnce(&mut Local) -> Event) {
    // SAFETY: it is this thread's alone, and no other borrow is live, since `describe` does not come back here.
    if let Some(local) = unsafe { CURRENT.get().as_mut() }.or_else(attach) {
        let event = describe(local);
        local.stream.write(&event);
    }
}

/// For the child of a `fork`.
pub(crate) fn forget() {
    CURRENT.set(ptr::null_mut());
}

#[cold]
fn attach() -> Option<&'static mut Local> {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    let recording = without_cancellation(recording::begin)?;
    let mut spare = lock(&recording.spare).pop();
    if let Some(local) = &mut spare {
        local.stream.adopt();
    }
    CURRENT.set(spare.unwrap_or_else(|| Box::leak(Box::new(Local::new(&recording.output)))));
    // SAFETY: the key's value only has to be non-null for `detach` to run, and the local was just given to this thread.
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
    if let Some(local) = unsafe { CURRENT.replace(ptr::null_mut()).as_mut() }
        && let Some(recording) = recording::current()
    {
        lock(&recording.spare).push(local);
    }
}

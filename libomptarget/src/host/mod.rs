//! The host's OpenMP runtime. It is found at run time, so that a process without OpenMP needs none.

mod interface;
pub(crate) mod libomp;

pub(crate) use interface::{DependObjects, HostOmpt, HostRuntime, TaskData};

use std::ffi::c_int;

/// `None` until the process has loaded one. Finding it does not start it.
#[inline]
pub(crate) fn get() -> Option<&'static dyn HostRuntime> {
    Some(libomp::get()?)
}

#[inline]
pub(crate) fn default_device() -> c_int {
    get().map_or(0, |host| host.default_device())
}

/// The host runtime, if this thread is one of several in a team of it.
#[inline]
pub(crate) fn if_in_team() -> Option<&'static dyn HostRuntime> {
    get().filter(|host| host.is_in_team())
}

/// Runs `work` as a target task, or at once if there is no host runtime to make one.
///
/// # Safety
/// As for [`HostRuntime::defer`].
pub(crate) unsafe fn defer(after: DependObjects, work: Box<dyn FnOnce() + Send>) {
    match get() {
        // SAFETY: the caller's promise is the one needed.
        Some(host) => unsafe { host.defer(after, work) },
        None => work(),
    }
}

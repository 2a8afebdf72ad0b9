//! The host's OpenMP runtime. It is found at run time, so that a process without OpenMP needs none.

pub(crate) mod compiler;
mod interface;
pub(crate) mod libgomp;
pub(crate) mod libomp;

pub(crate) use interface::{DependObjects, HostOmpt, HostRuntime, TaskData};

use compiler::Compiler;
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

/// `omp_get_wtime`, or `None` if the process has no host runtime.
pub(crate) fn wall_time() -> Option<f64> {
    get().map(HostRuntime::wall_time).or_else(|| libgomp::if_loaded().map(|host| (host.get_wtime)()))
}

type Work = Box<dyn FnOnce() + Send>;

/// Runs `work` as a target task, or at once if there is no host runtime to make one. `caller` is an address in the code
/// that made the depend objects, whose layout is its compiler's. `announce` stands in for the event that libgomp lacks.
///
/// # Safety
/// As for [`HostRuntime::defer`].
pub(crate) unsafe fn defer(caller: usize, after: DependObjects, work: Work, announce: fn(Work) -> Work) {
    // SAFETY: the caller's promise is the one needed.
    unsafe {
        match Compiler::of_code(caller) {
            Some(Compiler::Clang) if let Some(host) = get() => host.defer(after, work),
            Some(Compiler::Gcc) if let Some(host) = libgomp::if_loaded() => {
                host.defer_after_objects(after, announce(work))
            }
            // The objects cannot be read, but they name nothing other than sibling tasks.
            None if let Some(host) = libgomp::if_loaded() => {
                host.wait_for_children();
                work();
            }
            _ => work(),
        }
    }
}

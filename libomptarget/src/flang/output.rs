//! Writes out what a kernel has printed. An image has its own copy of flang's runtime, with its own buffers.

use frontend::fortran::{FLANG_FLUSH_ALL, call_with_error_handler};
use frontend::sync::{Mutex, lock};
use liboffload::Image;

/// The address of the image's function that flushes all units, if its code has an output statement.
pub(super) fn flush_function(image: &Image) -> Option<usize> {
    let defines = |kind| image.kernel(&format!("_FortranAioBegin{kind}Output")).is_ok();
    let has_output = ["ExternalList", "ExternalFormatted", "Unformatted"].into_iter().any(defines);
    image.kernel(FLANG_FLUSH_ALL).ok().filter(|_| has_output).map(|function| function.address().0)
}

/// Runs `kernel`, and then `flush`. That takes no unit's lock, so it is left to the last of the image's running kernels.
///
/// # Safety
/// `flush` must be the [`flush_function`] of the kernel's image.
pub(super) unsafe fn flush_after(flush: usize, kernel: impl FnOnce()) {
    static RUNNING: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    lock(&RUNNING).push(flush);
    kernel();
    let mut running = lock(&RUNNING);
    if let Some(own) = running.iter().position(|&other| other == flush) {
        running.swap_remove(own);
    }
    if !running.contains(&flush) {
        // SAFETY: the caller vouches for the function, and none of the image's kernels can start meanwhile.
        unsafe { call_with_error_handler(flush) };
    }
}

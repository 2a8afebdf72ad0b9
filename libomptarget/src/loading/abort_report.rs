//! Names the regions that were running on AMD GPUs when the process aborts.
//!
//! Older releases of ROCm answer a kernel's fault by calling `abort` on a thread of their own, so no call ever fails.

use crate::runtime::Runtime;
use liboffload::DeviceKind;
use std::ffi::c_int;
use std::fmt::{self, Write};

/// Does nothing if the program, or a library of its, has a use for `SIGABRT`.
pub(super) fn install() {
    // SAFETY: a zeroed action is valid, and the handler's library is never unloaded.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(libc::SIGABRT, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
        {
            (action.sa_sigaction, action.sa_flags) = (report as extern "C" fn(c_int) as usize, libc::SA_RESETHAND);
            libc::sigaction(libc::SIGABRT, &raw const action, std::ptr::null_mut());
        }
    }
}

/// The abort may be the allocator's own, so this neither allocates nor waits.
extern "C" fn report(signal: c_int) {
    let mut has_any = false;
    for device in Runtime::get().devices().iter().filter(|device| device.id().kind() == DeviceKind::Hip) {
        let Some(lease) = device.lease() else { continue };
        lease.visit_running_kernels(&mut |kernel| {
            has_any = true;
            _ = writeln!(RawStderr, "offload: {kernel} was unfinished on device {}", device.id());
        });
    }
    if has_any {
        _ = RawStderr.write_str(
            "offload: error: the process aborts, which is how ROCm may answer a kernel's fault; `offload check` finds bad \
             accesses, in a build that has code for the CPU too\n",
        );
    }
    // SAFETY: the signal has its default action again, which ends the process when this returns.
    unsafe { libc::raise(signal) };
}

struct RawStderr;

impl Write for RawStderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the pointer and length are those of a string.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
        Ok(())
    }
}

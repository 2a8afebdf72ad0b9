//! What front ends have in common: defining entry points, dealing with the dynamic loader, and reading settings.
//!
//! Nothing here knows a language, and no front end learns of another through it.

pub mod abi;
pub mod cancel;
pub mod debug_info;
pub mod gate;
mod last_call;
pub mod loader;
pub mod plugin;
pub mod registry;
pub mod settings;
pub mod shake;
pub mod snapshot;
pub mod stack;
pub mod sync;
pub mod tsan;

pub use last_call::before_destructors;
pub use sync::lock;

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use sync::Mutex;

/// Writes one whole line to standard error, so that those of different threads do not mix.
pub fn line(text: impl Display) {
    // Not through `std::io::stderr`, whose lock a forked child could find held.
    // SAFETY: the descriptor is only borrowed, and writing to a closed one just fails.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    _ = stderr.write_all(format!("offload: {text}\n").as_bytes());
}

/// A C string that lasts as long as the process; the same text always gives the same one.
pub fn intern(text: &str) -> &'static CStr {
    static KNOWN: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let text = CString::new(text).unwrap_or_default();
    let mut known = lock(&KNOWN);
    known.get(&*text).copied().unwrap_or_else(|| {
        let kept: &'static CStr = Box::leak(text.into_boxed_c_str());
        known.insert(kept);
        kept
    })
}

//! Messages to standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

/// Writes one whole line to standard error, so that those of different threads do not mix.
pub fn line(text: impl Display) {
    // Not through `std::io::stderr`, whose lock a forked child could find held.
    // SAFETY: the descriptor is only borrowed, and writing to a closed one just fails.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    _ = stderr.write_all(format!("offload: {text}\n").as_bytes());
}

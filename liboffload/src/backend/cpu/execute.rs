//! Carries out a command on the calling thread.

use crate::backend::{Command, Function, solid_parts};
use crate::listener::Completion;
use host_process::tsan;
use std::ops::Range;
use std::ptr::{self, with_exposed_provenance_mut as at};

/// # Safety
/// The addresses in `command` must be valid, and a launch must be sound.
#[inline]
pub(super) unsafe fn execute(command: &Command<'_>, completion: Option<Completion>) {
    // SAFETY: the caller vouches for the command, and a CPU device's addresses are the process's own.
    Completion::time(completion, || unsafe {
        match *command {
            Command::Copy { to, from, bytes, ref holes } => copy(to.address(), from.address(), bytes, holes),
            Command::Write { to, ref data, ref holes } => {
                copy(to.0, data.as_ptr().expose_provenance(), data.len(), holes)
            }
            Command::Fill { to, value, bytes } => {
                tsan::write(to.0, bytes);
                at::<u8>(to.0).write_bytes(value, bytes);
            }
            Command::Launch { ref function, ref arguments, .. } => call_kernel(function, arguments),
        }
    });
}

/// # Safety
/// Both addresses must be valid for `bytes`.
#[inline]
pub(crate) unsafe fn copy_bytes(to: usize, from: usize, bytes: usize) {
    tsan::read(from, bytes);
    tsan::write(to, bytes);
    // SAFETY: the caller vouches for both.
    unsafe { ptr::copy::<u8>(at(from), at(to), bytes) }
}

/// # Safety
/// The function must be a CPU image's, and sound to run with these arguments.
#[inline]
pub(crate) unsafe fn call_kernel(function: &Function, arguments: &[usize]) {
    // SAFETY: the caller's promise is the one needed.
    unsafe { function.form.call(function.handle, arguments) }
}

#[inline]
unsafe fn copy(to: usize, from: usize, bytes: usize, holes: &[Range<usize>]) {
    // SAFETY: the caller vouches for both ranges, and the holes lie within them.
    let copy_part = |part: Range<usize>| unsafe { copy_bytes(to + part.start, from + part.start, part.len()) };
    if holes.is_empty() { copy_part(0..bytes) } else { solid_parts(bytes, holes).for_each(copy_part) }
}

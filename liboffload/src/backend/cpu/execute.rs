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
#[inline(always)]
pub(crate) unsafe fn copy_bytes(to: usize, from: usize, bytes: usize) {
    tsan::read(from, bytes);
    tsan::write(to, bytes);
    // SAFETY: the caller vouches for both.
    unsafe { ptr::copy::<u8>(at(from), at(to), bytes) }
}

/// # Safety
/// The function must be a CPU image's, and sound to run with these arguments.
#[inline(always)]
pub(crate) unsafe fn call_kernel(function: &Function, arguments: &[usize]) {
    // SAFETY: the caller's promise is the one needed.
    unsafe { call_function(function.handle, arguments) }
}

/// # Safety
/// The code at `address` must be sound to run with these arguments.
#[inline(always)]
pub(crate) unsafe fn call_function(address: usize, arguments: &[usize]) {
    // SAFETY: the caller vouches for the call.
    unsafe { call(address, arguments.as_ptr(), arguments.len()) }
}

#[inline]
unsafe fn copy(to: usize, from: usize, bytes: usize, holes: &[Range<usize>]) {
    // SAFETY: the caller vouches for both ranges, and the holes lie within them.
    let copy_part = |part: Range<usize>| unsafe { copy_bytes(to + part.start, from + part.start, part.len()) };
    if holes.is_empty() { copy_part(0..bytes) } else { solid_parts(bytes, holes).for_each(copy_part) }
}

/// Calls a C function with any number of 8-byte integer arguments.
///
/// All arguments are pushed, last first, and the first six are popped into their registers. With fewer than six,
/// the spare registers get whatever lies in the padding, which the callee ignores.
// SAFETY: it follows the System V calling convention, and restores the stack from the frame pointer.
#[unsafe(naked)]
unsafe extern "C" fn call(function: usize, arguments: *const usize, count: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r11, rdi",
        // Padding for six pops, and one word more for an odd count, so that the stack is 16-byte aligned at the call.
        "mov eax, edx",
        "and eax, 1",
        "lea rax, [8 * rax + 48]",
        "sub rsp, rax",
        "jmp 3f",
        "2:",
        "push qword ptr [rsi + 8 * rdx]",
        "3:",
        "sub rdx, 1",
        "jnc 2b",
        "pop rdi",
        "pop rsi",
        "pop rdx",
        "pop rcx",
        "pop r8",
        "pop r9",
        "xor eax, eax",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

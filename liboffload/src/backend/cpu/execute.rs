//! Carries out a command on the calling thread.

use crate::Timing;
use crate::backend::Command;
use crate::listener::Receipt;
use std::ptr;

/// # Safety
/// The addresses in `command` must be valid, and a launch must be sound.
#[inline]
pub(super) unsafe fn execute(command: &Command<'_>, receipt: Option<Receipt>) {
    let timed = receipt.map(|receipt| (receipt, now()));
    let at = ptr::with_exposed_provenance_mut::<u8>;
    // SAFETY: the caller vouches for the command, and a CPU device's addresses are the process's own.
    unsafe {
        match *command {
            Command::Copy { to, from, bytes, ref holes } => {
                let copy = |start, end| ptr::copy(at(from.address() + start), at(to.address() + start), end - start);
                let mut done = 0;
                for hole in holes.iter() {
                    copy(done, hole.start.max(done));
                    done = hole.end;
                }
                copy(done, bytes);
            }
            Command::Write { to, ref data } => ptr::copy(data.as_ptr(), at(to.0), data.len()),
            Command::Fill { to, value, bytes } => at(to.0).write_bytes(value, bytes),
            Command::Launch { ref function, ref arguments } => {
                call(function.handle, arguments.as_ptr(), arguments.len());
            }
        }
    }
    if let Some((receipt, start)) = timed {
        receipt.deliver(Timing { start, end: now() });
    }
}

fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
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

//! What it takes to intercept a thread's system calls and signals: Linux's syscall user dispatch.

use super::SignalContext;
use crate::arch::SystemCall;
use std::ffi::c_long;
use std::ops::Range;

// Unwinders know a signal frame by the exact bytes of the return sequence, if it has no unwind table. gdb also wants
// "sigaction" in its name.
std::arch::global_asm!(
    ".pushsection .text.offload_direct_call, \"ax\", @progbits",
    ".globl offload_direct_call, offload_sigaction_return, offload_direct_end",
    ".hidden offload_direct_call, offload_sigaction_return, offload_direct_end",
    "offload_direct_call:",
    ".cfi_startproc",
    "mov rax, rdi",
    "mov rdi, [rsi]",
    "mov rdx, [rsi + 16]",
    "mov r10, [rsi + 24]",
    "mov r8, [rsi + 32]",
    "mov r9, [rsi + 40]",
    "mov rsi, [rsi + 8]",
    "syscall",
    "ret",
    ".cfi_endproc",
    "nop",
    "offload_sigaction_return:",
    ".byte 0x48, 0xc7, 0xc0, 15, 0, 0, 0",
    "syscall",
    "ud2",
    "offload_direct_end:",
    ".popsection",
);

unsafe extern "C" {
    fn offload_direct_call(number: c_long, arguments: &[usize; 6]) -> isize;
    fn offload_sigaction_return();
    fn offload_direct_end();
}

impl SystemCall {
    /// Makes the call from [`direct_code`]. A failure is the negative error number, and `errno` stays as it is.
    ///
    /// # Safety
    /// That of the call itself.
    pub unsafe fn make_directly(self) -> isize {
        // SAFETY: the caller vouches for the call.
        unsafe { offload_direct_call(self.number, &self.arguments) }
    }

    /// Makes the call from elsewhere, so that it is intercepted. It reads no memory, not even a table of imports.
    ///
    /// # Safety
    /// That of the call itself, which takes at most three arguments.
    #[inline]
    pub unsafe fn make_intercepted(self) -> isize {
        let ([first, second, third, ..], mut result) = (self.arguments, self.number as isize);
        // SAFETY: the caller vouches for the call, and the kernel changes only the registers that are named.
        unsafe {
            std::arch::asm!(
                "syscall", inout("rax") result, in("rdi") first, in("rsi") second, in("rdx") third,
                out("rcx") _, out("r11") _, options(nostack),
            );
        }
        result
    }
}

/// The code whose system calls must not be intercepted.
pub fn direct_code() -> Range<usize> {
    offload_direct_call as *const () as usize..offload_direct_end as *const () as usize
}

/// The code in [`direct_code`] that a signal handler returns to.
pub fn signal_return() -> usize {
    offload_sigaction_return as *const () as usize
}

/// The kernel's record for `rt_sigaction`, which differs from the C library's.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct SignalAction {
    /// A function, `SIG_DFL` or `SIG_IGN`.
    pub handler: usize,
    /// `SA_*`.
    pub flags: u64,
    /// What the handler returns to, with [`Self::HAS_RESTORER`].
    pub restorer: usize,
    /// The signals that are blocked while it runs; signal 1 is bit 0.
    pub mask: u64,
}

impl SignalAction {
    /// `SA_RESTORER`.
    pub const HAS_RESTORER: u64 = 0x0400_0000;
}

/// The body of a naked signal handler. Its one `sym` operand gets the three arguments, and gives a handler to go on to,
/// or 0. That handler then has no frame of ours under it, so it can unwind or jump away.
#[macro_export]
macro_rules! forwarding_handler_asm {
    () => {
        ".cfi_startproc
        push rdi
        push rsi
        push rdx
        .cfi_adjust_cfa_offset 24
        call {}
        pop rdx
        pop rsi
        pop rdi
        .cfi_adjust_cfa_offset -24
        mov r11, rax
        xor eax, eax
        test r11, r11
        jz 2f
        jmp r11
        2: ret
        .cfi_endproc"
    };
}
pub use forwarding_handler_asm;

impl SignalContext<'_> {
    /// For a `SIGSYS`: the call that was intercepted.
    pub fn system_call(&self) -> SystemCall {
        use libc::{REG_R8, REG_R9, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RSI};
        let arguments =
            [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9].map(|index| self.0[index as usize] as usize);
        SystemCall { number: self.0[REG_RAX as usize], arguments }
    }

    /// Makes that call return `result`.
    pub fn set_result(&mut self, result: isize) {
        self.0[libc::REG_RAX as usize] = result as _;
    }

    /// Makes the thread try that call again.
    pub fn repeat_system_call(&mut self) {
        const INSTRUCTION_BYTES: libc::greg_t = 2;
        self.0[libc::REG_RIP as usize] -= INSTRUCTION_BYTES;
    }

    /// Makes the thread go on at `address`.
    pub fn jump_to(&mut self, address: usize) {
        self.0[libc::REG_RIP as usize] = address as _;
    }

    /// Its stack pointer.
    pub fn stack_pointer(&self) -> usize {
        self.0[libc::REG_RSP as usize] as usize
    }
}

//! x86-64, with the System V calling convention.

mod decode;
mod dispatch;

pub use decode::{
    ARGUMENT_REGISTERS, PRESERVED_REGISTERS, decode, decode_function, possible_branches, stub_slot, switch_targets,
    uses_thread_pointer,
};
pub use dispatch::{SignalAction, direct_code, forwarding_handler_asm, signal_return};

use super::FaultKind;
use super::code::RelocationKind;
use object::elf;
use std::arch::x86_64::{__cpuid, _MM_HINT_T0, _mm_prefetch, _rdtsc};
use std::ffi::c_void;
use std::ops::{Range, RangeInclusive};

/// `e_machine` of an ELF file for this processor: `EM_X86_64`.
pub const ELF_MACHINE: u16 = 62;

/// The relocations that store a function's address in the global offset table: `R_X86_64_GLOB_DAT` and
/// `R_X86_64_JUMP_SLOT`.
pub const GOT_RELOCATIONS: [u32; 2] = [6, 7];

/// What the dynamic relocation with this number does.
pub fn relocation_kind(number: u32) -> Option<RelocationKind> {
    Some(match number {
        elf::R_X86_64_NONE => RelocationKind::None,
        elf::R_X86_64_RELATIVE => RelocationKind::Relative,
        elf::R_X86_64_64 | elf::R_X86_64_GLOB_DAT => RelocationKind::Symbol,
        elf::R_X86_64_JUMP_SLOT => RelocationKind::Lazy,
        elf::R_X86_64_IRELATIVE => RelocationKind::Resolved,
        elf::R_X86_64_COPY => RelocationKind::Copy,
        elf::R_X86_64_DTPMOD64 | elf::R_X86_64_DTPOFF64 | elf::R_X86_64_TPOFF64 => {
            RelocationKind::ThreadLocal { words: 1 }
        }
        elf::R_X86_64_TLSDESC => RelocationKind::ThreadLocal { words: 2 },
        _ => return None,
    })
}

/// What `-fopenmp-targets` takes to make clang build device code for this processor.
pub const CLANG_TARGET: &str = "x86_64-pc-linux-gnu";

/// The size of a transparent huge page.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Addresses that Linux gives to no process unless it asks for them, and that AddressSanitizer does not use.
pub const UNUSED_ADDRESSES: Range<usize> = 0x2d00_0000_0000..0x5400_0000_0000;

/// Linux's name for the clock source that [`counter`] reads.
pub const COUNTER_CLOCK_SOURCE: &str = "tsc";

/// Where a process can have memory. Linux maps nothing lower, and user space ends there even with five-level paging.
pub const USER_ADDRESSES: Range<usize> = 1 << 16..1 << 56;

/// Where Linux puts a position-independent program's code, libraries and heap. Few numbers look like these addresses.
pub const LOADED_ADDRESSES: Range<usize> = 1 << 40..1 << 47;

/// DWARF's number for the stack pointer.
pub const DWARF_STACK_POINTER: u16 = 7;

/// DWARF's numbers for the other registers that a call preserves: `rbx`, `rbp` and `r12` to `r15`.
pub const DWARF_PRESERVED_REGISTERS: [u16; 6] = [3, 6, 12, 13, 14, 15];

/// Whether a thread can have itself stopped after one instruction.
pub const CAN_SINGLE_STEP: bool = true;

/// Whether gcc's code gets to several variables from the address of one, its section anchor.
pub const HAS_SECTION_ANCHORS: bool = false;

/// Whether this is a function that compilers call in place of an atomic instruction. Here there are none.
pub fn is_atomic_helper(_name: &str) -> bool {
    false
}

pub(super) const CACHE_LINE_BYTES: usize = 64;

/// The processor's time counter.
#[inline]
pub fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _rdtsc() }
}

#[inline]
pub(super) fn prefetch_line(address: *const u8) {
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
}

/// Starts taking the line at `address`, which need not be valid, from the caches of other cores, ahead of a write.
#[inline]
pub fn prefetch_for_write(address: usize) {
    // SAFETY: it never faults, and a processor that lacks it does nothing. The intrinsic would need a target feature.
    unsafe { std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}

/// A thread's floating-point settings: how it rounds, what it flushes to zero, and what traps. Any bits are valid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FloatMode {
    sse: u16,
    x87: u16,
}

impl FloatMode {
    /// The calling thread's.
    pub fn current() -> Self {
        let (mut sse, mut x87) = (0u32, 0u16);
        // SAFETY: each instruction stores its register in a place of that size.
        unsafe { std::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87) };
        Self { sse: sse as u16, x87 }
    }

    pub(super) unsafe fn set(self) {
        let sse = u32::from(self.sse);
        // SAFETY: the reserved bits are zero, and an exception from before is cleared so that it does not trap.
        unsafe { std::arch::asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &sse, in(reg) &self.x87) };
    }
}

/// The processor's model, as its maker names it.
pub fn processor_name() -> String {
    const BRAND_STRING_LEAVES: RangeInclusive<u32> = 0x8000_0002..=0x8000_0004;
    let words = BRAND_STRING_LEAVES.map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

/// Calls a C function with any number of 8-byte integer arguments.
///
/// All arguments are pushed, last first, and the first six are popped into their registers. With fewer than six,
/// the spare registers get whatever lies in the padding, which the callee ignores.
///
/// # Safety
/// `arguments` must point at `count` words, and the code at `function` must be sound to run with them.
// SAFETY: it follows the System V calling convention, and restores the stack from the frame pointer.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, arguments: *const usize, count: usize) {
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

/// The stack pointer on entry to the runtime. It is valid until that entry point returns.
///
/// It travels in a floating-point register, which leaves the C arguments where the caller put them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Caller(f64);

impl Caller {
    /// The address of the stack slot that holds the return address.
    #[inline]
    pub fn stack_pointer(self) -> usize {
        self.0.to_bits() as usize
    }

    /// The address in the program that the entry point returns to.
    #[inline]
    pub fn return_address(self) -> usize {
        // SAFETY: only an entry point gets a caller, and its return address is there while it runs.
        unsafe { *std::ptr::with_exposed_provenance(self.stack_pointer()) }
    }

    /// The integer and pointer arguments after the sixth, for a variadic entry point.
    ///
    /// # Safety
    /// No more may be taken than the caller passed.
    #[inline]
    pub unsafe fn later_words(self) -> impl Iterator<Item = usize> {
        // SAFETY: each argument has an 8-byte slot above the return address.
        (1..).map(move |slot| unsafe { *std::ptr::with_exposed_provenance(self.stack_pointer() + 8 * slot) })
    }
}

/// Assembly that jumps to its one `sym` operand, and leaves the arguments and the return address as they are.
#[macro_export]
macro_rules! tail_call_asm {
    () => {
        "jmp {}"
    };
}

/// Like [`tail_call_asm`], but the function also gets a [`Caller`] as its first parameter.
#[macro_export]
macro_rules! tail_call_with_caller_asm {
    () => {
        "movq xmm0, rsp\njmp {}"
    };
}

/// The address of a symbol as a `*const c_void`, or null if nothing defines it. Unlike `dlsym`, it takes no lock.
#[macro_export]
macro_rules! weak_symbol {
    ($name:literal) => {{
        let address: *const std::ffi::c_void;
        // SAFETY: it only reads the symbol's slot in the global offset table.
        unsafe {
            std::arch::asm!(
                concat!(".weak ", $name),
                concat!("mov {}, qword ptr [rip + ", $name, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        address
    }};
}

pub use {tail_call_asm, tail_call_with_caller_asm, weak_symbol};

/// A thread's general registers, indexed by `libc::REG_*`.
pub type Registers = [libc::greg_t; 23];

/// The state of a thread that a signal has interrupted. It resumes with any changes that are made here.
pub struct SignalContext<'a>(&'a mut Registers);

impl SignalContext<'_> {
    const TRAP_FLAG: libc::greg_t = 1 << 8;

    /// # Safety
    /// `context` must be the third argument of the running `SA_SIGINFO` handler.
    pub unsafe fn from_raw(context: *mut c_void) -> Self {
        // SAFETY: the kernel passes a `ucontext_t`, which only this handler uses.
        Self(unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs })
    }

    /// Its general registers.
    pub fn registers(&mut self) -> &mut Registers {
        self.0
    }

    /// The address of the instruction at which it resumes.
    pub fn instruction_address(&self) -> usize {
        self.0[libc::REG_RIP as usize] as usize
    }

    /// For `SIGSEGV`.
    pub fn fault_kind(&self) -> FaultKind {
        const PAGE_FAULT: libc::greg_t = 14;
        const WRITE: libc::greg_t = 1 << 1;
        const FETCH: libc::greg_t = 1 << 4;
        match (self.0[libc::REG_TRAPNO as usize], self.0[libc::REG_ERR as usize]) {
            (PAGE_FAULT, code) if code & FETCH != 0 => FaultKind::Fetch,
            (PAGE_FAULT, code) if code & WRITE != 0 => FaultKind::Write,
            _ => FaultKind::Read,
        }
    }

    /// Makes the thread raise `SIGTRAP` after each instruction.
    pub fn start_single_stepping(&mut self) {
        self.0[libc::REG_EFL as usize] |= Self::TRAP_FLAG;
    }

    /// Lets the thread run freely again.
    pub fn stop_single_stepping(&mut self) {
        self.0[libc::REG_EFL as usize] &= !Self::TRAP_FLAG;
    }
}

//! 64-bit Arm, with its standard procedure call convention.

mod decode;
mod instruction;

pub use decode::{
    ARGUMENT_REGISTERS, PRESERVED_REGISTERS, decode_function, possible_branches, stub_slot, switch_targets,
    uses_thread_pointer,
};

use super::code::RelocationKind;
use super::{FaultKind, SystemCall};
use instruction::Word;
use object::elf;
use std::arch::asm;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

/// `e_machine` of an ELF file for this processor.
pub const ELF_MACHINE: u16 = elf::EM_AARCH64;

/// The relocations that store a function's address in the global offset table.
pub const GOT_RELOCATIONS: [u32; 2] = [elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT];

/// What the dynamic relocation with this number does.
pub fn relocation_kind(number: u32) -> Option<RelocationKind> {
    Some(match number {
        elf::R_AARCH64_NONE => RelocationKind::None,
        elf::R_AARCH64_RELATIVE => RelocationKind::Relative,
        elf::R_AARCH64_ABS64 | elf::R_AARCH64_GLOB_DAT => RelocationKind::Symbol,
        elf::R_AARCH64_JUMP_SLOT => RelocationKind::Lazy,
        elf::R_AARCH64_IRELATIVE => RelocationKind::Resolved,
        elf::R_AARCH64_COPY => RelocationKind::Copy,
        elf::R_AARCH64_TLS_DTPMOD | elf::R_AARCH64_TLS_DTPREL | elf::R_AARCH64_TLS_TPREL => {
            RelocationKind::ThreadLocal { words: 1 }
        }
        elf::R_AARCH64_TLSDESC => RelocationKind::ThreadLocal { words: 2 },
        _ => return None,
    })
}

/// What `-fopenmp-targets` takes to make clang build device code for this processor.
pub const CLANG_TARGET: &str = "aarch64-unknown-linux-gnu";

/// The size of a transparent huge page where pages have 4 KiB, and of a run that shares a TLB entry where they have 64.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Addresses that Linux gives to no process unless it asks for them, and that AddressSanitizer does not use.
pub const UNUSED_ADDRESSES: Range<usize> = 0x2d00_0000_0000..0x4000_0000_0000;

/// Linux's name for the clock source that [`counter`] reads.
pub const COUNTER_CLOCK_SOURCE: &str = "arch_sys_counter";

/// Where a process can have memory. Linux maps nothing lower, and user space ends there even with large addresses.
pub const USER_ADDRESSES: Range<usize> = 1 << 15..1 << 52;

/// Where Linux puts a position-independent program's code, libraries and heap. Few numbers look like these addresses.
pub const LOADED_ADDRESSES: Range<usize> = 1 << 40..1 << 48;

/// DWARF's number for the stack pointer.
pub const DWARF_STACK_POINTER: u16 = 31;

/// DWARF's numbers for the other registers that a call preserves.
pub const DWARF_PRESERVED_REGISTERS: [u16; 11] = [19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29];

/// Whether a thread can have itself stopped after one instruction. Here only a debugger can do that.
pub const CAN_SINGLE_STEP: bool = false;

/// Whether gcc's code gets to several variables from the address of one, its section anchor.
pub const HAS_SECTION_ANCHORS: bool = true;

/// Whether this is one of the functions that compilers call in place of an atomic instruction. Each reads a flag of its
/// own, and is right with either value.
pub fn is_atomic_helper(name: &str) -> bool {
    name.starts_with("__aarch64_")
}

pub(super) const CACHE_LINE_BYTES: usize = 64;

/// The processor's time counter.
#[inline]
pub fn counter() -> u64 {
    let ticks;
    // SAFETY: Linux lets any program read it. Without the barrier, it could be read ahead of earlier instructions.
    unsafe { asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
    ticks
}

#[inline]
pub(super) fn prefetch_line(address: *const u8) {
    // SAFETY: it never faults.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}

/// Starts taking the line at `address`, which need not be valid, from the caches of other cores, ahead of a write.
#[inline]
pub fn prefetch_for_write(address: usize) {
    // SAFETY: it never faults.
    unsafe { asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}

/// A thread's floating-point settings: how it rounds, what it flushes to zero, and what traps. Any bits are valid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FloatMode(u32);

impl FloatMode {
    /// The calling thread's.
    pub fn current() -> Self {
        let control: u64;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nostack, preserves_flags)) };
        Self(control as u32)
    }

    pub(super) unsafe fn set(self) {
        // SAFETY: the processor ignores the bits that it does not have.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(self.0), options(nostack, preserves_flags)) };
    }
}

/// The processor's model. It has only numbers, so just the usual ones of servers get a name.
pub fn processor_name() -> String {
    let text = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").unwrap_or_default();
    let id = u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).unwrap_or(0);
    match (id >> 24 & 0xff, id >> 4 & 0xfff) {
        (0x41, 0xd0c) => "Arm Neoverse N1",
        (0x41, 0xd40) => "Arm Neoverse V1",
        (0x41, 0xd49) => "Arm Neoverse N2",
        (0x41, 0xd4f) => "Arm Neoverse V2",
        (0x46, 0x001) => "Fujitsu A64FX",
        _ => "AArch64 processor",
    }
    .to_owned()
}

/// Calls a C function with any number of 8-byte integer arguments.
///
/// All arguments are copied to the stack, and the first eight are popped into their registers. With fewer than eight,
/// the spare registers get whatever lies in the padding, which the callee ignores.
///
/// # Safety
/// `arguments` must point at `count` words, and the code at `function` must be sound to run with them.
// SAFETY: it follows the calling convention, and restores the stack from the frame pointer.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, arguments: *const usize, count: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov x16, x0",
        // Padding for eight pops, and one word more for an odd count, so that the stack stays 16-byte aligned.
        "add x9, x2, #9",
        "and x9, x9, #-2",
        "sub sp, sp, x9, lsl #3",
        "b 3f",
        "2:",
        "ldr x10, [x1, x2, lsl #3]",
        "str x10, [sp, x2, lsl #3]",
        "3:",
        "subs x2, x2, #1",
        "b.hs 2b",
        "ldp x2, x3, [sp, #16]",
        "ldp x4, x5, [sp, #32]",
        "ldp x6, x7, [sp, #48]",
        "ldp x0, x1, [sp], #64",
        "blr x16",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// The state on entry to the runtime. It is valid until that entry point returns.
///
/// It travels in four floating-point registers, which leaves the C arguments where the caller put them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    stack_pointer: f64,
    return_address: f64,
    seventh_and_eighth: [f64; 2],
}

impl Caller {
    /// The caller's stack pointer.
    #[inline]
    pub fn stack_pointer(self) -> usize {
        self.stack_pointer.to_bits() as usize
    }

    /// The address in the program that the entry point returns to.
    #[inline]
    pub fn return_address(self) -> usize {
        self.return_address.to_bits() as usize
    }

    /// The integer and pointer arguments after the sixth, for a variadic entry point.
    ///
    /// # Safety
    /// No more may be taken than the caller passed.
    #[inline]
    pub unsafe fn later_words(self) -> impl Iterator<Item = usize> {
        // SAFETY: each argument after the eighth has an 8-byte slot on the stack.
        let on_stack = (0..).map(move |slot| unsafe { *ptr::with_exposed_provenance(self.stack_pointer() + 8 * slot) });
        self.seventh_and_eighth.into_iter().map(|word| word.to_bits() as usize).chain(on_stack)
    }
}

/// Assembly that jumps to its one `sym` operand, and leaves the arguments and the return address as they are.
#[macro_export]
macro_rules! tail_call_asm {
    () => {
        "b {}"
    };
}

/// Like [`tail_call_asm`], but the function also gets a [`Caller`] as its first parameter.
#[macro_export]
macro_rules! tail_call_with_caller_asm {
    () => {
        "mov x9, sp\nfmov d0, x9\nfmov d1, x30\nfmov d2, x6\nfmov d3, x7\nb {}"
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
                concat!("adrp {0}, :got:", $name),
                concat!("ldr {0}, [{0}, :got_lo12:", $name, "]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        address
    }};
}

pub use {tail_call_asm, tail_call_with_caller_asm, weak_symbol};

impl SystemCall {
    /// Makes the call. A failure is the negative error number, and `errno` stays as it is.
    ///
    /// # Safety
    /// That of the call itself.
    pub unsafe fn make_directly(self) -> isize {
        let [a, b, c, d, e, f] = self.arguments;
        let result;
        // SAFETY: the caller vouches for the call, and the kernel changes only the register that is named.
        unsafe {
            asm!(
                "svc #0", in("x8") self.number, inout("x0") a => result,
                in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f, options(nostack),
            );
        }
        result
    }
}

/// A thread's general registers, by their numbers.
pub type Registers = [u64; 31];

/// The state of a thread that a signal has interrupted. It resumes with any changes that are made here.
pub struct SignalContext<'a>(&'a mut libc::mcontext_t);

impl SignalContext<'_> {
    /// # Safety
    /// `context` must be the third argument of the running `SA_SIGINFO` handler.
    pub unsafe fn from_raw(context: *mut c_void) -> Self {
        // SAFETY: the kernel passes a `ucontext_t`, which only this handler uses.
        Self(unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext })
    }

    /// Its general registers.
    pub fn registers(&mut self) -> &mut Registers {
        &mut self.0.regs
    }

    /// The address of the instruction at which it resumes.
    pub fn instruction_address(&self) -> usize {
        self.0.pc as usize
    }

    /// For `SIGSEGV`. It asks the instruction, since the processor reports an atomic update of a closed page as a read.
    pub fn fault_kind(&self) -> FaultKind {
        if self.0.fault_address == self.0.pc {
            return FaultKind::Fetch;
        }
        // SAFETY: the processor has just fetched it.
        let word = Word(unsafe { *ptr::with_exposed_provenance(self.instruction_address()) });
        if word.only_reads_memory() { FaultKind::Read } else { FaultKind::Write }
    }

    /// See [`CAN_SINGLE_STEP`].
    pub fn start_single_stepping(&mut self) {
        unreachable!("this processor cannot step a thread from within");
    }

    /// Lets the thread run freely, as it always does.
    pub fn stop_single_stepping(&mut self) {}
}

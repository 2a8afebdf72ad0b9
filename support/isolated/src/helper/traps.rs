//! Catches a kernel's faults. A watched kernel's go to the program for a verdict, and any other ends the helper.
//!
//! To step, the instruction's base register is moved to a second mapping of device memory for that one instruction.
//! Unprotecting the page instead would let other threads through unseen.

use crate::protocol::{Access, Effect, LaunchMode, Message, Region, Slot, Verdict};
use host_process::arch::{FaultKind, SignalContext};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

pub use host_process::arch::Registers;

/// Describes the instruction that a thread is at, which is readable, given the address that it faulted on.
pub type Decoder = fn(&Registers, usize) -> Option<Instruction>;

/// How an instruction uses memory.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// As in [`Access`].
    pub address: usize,
    /// As in [`Access`].
    pub bytes: usize,
    /// As in [`Access`].
    pub effect: Effect,
    /// A register that is added to the address and read for nothing else.
    pub base: Option<usize>,
    /// Whether it puts its result in that register.
    pub replaces_base: bool,
}

struct Setup {
    region: &'static Region,
    /// From device memory to its second mapping, the alias.
    alias_offset: i64,
    decoder: Decoder,
}

static SETUP: OnceLock<Setup> = OnceLock::new();
/// The slot of the kernel that is watched. Its lock lets one fault at a time use the slot.
static WATCHED: Mutex<Option<&'static Slot>> = Mutex::new(None);
static IS_PROTECTED: AtomicBool = AtomicBool::new(false);

/// An instruction that is being single-stepped.
#[derive(Clone, Copy)]
struct Step {
    /// The register that points into the alias, unless the instruction overwrites it.
    register_to_restore: Option<usize>,
}

thread_local!(static STEP: Cell<Option<Step>> = const { Cell::new(None) });

pub(super) fn install(region: &'static Region, alias_offset: usize, decoder: Decoder) {
    _ = SETUP.set(Setup { region, alias_offset: alias_offset as i64, decoder });
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        // SAFETY: the record is plain integers, and the handler has the type that the flag calls for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_signal as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

pub(super) fn run_kernel(slot: &'static Slot, mode: LaunchMode, kernel: impl FnOnce()) {
    let region = SETUP.wait().region;
    let mut watched = WATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    if mode == LaunchMode::Unwatched {
        // A launch that sets up another image must not open the pages of a kernel that is being watched.
        if watched.is_none() && IS_PROTECTED.swap(false, Ordering::Relaxed) {
            protect_all(region, libc::PROT_READ | libc::PROT_WRITE);
        }
        drop(watched);
        return kernel();
    }
    IS_PROTECTED.store(true, Ordering::Relaxed);
    protect_all(region, libc::PROT_NONE);
    *watched = Some(slot);
    drop(watched);
    kernel();
    *WATCHED.lock().unwrap_or_else(PoisonError::into_inner) = None;
}

fn protect_all(region: &Region, protection: c_int) {
    let memory = region.device_memory();
    // SAFETY: only kernels use that part, and their faults are handled.
    unsafe { libc::mprotect(memory.start as *mut _, memory.len(), protection) };
}

/// Only a kernel raises these signals, so they never interrupt this module's code.
extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let setup = SETUP.wait();
    // SAFETY: the system passes both records, and `errno` is this thread's.
    let (address, mut context, errno) =
        unsafe { ((*info).si_addr().addr(), SignalContext::from_raw(context), *libc::__errno_location()) };
    match (signal, STEP.take()) {
        (libc::SIGTRAP, Some(step)) => {
            if let Some(base) = step.register_to_restore {
                let base = &mut context.registers()[base];
                *base = base.wrapping_sub(setup.alias_offset);
            }
            context.stop_single_stepping();
        }
        (libc::SIGSEGV, None) => on_fault(setup, address, &mut context),
        _ => crash(setup, signal, address),
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

fn on_fault(setup: &Setup, fault: usize, context: &mut SignalContext<'_>) {
    let watched = WATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(slot) = *watched else { crash(setup, libc::SIGSEGV, fault) };
    let kind = context.fault_kind();
    let decoded = if kind == FaultKind::Fetch { None } else { (setup.decoder)(context.registers(), fault) };
    let effect = if kind == FaultKind::Write { Effect::Write } else { Effect::Read };
    let Instruction { address, bytes, effect, base, replaces_base } =
        decoded.unwrap_or(Instruction { address: fault, bytes: 0, effect, base: None, replaces_base: false });
    let instruction = context.instruction_address();
    let access = Access { fault, address, bytes, effect, instruction, can_step: base.is_some() };
    // SAFETY: the turn is the helper's while its kernel runs, and the lock makes it this thread's.
    let answer = unsafe {
        slot.send(&slot.to_program, Message::Trapped(access), &[]);
        slot.to_helper.wait_forever();
        slot.message()
    };
    match (answer, base) {
        (Message::Judged(Verdict::Step), Some(base)) => {
            let register = &mut context.registers()[base];
            *register = register.wrapping_add(setup.alias_offset);
            context.start_single_stepping();
            STEP.set(Some(Step { register_to_restore: (!replaces_base).then_some(base) }));
        }
        (Message::Judged(Verdict::OpenForReading { start, end }), _) => unprotect(setup, start, end, libc::PROT_READ),
        (Message::Judged(Verdict::Open { start, end }), _) => {
            unprotect(setup, start, end, libc::PROT_READ | libc::PROT_WRITE);
        }
        _ => crash(setup, libc::SIGSEGV, address),
    }
}

fn unprotect(setup: &Setup, start: usize, end: usize, protection: c_int) {
    // SAFETY: as in `protect_all`.
    if unsafe { libc::mprotect(start as *mut _, end - start, protection) } != 0 {
        // A process can have only so many mappings. Protecting everything merges them, and the instruction faults again.
        protect_all(setup.region, libc::PROT_NONE);
    }
}

fn crash(setup: &Setup, signal: c_int, address: usize) -> ! {
    let channel = setup.region.channel();
    channel.last_address.store(address, Ordering::Relaxed);
    channel.last_signal.store(signal, Ordering::Release);
    // SAFETY: none has preconditions. The alarm ends the process if a stopped thread has the lock of a stream.
    unsafe {
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(1);
        libc::fflush(std::ptr::null_mut());
        libc::_exit(1)
    }
}

//! Catches a kernel's faults. A watched kernel's go to the program for a verdict, and any other ends the helper.
//!
//! To step, the instruction's base register is moved to a second mapping of device memory for that one instruction.
//! Unprotecting the page lets other threads through unseen, so that is only for an instruction without such a register.

use super::variables::{MovedSegment, Segment, VariablePages};
use crate::protocol::{Access, Effect, LaunchMode, Message, Region, Slot, Verdict};
use host_process::arch::{CAN_SINGLE_STEP, FaultKind, SignalContext, page_floor, page_size};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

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

const OPEN: c_int = libc::PROT_READ | libc::PROT_WRITE;

struct Setup {
    region: &'static Region,
    /// From device memory to its second mapping, the alias.
    alias_offset: usize,
    decoder: Decoder,
    /// Its lock lets one fault at a time use the slot.
    state: Mutex<State>,
}

struct State {
    /// The slot of the kernel that is watched.
    watched: Option<&'static Slot>,
    is_protected: bool,
    variables: VariablePages,
    /// The pages that are unprotected for one instruction.
    opened_for_step: Vec<usize>,
}

static SETUP: OnceLock<Setup> = OnceLock::new();

/// An instruction that is being single-stepped.
#[derive(Clone, Copy)]
enum Step {
    /// With the register that points into the alias and how far it was moved, unless the instruction overwrites it.
    InAlias(Option<(usize, usize)>),
    /// It may yet fault on a further page.
    InPlace,
}

thread_local!(static STEP: Cell<Option<Step>> = const { Cell::new(None) });

pub(super) fn install(region: &'static Region, alias_offset: usize, decoder: Decoder) {
    let Range { start, end } = region.room_for_variables();
    let variables = VariablePages::new(start.wrapping_add(alias_offset)..end.wrapping_add(alias_offset));
    let state = Mutex::new(State { watched: None, is_protected: false, variables, opened_for_step: Vec::new() });
    _ = SETUP.set(Setup { region, alias_offset, decoder, state });
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        // SAFETY: the record is plain integers, and the handler has the type that the flag calls for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_signal as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

impl Setup {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn protect_all(&self, state: &State, protection: c_int) {
        for pages in state.variables.runs().chain([self.region.device_memory()]) {
            protect(pages, protection);
        }
    }

    /// Where the first of these addresses is in the alias, if all of them are in memory that a watch protects.
    fn alias_of(&self, state: &State, addresses: Range<usize>) -> Option<usize> {
        let in_region = self.region.holds(addresses.start).then(|| addresses.start.wrapping_add(self.alias_offset));
        in_region.or_else(|| state.variables.alias_of(addresses))
    }

    fn unprotect(&self, state: &State, pages: Range<usize>, protection: c_int) {
        if !protect(pages, protection) {
            // A process can have only so many mappings. Protecting everything merges them, and the instruction faults again.
            self.protect_all(state, libc::PROT_NONE);
        }
    }
}

/// Gives whether it worked.
fn protect(pages: Range<usize>, protection: c_int) -> bool {
    // SAFETY: the pages are device memory or have an image's variables, and faults on both are handled.
    unsafe { libc::mprotect(pages.start as *mut _, pages.len(), protection) == 0 }
}

fn page_at(address: usize) -> Range<usize> {
    page_floor(address)..page_floor(address) + page_size()
}

pub(super) fn run_kernel(slot: &'static Slot, mode: LaunchMode, kernel: impl FnOnce()) {
    let setup = SETUP.wait();
    let mut state = setup.state();
    if mode == LaunchMode::Unwatched {
        // A launch that sets up another image must not open the pages of a kernel that is being watched.
        if state.watched.is_none() && std::mem::take(&mut state.is_protected) {
            setup.protect_all(&state, OPEN);
        }
        drop(state);
        return kernel();
    }
    setup.protect_all(&state, libc::PROT_NONE);
    (state.watched, state.is_protected) = (Some(slot), true);
    drop(state);
    super::debugger::before_kernel();
    kernel();
    setup.state().watched = None;
}

/// Answers [`Message::Share`].
///
/// # Safety
/// No thread may be writing to the variable's pages.
pub(super) unsafe fn share_variable(variable: Range<usize>) -> Message {
    let setup = SETUP.wait();
    let Some(segment) = Segment::holding(variable.start) else { return Message::Done };
    // SAFETY: the caller's promise is the one needed.
    match unsafe { setup.state().variables.share(segment, variable) } {
        Some(alias) => Message::Shared { at: alias.wrapping_sub(setup.alias_offset) },
        None => Message::Failed { bytes: 0 },
    }
}

/// An address of the same bytes at which a copy does not count as a kernel's access.
pub(super) fn unwatched(address: usize, bytes: usize) -> usize {
    SETUP.wait().state().variables.alias_of(address..address + bytes).unwrap_or(address)
}

/// Stops watching the variables of the object at this load address, which `close` then unloads.
pub(super) fn unload(object: usize, close: impl FnOnce()) {
    let mut state = SETUP.wait().state();
    let before = Vec::from_iter(state.variables.runs());
    let segments = state.variables.remove(object);
    for pages in before.into_iter().filter(|pages| state.variables.alias_of(pages.clone()).is_none()) {
        protect(pages, OPEN);
    }
    drop(state);
    close();
    segments.into_iter().for_each(MovedSegment::discard);
}

/// Only an image's code and its libraries raise these signals, so they never interrupt this module's code.
extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let setup = SETUP.wait();
    // SAFETY: the system passes both records, and `errno` is this thread's.
    let (address, mut context, errno) =
        unsafe { ((*info).si_addr().addr(), SignalContext::from_raw(context), *libc::__errno_location()) };
    match (signal, STEP.get()) {
        (libc::SIGTRAP, Some(step)) => end_step(setup, step, &mut context),
        (libc::SIGSEGV, None | Some(Step::InPlace)) => on_fault(setup, address, &mut context),
        _ => crash(setup, signal, address),
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

fn end_step(setup: &Setup, step: Step, context: &mut SignalContext<'_>) {
    match step {
        Step::InAlias(None) => {}
        Step::InAlias(Some((base, distance))) => {
            let register = &mut context.registers()[base];
            *register = register.wrapping_sub(distance as _);
        }
        // Another thread whose page this closes too soon faults again.
        Step::InPlace => {
            let mut state = setup.state();
            while let Some(page) = state.opened_for_step.pop() {
                protect(page_at(page), libc::PROT_NONE);
            }
        }
    }
    STEP.set(None);
    context.stop_single_stepping();
}

fn on_fault(setup: &Setup, fault: usize, context: &mut SignalContext<'_>) {
    let (mut state, kind) = (setup.state(), context.fault_kind());
    let Some(slot) = state.watched else {
        // Libraries use an image's data between kernels too, as libomp's threads do on their way out of a barrier.
        if kind == FaultKind::Fetch || state.variables.alias_of(page_at(fault)).is_none() {
            crash(setup, libc::SIGSEGV, fault);
        }
        return setup.unprotect(&state, page_at(fault), OPEN);
    };
    let decoded = if kind == FaultKind::Fetch { None } else { (setup.decoder)(context.registers(), fault) };
    let effect = if kind == FaultKind::Write { Effect::Write } else { Effect::Read };
    let Instruction { address, bytes, effect, base, replaces_base } =
        decoded.unwrap_or(Instruction { address: fault, bytes: 0, effect, base: None, replaces_base: false });
    let instruction = context.instruction_address();
    // Of a string instruction's two places, the decoder may have described the one that is only read.
    let is_other_place = kind == FaultKind::Write && effect == Effect::Read;
    let (address, bytes, effect) = if is_other_place { (fault, 0, Effect::Write) } else { (address, bytes, effect) };
    let can_step = kind != FaultKind::Fetch && setup.alias_of(&state, page_at(fault)).is_some();
    let access = Access { fault, address, bytes, effect, instruction, can_step };
    // SAFETY: the turn is the helper's while its kernel runs, and the lock makes it this thread's.
    let answer = unsafe {
        slot.send(&slot.to_program, Message::Trapped(access), &[]);
        slot.to_helper.wait_forever();
        slot.message()
    };
    match answer {
        Message::Judged(Verdict::DEBUG) => super::debugger::at_finding(instruction),
        _ if !can_step => crash(setup, libc::SIGSEGV, address),
        Message::Judged(Verdict::Step) if !CAN_SINGLE_STEP => setup.unprotect(&state, page_at(fault), OPEN),
        Message::Judged(Verdict::Step) => {
            // Beside a variable's pages, the alias does not have the object's data.
            let is_bounded = bytes > 0 || setup.region.holds(fault);
            let alias = setup.alias_of(&state, address..address + bytes).filter(|_| is_bounded && STEP.get().is_none());
            let step = if let Some((base, alias)) = base.zip(alias) {
                let (register, distance) = (&mut context.registers()[base], alias.wrapping_sub(address));
                *register = register.wrapping_add(distance as _);
                Step::InAlias((!replaces_base).then_some((base, distance)))
            } else {
                state.opened_for_step.push(fault);
                setup.unprotect(&state, page_at(fault), if effect == Effect::Read { libc::PROT_READ } else { OPEN });
                Step::InPlace
            };
            STEP.set(Some(step));
            context.start_single_stepping();
        }
        Message::Judged(Verdict::OpenForReading { start, end }) => setup.unprotect(&state, start..end, libc::PROT_READ),
        Message::Judged(Verdict::Open { start, end }) => setup.unprotect(&state, start..end, OPEN),
        _ => crash(setup, libc::SIGSEGV, address),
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

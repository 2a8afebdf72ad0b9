//! An instruction has met a page that it may not use.

use crate::handler::Frame;
use crate::pages::pages_of;
use crate::state::{JUDGE, lock};
use crate::thread::{Step, Thread};
use crate::{Access, Verdict};
use host_process::arch::FaultKind;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How much is opened on each side of an access that is not the program's. It is most likely a long copy.
const REACH: usize = 2 << 20;

/// Gives whether the instruction is to be tried again. Otherwise the fault is the program's own.
pub(crate) fn handle(frame: &mut Frame<'_>, thread: Option<&'static Thread>, address: usize) -> bool {
    let Some(thread) = thread else {
        // The watch has stopped, perhaps since the fault. If so, the next try succeeds.
        static LAST: AtomicUsize = AtomicUsize::new(0);
        drop(lock());
        return LAST.swap(address, Ordering::Relaxed) != address;
    };
    let (page, instruction) = (pages_of(address..address + 1), frame.context.instruction_address());
    let mut state = lock();
    if !state.pages.is_any_watched(page.clone()) {
        // Another thread may have opened it since.
        let now = (address, state.pages.openings);
        let before = std::mem::replace(&mut state.activity(thread).unexplained, now);
        return before != now;
    }
    if state.activity(thread).step == Step::Instruction(instruction) {
        state.lend(thread, page);
        return true;
    }
    if state.activity(thread).step != Step::None {
        // A system call's step ends only after the next instruction.
        frame.context.stop_single_stepping();
        state.end_step(thread);
    }
    if thread.is_inside() {
        state.pages.open_around(address, REACH);
        return true;
    }
    state.pages.open(page.clone());
    drop(state);
    let kind = frame.context.fault_kind();
    if kind != FaultKind::Fetch {
        let registers = Some(&*frame.context.registers());
        judge(thread, &Access { bytes: address..address + 1, kind, instruction, registers });
    }
    let mut state = lock();
    if state.pages.is_any_watched(page.clone()) {
        state.activity(thread).step = Step::Instruction(instruction);
        state.lend(thread, page);
        frame.context.start_single_stepping();
    } else {
        state.close_for(thread);
    }
    true
}

/// The lock must not be held.
pub(crate) fn judge(thread: &Thread, access: &Access<'_>) {
    let verdict = thread.inside(|| {
        // SAFETY: `errno` is this thread's.
        let errno = unsafe { libc::__errno_location() };
        // SAFETY: as above.
        let before = unsafe { *errno };
        let verdict = JUDGE.get().map_or(Verdict::Step, |judge| judge(access));
        // SAFETY: as above.
        unsafe { *errno = before };
        verdict
    });
    if let Verdict::Unwatch(bytes) = verdict {
        lock().pages.unwatch(pages_of(bytes));
    }
}

//! Pauses. A thread's outermost construct or routine is recorded or hidden as a whole, as decided when it begins.

mod executions;
mod memory;
mod switch;

pub(crate) use executions::HIDDEN_ID;
pub(crate) use memory::HiddenMemory;
pub(crate) use switch::{load, may_have_paused};

use crate::thread::{self, State};
use crate::{recording, settings};
use frontend::sync::RankedMutex;
use offload_trace::{Annotation, Event, Flags, Interval, Phase};
use std::sync::atomic::{AtomicBool, Ordering};

/// What a program can ask of the recorder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Command {
    Start,
    Pause,
    Flush,
    /// A pause that nothing ends.
    End,
}

/// How many constructs and operations a thread is in. At most one of the two is above 0.
#[derive(Default)]
pub(crate) struct Depth {
    recorded: u32,
    hidden: u32,
}

#[inline(always)]
fn follow(depth: &mut u32, event: &Event) {
    match event.phase {
        _ if event.activity.is_lifecycle() => {}
        Phase::Begin => *depth = depth.saturating_add(1),
        Phase::End => *depth = depth.saturating_sub(1),
        _ => {}
    }
}

impl Depth {
    #[inline(always)]
    pub(crate) fn follow_recorded(&mut self, event: &Event) {
        follow(&mut self.recorded, event);
    }
}

/// What one trace says of pauses, and what it is still to be told.
#[derive(Default)]
pub(crate) struct Pauses {
    is_paused_in_trace: AtomicBool,
    /// Held while that changes, and so while the hidden memory is written.
    writing: RankedMutex<()>,
    executions: executions::Hidden,
    pub(crate) memory: HiddenMemory,
}

/// Whether a pause hides `event`, which then must not be recorded. Ask once for each event, before any work for it.
#[inline(always)]
pub(crate) fn hides(event: &Event) -> bool {
    switch::may_have_paused() && decide(*event)
}

#[inline(never)]
fn decide(event: Event) -> bool {
    if event.activity.is_lifecycle() {
        return false;
    }
    let Some(recording) = recording::current().or_else(|| thread::with_state(|state| state.recording)) else {
        return true;
    };
    if event.phase == Phase::Executed {
        let is_hidden = recording.pauses.executions.take(&event);
        if is_hidden && event.activity.is_queued() {
            note_hidden_work(&event);
        }
        return is_hidden;
    }
    let is_hidden = |state: &mut State| {
        let is_hidden = match state.depth {
            Depth { hidden: 1.., .. } => true,
            Depth { recorded: 1.., .. } => false,
            _ => event.phase != Phase::End && keep_trace_current(state),
        };
        if is_hidden {
            follow(&mut state.depth.hidden, &event);
        }
        is_hidden
    };
    if thread::with_state(is_hidden) != Some(true) {
        return false;
    }
    follow_hidden(&event);
    true
}

/// Notes what the trace will need of a hidden event. For one in a construct that is known to be hidden, it takes the place of
/// [`hides`].
#[inline(always)]
pub(crate) fn follow_hidden(event: &Event) {
    let Some(recording) = recording::current() else { return };
    if event.flags.contains(Flags::TIMED) && event.phase != Phase::End {
        recording.pauses.executions.expect(event);
    }
    // Deferred work that has no times of its own is done when its call ends.
    if event.phase == Phase::End
        && event.activity.is_queued()
        && !event.flags.contains(Flags::TIMED)
        && !switch::is_paused()
    {
        note_hidden_work(&Event { execution: Interval { start: 0, end: offload_trace::monotonic() }, ..*event });
    }
    recording.pauses.memory.follow(event);
}

/// The device is not idle while it finishes what was queued in a pause. Long work may even last into the next.
fn note_hidden_work(&Event { language, device, execution, .. }: &Event) {
    const LONG: u64 = 1_000_000;
    thread::with_state(|state| {
        if !keep_trace_current(state) || execution.duration() > LONG {
            state.local.stream.annotate(&Annotation::HiddenWork { language, device, execution });
        }
    });
}

/// Writes the begin or end of a pause if that is due, and says whether there is one. No thread watches the clock, so a
/// delay or a duration is found to be over only here.
#[inline]
pub(crate) fn keep_trace_current(state: &mut State) -> bool {
    let is_paused = switch::is_paused();
    if is_paused == state.recording.pauses.is_paused_in_trace.load(Ordering::Acquire) {
        return is_paused;
    }
    write_change(state)
}

#[cold]
fn write_change(state: &mut State) -> bool {
    let (pauses, stream) = (&state.recording.pauses, &mut state.local.stream);
    let _writing = pauses.writing.lock();
    let is_paused = switch::is_paused();
    if is_paused != pauses.is_paused_in_trace.load(Ordering::Relaxed) {
        pauses.memory.write(stream);
        stream.annotate(if is_paused { &Annotation::Pause } else { &Annotation::Resume });
        pauses.is_paused_in_trace.store(is_paused, Ordering::Release);
    }
    is_paused
}

/// Says whether it was obeyed. It starts no trace.
pub(crate) fn obey(command: Command) -> bool {
    if !settings::wants_recording() {
        return false;
    }
    let is_obeyed = switch::apply(command);
    if recording::current().is_some() {
        thread::with_state(keep_trace_current);
    }
    // Everything else is in the file as soon as it has happened.
    if command == Command::Flush {
        write_hidden_memory();
    }
    is_obeyed
}

pub(crate) fn write_hidden_memory() {
    if let Some(recording) = recording::current().filter(|recording| recording.pauses.memory.has_changes()) {
        thread::with_state(|state| recording.pauses.memory.write(&mut state.local.stream));
    }
}

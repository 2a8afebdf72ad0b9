//! The `_emi` callbacks for constructs and kernels, and what those for data operations share with them.

use super::abi::NOWAIT_REGION;
use super::{buffers, source_info, tasks};
use crate::local::Local;
use crate::text::Text;
use crate::thread::record;
use crate::{hashes, pause, settings};
use offload_trace::{Activity, Event, Flags, Language, Phase};
use std::cell::Cell;
use std::ffi::{c_int, c_uint};

/// An `ompt_data_t` or `ompt_id_t` that the runtime keeps for the tool.
pub(super) type ToolData<'a> = Option<&'a Cell<u64>>;

// A kernel's callback does not say which device it is for.
thread_local!(static CONSTRUCT_DEVICE: Cell<c_int> = const { Cell::new(offload_trace::UNKNOWN_DEVICE) });

#[inline]
pub(super) fn phase(endpoint: c_int) -> Phase {
    match endpoint {
        1 => Phase::Begin,
        2 => Phase::End,
        _ => Phase::Instant,
    }
}

#[inline]
pub(super) fn value(word: ToolData<'_>) -> u64 {
    word.map_or(0, Cell::get)
}

/// OMPT leaves it to the tool to put an id in the word, for the runtime to hand back later.
#[inline]
pub(super) fn assign_id(local: &mut Local, word: ToolData<'_>) -> u64 {
    if let Some(word) = word {
        word.set(local.new_id());
    }
    value(word)
}

/// A buffer's record will have the id that is left in the word.
#[inline(always)]
pub(super) fn is_hidden(event: &Event, word: ToolData<'_>) -> bool {
    let is_hidden = pause::hides(event);
    if let Some(word) = word.filter(|_| is_hidden) {
        word.set(pause::HIDDEN_ID);
    }
    is_hidden
}

#[inline]
pub(super) fn deferred_if(is_deferred: bool) -> Flags {
    if is_deferred { Flags::DEFERRED } else { Flags::empty() }
}

pub(super) extern "C" fn target(
    kind: c_int,
    endpoint: c_int,
    device: c_int,
    _: usize,
    _: usize,
    region: ToolData<'_>,
    code: usize,
) {
    let activity = match kind & !NOWAIT_REGION {
        1 => Activity::Compute,
        2 => Activity::EnterData,
        3 => Activity::ExitData,
        4 => Activity::Update,
        _ => return,
    };
    let event = Event::new(phase(endpoint), Language::OpenMp, activity, device);
    if event.phase != Phase::End {
        CONSTRUCT_DEVICE.set(device);
    }
    if is_hidden(&event, region) {
        return;
    }
    if event.phase == Phase::End {
        buffers::flush(device);
        record(|_| Event { id: value(region), phase: Phase::End, ..event });
        return hash_downloads(region);
    }
    let info = source_info::current();
    let flags = deferred_if(kind & NOWAIT_REGION != 0);
    record(|local| {
        let site =
            if info.file == Text::NONE { local.caller(code) } else { local.site(info.file, info.line, info.function) };
        if settings::wants_hashes() {
            local.note_directive(site, info.file, info.line, code);
        }
        Event { id: assign_id(local, region), site: tasks::place(local, site, flags), flags, ..event }
    });
}

/// At the end of a construct, which has waited for its downloads even with `nowait`, or of a routine's operation.
#[inline]
pub(super) fn hash_downloads(owner: ToolData<'_>) {
    if settings::wants_hashes() {
        hashes::downloads_finished(Language::OpenMp, value(owner));
    }
}

pub(super) extern "C" fn submit(endpoint: c_int, region: ToolData<'_>, operation: ToolData<'_>, teams: c_uint) {
    let event = Event::new(phase(endpoint), Language::OpenMp, Activity::Kernel, CONSTRUCT_DEVICE.get());
    if is_hidden(&event, operation) {
        return;
    }
    if event.phase == Phase::End {
        return record(|_| Event { id: value(operation), phase: Phase::End, ..event });
    }
    let info = source_info::current();
    record(|local| Event {
        id: assign_id(local, operation),
        parent: value(region),
        bytes: teams.into(),
        name: local.name(info.kernel, Text::NONE),
        flags: buffers::flags(event.device),
        ..event
    });
    source_info::record_geometry();
}

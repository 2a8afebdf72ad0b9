//! The `_emi` callbacks for constructs, data operations and kernels.

use super::abi::{ASYNC_OPERATION, NOWAIT_REGION};
use super::buffers;
use super::data::data_event;
use super::source_info;
use crate::hashes::{self, Notice};
use crate::local::Local;
use crate::settings;
use crate::text::Text;
use crate::thread::record;
use offload_trace::{Activity, Event, Flags, Language, Phase, SiteId};
use std::cell::Cell;
use std::ffi::{c_int, c_uint};

/// An `ompt_data_t` or `ompt_id_t` that the runtime keeps for the tool.
type ToolData<'a> = Option<&'a Cell<u64>>;

// A kernel's callback does not say which device it is for.
thread_local!(static CONSTRUCT_DEVICE: Cell<c_int> = const { Cell::new(offload_trace::UNKNOWN_DEVICE) });

#[inline(always)]
fn phase(endpoint: c_int) -> Phase {
    match endpoint {
        1 => Phase::Begin,
        2 => Phase::End,
        _ => Phase::Instant,
    }
}

#[inline(always)]
fn value(word: ToolData<'_>) -> u64 {
    word.map_or(0, Cell::get)
}

/// OMPT leaves it to the tool to put an id in the word, for the runtime to hand back later.
#[inline(always)]
fn assign_id(local: &mut Local, word: ToolData<'_>) -> u64 {
    if let Some(word) = word {
        word.set(local.new_id());
    }
    value(word)
}

#[inline(always)]
fn deferred_if(is_deferred: bool) -> Flags {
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
    if event.phase == Phase::End {
        buffers::flush(device);
        record(|_| Event { id: value(region), phase: Phase::End, ..event });
        return hash_downloads(region);
    }
    CONSTRUCT_DEVICE.set(device);
    let info = source_info::current();
    record(|local| Event {
        id: assign_id(local, region),
        site: if info.file == Text::NONE {
            local.caller(code)
        } else {
            local.site(info.file, info.line, info.function)
        },
        flags: deferred_if(kind & NOWAIT_REGION != 0),
        ..event
    });
}

/// At the end of a construct, which has waited for its downloads even with `nowait`, or of a routine's operation.
#[inline(always)]
fn hash_downloads(owner: ToolData<'_>) {
    if settings::wants_hashes() {
        hashes::downloads_finished(Language::OpenMp, value(owner));
    }
}

pub(super) extern "C" fn data_operation(
    endpoint: c_int,
    _: usize,
    region: ToolData<'_>,
    operation: ToolData<'_>,
    kind: c_int,
    from: u64,
    from_device: c_int,
    to: u64,
    to_device: c_int,
    bytes: u64,
    code: usize,
) {
    let Some(event) = data_event(phase(endpoint), kind, (from, from_device), (to, to_device), bytes) else { return };
    if event.phase == Phase::End {
        let address = if event.activity == Activity::Allocate { event.address } else { 0 };
        record(|_| Event { id: value(operation), phase: Phase::End, address, ..event });
        return hash_downloads(operation);
    }
    let (info, parent, buffer_flags) = (source_info::current(), value(region), buffers::flags(event.device));
    let describe = |local: &mut Local| Event {
        id: assign_id(local, operation),
        parent,
        site: if parent == 0 { local.caller(code) } else { SiteId::NONE },
        name: local.variable(info.variable, info.declared_at, event.host as usize),
        flags: buffer_flags | deferred_if(kind & ASYNC_OPERATION != 0),
        ..event
    };
    if !hashes::should_hash(&event) {
        return record(describe);
    }
    // A routine has no callback after its wait, so only a device that works between the callbacks is in time.
    let notice = if parent != 0 || buffer_flags.is_empty() { Notice::InTime } else { Notice::Never };
    // SAFETY: that holds on this project's runtime, the only one for which hashes are asked.
    unsafe { hashes::record_transfer(&event, notice, describe) };
}

pub(super) extern "C" fn submit(endpoint: c_int, region: ToolData<'_>, operation: ToolData<'_>, teams: c_uint) {
    let event = Event::new(phase(endpoint), Language::OpenMp, Activity::Kernel, CONSTRUCT_DEVICE.get());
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
}

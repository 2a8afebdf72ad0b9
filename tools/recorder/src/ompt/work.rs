//! The `_emi` callbacks for constructs, data operations and kernels.

use super::abi::{ASYNC_OPERATION, NOWAIT_REGION};
use super::data::{Side, data_event};
use super::source_info::{self, SourceInfo};
use super::tasks;
use super::{buffers, devices};
use crate::hashes::{self, Notice};
use crate::local::Local;
use crate::text::Text;
use crate::thread::record;
use crate::{pause, settings};
use offload_trace::{Activity, Event, Flags, Language, Phase, SiteId};
use std::cell::Cell;
use std::ffi::{c_int, c_uint};

/// An `ompt_data_t` or `ompt_id_t` that the runtime keeps for the tool.
type ToolData<'a> = Option<&'a Cell<u64>>;

// A kernel's callback does not say which device it is for.
thread_local!(static CONSTRUCT_DEVICE: Cell<c_int> = const { Cell::new(offload_trace::UNKNOWN_DEVICE) });

#[inline]
fn phase(endpoint: c_int) -> Phase {
    match endpoint {
        1 => Phase::Begin,
        2 => Phase::End,
        _ => Phase::Instant,
    }
}

#[inline]
fn value(word: ToolData<'_>) -> u64 {
    word.map_or(0, Cell::get)
}

/// OMPT leaves it to the tool to put an id in the word, for the runtime to hand back later.
#[inline]
fn assign_id(local: &mut Local, word: ToolData<'_>) -> u64 {
    if let Some(word) = word {
        word.set(local.new_id());
    }
    value(word)
}

/// A buffer's record will have the id that is left in the word.
#[inline(always)]
fn is_hidden(event: &Event, word: ToolData<'_>) -> bool {
    let is_hidden = pause::hides(event);
    if let Some(word) = word.filter(|_| is_hidden) {
        word.set(pause::HIDDEN_ID);
    }
    is_hidden
}

#[inline]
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
    let (from, to) = ((from, from_device), (to, to_device));
    let data = DataOperation { region, operation, kind, from, to, bytes, code };
    // With the usual phases as constants, much of a record's encoding is done at compile time.
    match phase(endpoint) {
        Phase::Begin => data.begin(Phase::Begin),
        Phase::End => data.end(),
        phase => data.begin(phase),
    }
}

#[derive(Clone, Copy)]
struct DataOperation<'a> {
    region: ToolData<'a>,
    operation: ToolData<'a>,
    kind: c_int,
    from: Side,
    to: Side,
    bytes: u64,
    code: usize,
}

impl DataOperation<'_> {
    /// `None` if it is not to be recorded.
    #[inline(always)]
    fn event(self, phase: Phase) -> Option<Event> {
        data_event(phase, self.kind, self.from, self.to, self.bytes).filter(|event| !is_hidden(event, self.operation))
    }

    #[inline(always)]
    fn begin(self, phase: Phase) {
        if settings::wants_hashes() {
            return self.begin_with_hash(phase);
        }
        let Some(event) = self.event(phase) else { return };
        let info = source_info::current();
        record(
            #[inline(always)]
            |local| self.describe(local, event, &info),
        );
    }

    #[cold]
    fn begin_with_hash(self, phase: Phase) {
        let Some(event) = self.event(phase) else { return };
        let info = source_info::current();
        let describe = |local: &mut Local| self.describe(local, event, &info);
        crate::lifetimes::note(&event);
        if devices::is_device(event.device) && buffers::flags(event.device).is_empty() {
            // SAFETY: only a CPU device has no buffers, and it works between the callbacks.
            unsafe { hashes::record_device_bytes(&Event { parent: value(self.region), ..event }) };
        }
        if !hashes::should_hash(&event) {
            return record(describe);
        }
        // A routine has no callback after its wait, so only a device that works between the callbacks is in time.
        let is_in_time = value(self.region) != 0 || buffers::flags(event.device).is_empty();
        let notice = if is_in_time { Notice::InTime } else { Notice::Never };
        // SAFETY: that holds on this project's runtime, the only one for which hashes are asked.
        unsafe { hashes::record_transfer(&event, notice, describe) };
    }

    /// Adds the ids and names.
    #[inline(always)]
    fn describe(self, local: &mut Local, event: Event, info: &SourceInfo) -> Event {
        let (parent, deferred) = (value(self.region), deferred_if(self.kind & ASYNC_OPERATION != 0));
        let own_site = (parent == 0).then(|| local.caller(self.code));
        Event {
            id: assign_id(local, self.operation),
            parent,
            site: own_site.map_or(SiteId::NONE, |site| tasks::place(local, site, deferred)),
            name: local.variable(info.variable, info.declared_at, event.host as usize),
            flags: buffers::flags(event.device) | deferred,
            ..event
        }
    }

    #[inline]
    fn end(self) {
        let Some(event) = self.event(Phase::End) else { return };
        let address = if event.activity == Activity::Allocate { event.address } else { 0 };
        record(|_| Event { id: value(self.operation), address, ..event });
        if event.activity == Activity::Free && value(self.region) == 0 {
            // No construct's end follows, and the memory counts until its record has come.
            buffers::flush(event.device);
        }
        hash_downloads(self.operation);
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

//! The acc_prof side, with the layouts of gcc's `acc_prof.h`. It leaves `tool_info` to other tools, which share it.

mod devices;
mod nesting;

pub(crate) use devices::trace_number_of_kind;

use crate::geometry;
use crate::hashes::{self, Notice};
use crate::local::Local;
use crate::text::Text;
use crate::thread::record;
use crate::{lifetimes, pause, recording, settings};
use devices::{CPU_TYPE, HOST_TYPE};
use frontend::loader::function_at;
use offload_trace::{Activity, Event, Flags, HOST, Interval, Language, Phase, Queue, SiteId, UNKNOWN_DEVICE};
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

/// The start of `acc_prof_info`.
#[repr(C)]
struct ProfInfo {
    event: c_int,
    valid_bytes: c_int,
    version: c_int,
    device_type: c_int,
    device_number: c_int,
    thread: c_int,
    queue_number: isize,
    queue_position: isize,
    file: Text,
    function: Text,
    line: c_int,
}

/// `acc_event_info`.
#[repr(C)]
struct EventInfo {
    event: c_int,
    valid_bytes: c_int,
    construct: c_int,
    is_implicit: c_int,
    tool_info: usize,
    /// Only for data and launch events.
    detail: Detail,
}

/// For a launch, the size is the number of gangs, and the addresses are other sizes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Detail {
    name: Text,
    size: u64,
    host: u64,
    address: u64,
}

type Callback = unsafe extern "C" fn(&ProfInfo, *const EventInfo, usize);
type Completion = extern "C" fn(event: c_int, device: c_int, id: u64, start: u64, end: u64);

/// `accx_get_operation_id`, on a runtime that reports completions.
static OPERATION_ID: OnceLock<extern "C" fn() -> u64> = OnceLock::new();
/// `accx_get_release_id`, likewise.
static RELEASE_ID: OnceLock<extern "C" fn() -> u64> = OnceLock::new();
static GET_GEOMETRY: OnceLock<geometry::Get> = OnceLock::new();

/// What an `acc_event_t` stands for.
#[inline]
fn translate(event: c_int) -> Option<(Activity, Phase)> {
    use Activity::*;
    const FIRST_PAIRS: [Activity; 2] = [Initialize, Finalize];
    const INSTANTS: [Activity; 5] = [Shutdown, Associate, Disassociate, Allocate, Free];
    const PAIRS: [Activity; 8] = [EnterData, ExitData, Update, Compute, Kernel, Upload, Download, Wait];
    let paired =
        |pairs: &[Activity], index: usize| Some((*pairs.get(index / 2)?, [Phase::Begin, Phase::End][index % 2]));
    match event as usize {
        0 => None,
        index @ 1..5 => paired(&FIRST_PAIRS, index - 1),
        index @ 5..10 => Some((INSTANTS[index - 5], Phase::Instant)),
        index => paired(&PAIRS, index - 10),
    }
}

#[unsafe(no_mangle)]
extern "C" fn acc_register_library(
    register: extern "C" fn(c_int, Callback, c_int),
    _: usize,
    lookup: Option<extern "C" fn(*const c_char) -> usize>,
) {
    if !settings::wants_tool_events() {
        return;
    }
    let find = |name: &CStr| lookup.map_or(0, |lookup| lookup(name.as_ptr()));
    for (watch, id, slot) in [
        (c"accx_register_completion", c"accx_get_operation_id", &OPERATION_ID),
        (c"accx_register_release_completion", c"accx_get_release_id", &RELEASE_ID),
    ] {
        // SAFETY: these are the types that the extension's header gives them.
        let found =
            unsafe { function_at::<extern "C" fn(Completion) -> c_int>(find(watch)).zip(function_at(find(id))) };
        if let Some((_, id)) = found.filter(|(watch, _)| watch(on_completion) != 0) {
            _ = slot.set(id);
        }
    }
    // SAFETY: as above.
    if let Some(get) = unsafe { function_at(find(c"accx_get_launch_geometry")) } {
        _ = GET_GEOMETRY.set(get);
    }
    for event in (1..).take_while(|&event| translate(event).is_some()) {
        register(event, on_event, 0);
    }
}

/// # Safety
/// `info` must be the kind of information that the event has.
unsafe extern "C" fn on_event(prof: &ProfInfo, info: *const EventInfo, _: usize) {
    let Some((activity, phase)) = translate(prof.event) else { return };
    if matches!(activity, Activity::Finalize | Activity::Shutdown) && !recording::has_begun() {
        return;
    }
    let is_host = prof.device_type == HOST_TYPE || prof.device_number < 0 || activity == Activity::Shutdown;
    let device = if is_host { HOST } else { devices::trace_number(prof.device_type, prof.device_number) };
    let mut event = Event::new(phase, Language::OpenAcc, activity, device);
    if !activity.is_lifecycle() && settings::callers() > 0 {
        nesting::follow(phase);
    }
    if let Some(id) = completion_id(activity) {
        (event.id, event.flags) = (id, Flags::TIMED);
        if phase != Phase::End && !is_host && device != prof.device_number {
            devices::expect_completion(event.id, device);
        }
    }
    // SAFETY: the caller guarantees it.
    let (is_implicit, detail) = unsafe { ((*info).is_implicit != 0, activity.is_operation().then(|| (*info).detail)) };
    event.flags.set(Flags::IMPLICIT, is_implicit);
    let position = u16::try_from(prof.queue_position).ok();
    event.queue = position.map(|position| Queue { position, number: prof.queue_number as i32 });
    match detail {
        Some(Detail { size, .. }) if activity == Activity::Kernel => event.bytes = size,
        // The interface has no event for a copy between devices, and does not say where one is from.
        Some(Detail { size, host: 0, address, .. }) if activity == Activity::Upload => {
            (event.activity, event.bytes, event.host, event.peer) = (Activity::PeerCopy, size, address, UNKNOWN_DEVICE);
        }
        Some(Detail { size, host, address, .. }) => (event.bytes, event.host, event.address) = (size, host, address),
        None if activity == Activity::Initialize => event.bytes = prof.device_number.max(0) as u64,
        None => {}
    }
    if pause::hides(&event) {
        return;
    }
    if phase == Phase::End {
        return record(|_| Event { address: 0, phase: Phase::End, ..event });
    }
    let describe = |local: &mut Local| Event {
        site: site(local, prof, activity),
        name: match detail {
            Some(detail) => local.variable(detail.name, Text::NONE, event.host as usize),
            None if activity == Activity::Initialize => local.uncached_name(devices::kind(prof.device_type)),
            None => event.name,
        },
        ..event
    };
    if settings::wants_hashes() {
        lifetimes::note(&event);
    }
    if settings::wants_hashes() && prof.device_type == CPU_TYPE && event.queue.is_none() {
        // SAFETY: hashes are asked for only on this project's runtime, where the thread does such work itself.
        unsafe { hashes::record_device_bytes(&event) };
    }
    if !hashes::should_hash(&event) || event.id == 0 {
        record(describe);
        if let Some(&get) = GET_GEOMETRY.get().filter(|_| activity == Activity::Kernel) {
            geometry::record_from(get);
        }
        return;
    }
    // A CPU device reports a completion before its queue continues. A GPU reports it later, unless the call waits.
    let notice = if event.queue.is_none() || prof.device_type == CPU_TYPE { Notice::InTime } else { Notice::Late };
    // SAFETY: only this project's runtime gives ids, and it reports completions as said above.
    unsafe { hashes::record_transfer(&event, notice, describe) };
}

/// `None` unless the current event's operation will have one.
#[inline]
fn completion_id(activity: Activity) -> Option<u64> {
    match activity {
        Activity::Free => RELEASE_ID.get().map(|id| id()).filter(|&id| id != 0),
        _ => OPERATION_ID.get().filter(|_| activity.is_queued()).map(|id| id()),
    }
}

#[inline(always)]
fn site(local: &mut Local, prof: &ProfInfo, activity: Activity) -> SiteId {
    let site = local.site(prof.file, prof.line.max(0) as u32, prof.function);
    if settings::wants_hashes() && activity.is_construct() {
        local.note_directive(site, prof.file, prof.line.max(0) as u32, 0);
    }
    if settings::callers() > 0 && !activity.is_lifecycle() { nesting::with_callers(local, site) } else { site }
}

extern "C" fn on_completion(event: c_int, device: c_int, id: u64, start: u64, end: u64) {
    if let Some((activity, _)) = translate(event) {
        let event = Event::new(Phase::Executed, Language::OpenAcc, activity, devices::of_completion(id, device));
        let event = Event { id, execution: Interval { start, end }, ..event };
        if pause::hides(&event) {
            return;
        }
        record(|_| event);
        if activity == Activity::Download && settings::wants_hashes() {
            hashes::downloads_finished(Language::OpenAcc, id);
        }
    }
}

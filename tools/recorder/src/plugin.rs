//! The plugin side, which records the C interface. On request it records the other languages too, in place of their own
//! tool interfaces.

use crate::geometry;
use crate::hashes::{self, Notice};
use crate::local::Local;
use crate::thread::record;
use crate::{pause, prof, recording, settings};
use frontend::loader;
use offload_plugin::{
    Construct, ConstructKind, Device, Location, Mode, Operation, OperationKind, Plugin, Setup, Times,
};
use offload_trace::{Activity, Event, Flags, Geometry, HOST, Interval, Language, Phase, Queue, SiteId, UNKNOWN_DEVICE};
use std::sync::atomic::{AtomicBool, Ordering};

offload_plugin::export!(Recorder);
offload_plugin::time_releases!();

const LANGUAGES: [Language; 3] = [Language::OpenMp, Language::OpenAcc, Language::Core];

struct Recorder {
    /// For each language, whether it has initialised a device.
    has_started: [AtomicBool; LANGUAGES.len()],
}

impl Plugin for Recorder {
    fn start(setup: &mut Setup) -> Option<Self> {
        if !settings::wants_plugin_events() {
            setup.only_languages(&[offload_plugin::Language::Ol]);
        }
        setup.ask_for_times();
        settings::wants_recording().then(|| Self { has_started: Default::default() })
    }

    fn finish(&self) {
        for language in LANGUAGES.into_iter().filter(|&own| self.has_started[own as usize].load(Ordering::Relaxed)) {
            record_if_begun(Event::new(Phase::Instant, language, Activity::Shutdown, HOST));
        }
    }

    fn device_initialize(&self, device: &'static Device) {
        let event = Event { bytes: device.index.into(), ..event(Phase::Instant, Activity::Initialize, device) };
        self.has_started[event.language as usize].store(true, Ordering::Relaxed);
        record(|local| Event { name: local.uncached_name(&format!("{} {}", device.kind, device.name)), ..event });
    }

    fn device_finalize(&self, device: &'static Device) {
        record_if_begun(event(Phase::Instant, Activity::Finalize, device));
    }

    fn construct_begin(&self, construct: &Construct, _: &mut u64) {
        if let Some(event) = construct_event(Phase::Begin, construct) {
            record(|local| Event { site: site(local, construct.location, construct.mode), ..event });
        }
    }

    fn construct_end(&self, construct: &Construct, _: u64) {
        if let Some(event) = construct_event(Phase::End, construct) {
            record(|_| event);
        }
    }

    fn operation_begin(&self, operation: &Operation, _: &mut u64) {
        let Some(event) = operation_event(Phase::Begin, operation).filter(|event| !event.activity.is_lifecycle())
        else {
            return;
        };
        let describe = |local: &mut Local| Event {
            site: if operation.construct_id == 0 {
                site(local, operation.location, operation.mode)
            } else {
                SiteId::NONE
            },
            name: local.variable(operation.name.into(), operation.declared_at.into(), operation.host_address),
            ..event
        };
        // Anything ahead on a queue may still change what an upload reads.
        let is_source_unsure = operation.kind == OperationKind::Upload && operation.mode == Mode::Async;
        if !hashes::should_hash(&event) || is_source_unsure {
            record(describe);
            return record_geometry(operation);
        }
        // A CPU device reports a completion before its queue continues. A GPU reports it later, unless the call waits.
        let is_in_time =
            operation.mode != Mode::Async || matches!(operation.device.kind.as_str(), Some("cpu" | "isolated"));
        // SAFETY: the runtime is about to do the transfer, and reports its completion as said above.
        unsafe { hashes::record_transfer(&event, if is_in_time { Notice::InTime } else { Notice::Late }, describe) };
    }

    fn operation_end(&self, operation: &Operation, _: u64, error: Option<&str>) {
        let Some(event) = operation_event(Phase::End, operation) else { return };
        let image = Event { phase: Phase::Instant, id: operation.image, parent: 0, queue: None, ..event };
        match event.activity {
            Activity::Load if error.is_some() => {}
            Activity::Load => {
                let file = loader::object_at(operation.host_address).map(|object| object.path()).unwrap_or_default();
                record(|local| Event { name: local.uncached_name(&file.to_string_lossy()), ..image });
            }
            Activity::Unload => record_if_begun(image),
            Activity::Allocate => record(|_| event),
            _ => record(|_| Event { address: 0, ..event }),
        }
    }

    fn operation_complete(&self, operation: &Operation, _: u64, Times { start, end }: Times) {
        let timed = |event| Event { execution: Interval { start, end }, ..event };
        let event = translate_operation(Phase::Executed, operation).map(timed);
        let Some(mut event) = event.filter(|event| !pause::hides(event)) else { return };
        // The format follows acc_prof, which knows such a copy's times only as an upload's.
        if (event.language, event.activity) == (Language::OpenAcc, Activity::PeerCopy) {
            event.activity = Activity::Upload;
        }
        record(|_| event);
        if event.activity == Activity::Download && settings::wants_hashes() {
            hashes::downloads_finished(event.language, event.id);
        }
    }
}

/// A forked child that does not offload leaves no trace.
fn record_if_begun(event: Event) {
    if recording::has_begun() {
        record(|_| event);
    }
}

fn event(phase: Phase, activity: Activity, device: &Device) -> Event {
    let language = match device.language {
        offload_plugin::Language::OpenMp => Language::OpenMp,
        offload_plugin::Language::OpenAcc => Language::OpenAcc,
        _ => Language::Core,
    };
    Event::new(phase, language, activity, number(device))
}

fn number(device: &Device) -> i32 {
    match (device.language, device.kind.as_str().unwrap_or_default()) {
        (_, "host") => HOST,
        (offload_plugin::Language::OpenAcc, kind) => prof::trace_number_of_kind(kind, device.number),
        _ => device.number,
    }
}

fn site(local: &mut Local, location: &Location, mode: Mode) -> SiteId {
    if location.return_address == 0 {
        return SiteId::NONE;
    }
    let file = if location.line == 0 { location.text } else { location.file };
    let site = local.site(file.into(), location.line, location.function.into());
    // A plugin does not hear a task being issued, and the calls of the thread that runs it may be unrelated.
    if mode == Mode::Nowait { site } else { local.with_callers(site) }
}

#[inline]
fn record_geometry(operation: &Operation) {
    if operation.kind == OperationKind::Launch {
        // A GPU takes 0 as 1.
        let least = u32::from(matches!(operation.device.kind.as_str(), Some("cuda" | "hip")));
        let [grid, block] = [operation.groups, operation.threads].map(|sizes| sizes.map(|size| size.max(least)));
        geometry::record(Geometry { grid, block });
    }
}

fn flags(mode: Mode) -> Flags {
    if mode == Mode::Nowait { Flags::DEFERRED } else { Flags::empty() }
}

/// `None` also for what a pause hides.
fn construct_event(phase: Phase, construct: &Construct) -> Option<Event> {
    let activity = match construct.kind {
        ConstructKind::Compute | ConstructKind::Replay => Activity::Compute,
        ConstructKind::EnterData => Activity::EnterData,
        ConstructKind::ExitData => Activity::ExitData,
        ConstructKind::Update => Activity::Update,
        ConstructKind::Wait => Activity::Wait,
        _ => return None,
    };
    let flags = if construct.kind == ConstructKind::Replay { Flags::IMPLICIT } else { flags(construct.mode) };
    Some(Event { id: construct.id, flags, ..event(phase, activity, construct.device) })
        .filter(|event| !pause::hides(event))
}

/// `None` for what a trace does not have in that language, and for what a pause hides.
fn operation_event(phase: Phase, operation: &Operation) -> Option<Event> {
    translate_operation(phase, operation).filter(|event| !pause::hides(event))
}

fn translate_operation(phase: Phase, operation: &Operation) -> Option<Event> {
    use offload_plugin::Language::{Ol, OpenAcc};
    let language = operation.device.language;
    let activity = match operation.kind {
        OperationKind::Upload => Activity::Upload,
        OperationKind::Download => Activity::Download,
        OperationKind::Copy => Activity::PeerCopy,
        OperationKind::Launch => Activity::Kernel,
        OperationKind::Allocate => Activity::Allocate,
        OperationKind::Release => Activity::Free,
        OperationKind::Map | OperationKind::Associate => Activity::Associate,
        OperationKind::Unmap | OperationKind::Disassociate => Activity::Disassociate,
        OperationKind::Fill if language != OpenAcc => Activity::Fill,
        OperationKind::Load if language != OpenAcc => Activity::Load,
        OperationKind::Unload if language != OpenAcc => Activity::Unload,
        OperationKind::Wait if language == Ol => Activity::Wait,
        _ => return None,
    };
    let mut event = Event {
        id: operation.id,
        parent: operation.construct_id,
        address: operation.device_address as u64,
        host: operation.host_address as u64,
        bytes: operation.bytes as u64,
        flags: flags(operation.mode),
        ..event(phase, activity, operation.device)
    };
    let is_queued_release = activity == Activity::Free && operation.mode == Mode::Async;
    event.flags.set(Flags::TIMED, operation.kind.is_device_work() || is_queued_release);
    if matches!(operation.mode, Mode::Async | Mode::Recorded) {
        let number = if language == OpenAcc { operation.async_value } else { operation.queue as i32 };
        // Queues whose ids are 65,536 apart share a lane.
        event.queue = Some(Queue { position: operation.queue as u16, number });
    }
    match activity {
        Activity::Kernel => {
            event.bytes = operation.groups.iter().map(|&count| u64::from(count.max(1))).fold(1, u64::saturating_mul)
        }
        Activity::PeerCopy => {
            (event.peer, event.host) = (operation.peer.map_or(UNKNOWN_DEVICE, number), operation.peer_address as u64);
        }
        _ => {}
    }
    Some(event)
}

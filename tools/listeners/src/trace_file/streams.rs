//! Writes events to the calling thread's stream, and numbers the devices.

use super::translate::Described;
use liboffload::{DeviceId, Error, Operation, Timing};
use offload_trace::{Activity, Event, Flags, Interval, Language, Phase, Stream, Writer};
use std::collections::BTreeMap;
use std::thread::{self, ThreadId};

/// With this many, a new thread takes over a stream that is idle. So short-lived threads do not fill the file.
const REUSE_THRESHOLD: usize = 64;

struct ThreadStream {
    thread: ThreadId,
    stream: Stream,
    /// The operations that the thread is inside, outermost first.
    open: Vec<Event>,
}

pub(super) struct Streams {
    writer: Writer,
    threads: Vec<ThreadStream>,
    devices: BTreeMap<DeviceId, i32>,
}

impl Streams {
    pub(super) fn new(writer: Writer) -> Self {
        Self { writer, threads: Vec::new(), devices: BTreeMap::new() }
    }

    pub(super) fn begin(&mut self, described: &Described, id: u64) -> Event {
        let mut event = described.event;
        event.device = self.number(described.device);
        event.peer = described.peer.map_or(event.peer, |peer| self.number(peer));
        event.name = described.name.as_ref().map_or(event.name, |name| self.writer.name(&name.text, &name.declared_at));
        event.flags.set(Flags::TIMED, event.activity.is_queued());
        let own = self.of_this_thread();
        // An instant is written at the end, when it is known to have happened.
        if event.phase == Phase::Begin {
            let construct = own.open.iter().rfind(|outer| outer.activity.is_construct());
            (event.id, event.parent) = (id, construct.map_or(0, |outer| outer.id));
            own.stream.write(&event);
        }
        own.open.push(event);
        event
    }

    pub(super) fn end(&mut self, operation: &Operation<'_>, error: Option<&Error>) {
        let own = self.of_this_thread();
        let Some(mut event) = own.open.pop() else { return };
        if let Operation::Allocate { address: Some(address), .. } = operation {
            event.address = address.0 as u64;
        }
        match event.phase {
            Phase::Begin => own.stream.write(&Event { phase: Phase::End, ..event }),
            _ if error.is_none() => own.stream.write(&event),
            _ => {}
        }
    }

    /// `event` is what [`Self::begin`] returned.
    pub(super) fn executed(&mut self, event: Event, Timing { start, end }: Timing) {
        self.of_this_thread().stream.write(&Event {
            phase: Phase::Executed,
            execution: Interval { start, end },
            ..event
        });
    }

    pub(super) fn finish(mut self) {
        for number in std::mem::take(&mut self.devices).into_values() {
            self.of_this_thread().stream.write(&Event::new(Phase::Instant, Language::Core, Activity::Finalize, number));
        }
        self.writer.finish();
    }

    /// The device's index, or the next free number if another kind has that. The core does not announce devices, so
    /// one is initialised at its first operation.
    fn number(&mut self, device: DeviceId) -> i32 {
        if let Some(&number) = self.devices.get(&device) {
            return number;
        }
        let mut number = device.index() as i32;
        while self.devices.values().any(|&taken| taken == number) {
            number += 1;
        }
        self.devices.insert(device, number);
        let mut event = Event::new(Phase::Instant, Language::Core, Activity::Initialize, number);
        (event.name, event.bytes) = (self.writer.name(device.kind().name(), ""), device.index() as u64);
        self.of_this_thread().stream.write(&event);
        number
    }

    fn of_this_thread(&mut self) -> &mut ThreadStream {
        let thread = thread::current().id();
        if let Some(index) = self.threads.iter().position(|each| each.thread == thread) {
            return &mut self.threads[index];
        }
        // The list is oldest first, so this takes the oldest idle stream.
        let own = match self.threads.iter().position(|each| each.open.is_empty()) {
            Some(idle) if self.threads.len() >= REUSE_THRESHOLD => {
                let mut own = self.threads.remove(idle);
                own.stream.adopt();
                ThreadStream { thread, ..own }
            }
            _ => ThreadStream { thread, stream: self.writer.stream(), open: Vec::new() },
        };
        self.threads.push_mut(own)
    }
}

//! An open trace: its streams, its devices, and the operations that are under way.

use super::translate::Described;
use liboffload::{DeviceId, Error, Operation, Timing, Token};
use offload_trace::{Activity, Event, Flags, Interval, Language, Phase, Queue, Stream, Writer};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::thread::{self, ThreadId};

/// With this many, a new thread takes over a stream that is idle. So short-lived threads do not fill the file.
const ENOUGH_STREAMS: usize = 64;

struct Lane {
    thread: ThreadId,
    stream: Stream,
    /// The operations that the thread is inside, outermost first.
    open: Vec<(Token, Event)>,
}

pub(super) struct Recording {
    writer: Writer,
    lanes: Vec<Lane>,
    devices: BTreeMap<DeviceId, i32>,
    untimed: FxHashMap<u64, Event>,
    last_token: u64,
}

impl Recording {
    pub(super) fn new(writer: Writer) -> Self {
        Self { writer, lanes: Vec::new(), devices: BTreeMap::new(), untimed: FxHashMap::default(), last_token: 0 }
    }

    pub(super) fn begin(&mut self, described: &Described, queue: u64) -> Token {
        self.last_token += 1;
        let (token, mut event) = (Token(self.last_token), described.event);
        event.device = self.number(described.device);
        event.peer = described.peer.map_or(event.peer, |peer| self.number(peer));
        event.name = described.name.as_ref().map_or(event.name, |name| self.writer.name(&name.text, &name.declared_at));
        if event.activity.is_queued() || event.activity == Activity::Wait {
            event.queue = (queue != 0).then_some(Queue { position: queue as u16, number: queue as i32 });
        }
        event.flags.set(Flags::TIMED, event.activity.is_queued());
        let lane = self.lane();
        // An instant is written at the end, when it is known to have happened.
        if event.phase == Phase::Begin {
            let construct = lane.open.iter().rfind(|(_, outer)| outer.activity.is_construct());
            (event.id, event.parent) = (token.0, construct.map_or(0, |(_, outer)| outer.id));
            lane.stream.write(&event);
        }
        lane.open.push((token, event));
        if event.activity.is_queued() {
            self.untimed.insert(token.0, event);
        }
        token
    }

    pub(super) fn end(&mut self, operation: &Operation<'_>, error: Option<&Error>) {
        let lane = self.lane();
        let Some((token, mut event)) = lane.open.pop() else { return };
        if let Operation::Allocate { address: Some(address), .. } = operation {
            event.address = address.0 as u64;
        }
        match event.phase {
            Phase::Begin => lane.stream.write(&Event { phase: Phase::End, ..event }),
            _ if error.is_none() => lane.stream.write(&event),
            _ => {}
        }
        if error.is_some() {
            self.untimed.remove(&token.0);
        }
    }

    pub(super) fn complete(&mut self, token: Token, Timing { start, end }: Timing) {
        if let Some(event) = self.untimed.remove(&token.0) {
            self.lane().stream.write(&Event { phase: Phase::Executed, execution: Interval { start, end }, ..event });
        }
    }

    pub(super) fn finish(mut self) {
        for number in std::mem::take(&mut self.devices).into_values() {
            self.lane().stream.write(&Event::new(Phase::Instant, Language::Core, Activity::Finalize, number));
        }
        self.writer.finish();
    }

    /// The device's index, or the next free number if another kind has that. The core does not announce devices, so
    /// one is initialised when it is first heard of.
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
        self.lane().stream.write(&event);
        number
    }

    fn lane(&mut self) -> &mut Lane {
        let thread = thread::current().id();
        if let Some(own) = self.lanes.iter().position(|lane| lane.thread == thread) {
            return &mut self.lanes[own];
        }
        // The one that has been its thread's for longest comes first.
        let lane = match self.lanes.iter().position(|lane| lane.open.is_empty()) {
            Some(idle) if self.lanes.len() >= ENOUGH_STREAMS => {
                let mut lane = self.lanes.remove(idle);
                lane.stream.adopt();
                Lane { thread, ..lane }
            }
            _ => Lane { thread, stream: self.writer.stream(), open: Vec::new() },
        };
        self.lanes.push_mut(lane)
    }
}

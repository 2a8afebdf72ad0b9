//! Finds the transfers and allocations that a process could do without.
//!
//! Operations are analysed in the order of their submission. Their times and hashes come later, so they wait in a window.

mod data;
mod history;
mod operation;
mod ranges;
mod waste;

pub(crate) use data::{Count, Datum, Obstacle, Traffic};
pub(crate) use waste::{Findings, Gap, Source, Unjudged, Waste};

use crate::replay::{Call, Progress};
use crate::report::Detail;
use history::History;
use offload_trace::{Activity, Event, Flags, HOST, Language, State, Thread};
use operation::{Construct, Operation};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

/// When this many operations wait, the oldest is analysed without its missing time or hash.
const WINDOW: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Advisor {
    window: VecDeque<Operation>,
    /// How many have left the window. An operation's position counts them too.
    analysed: u64,
    /// The positions of those without a time, by serial.
    untimed: FxHashMap<u64, u64>,
    /// The positions of those without their hash, by id.
    unhashed: FxHashMap<(Language, u64), u64>,
    /// By thread.
    constructs: FxHashMap<u32, Construct>,
    /// By thread, the device address of its next operation and the hash of what that replaces.
    replaced: FxHashMap<u32, (u64, u64)>,
    /// How many hidden stretches have come, and how many of them the histories know of.
    pauses: u64,
    analysed_pauses: u64,
    has_replays: bool,
    devices: BTreeMap<i32, History>,
    findings: Findings,
}

impl Advisor {
    pub(crate) fn new(detail: Detail) -> Self {
        Self {
            findings: Findings { wants_serials: detail == Detail::Members, ..Findings::default() },
            ..Self::default()
        }
    }

    pub(crate) fn enter(&mut self, call: &Call) {
        let Event { activity, flags, queue, .. } = call.event;
        if call.depth == 0 {
            let is_replay = activity == Activity::Compute && flags.contains(Flags::IMPLICIT);
            let is_deferred = flags.contains(Flags::DEFERRED) || queue.is_some();
            self.has_replays |= is_replay;
            let construct = Construct { serial: call.serial, is_replay, is_deferred, has_operations: false };
            self.constructs.insert(call.thread.id, construct);
            *self.findings.calls.entry(call.root).or_default() += 1;
            if activity == Activity::Compute && call.event.device == HOST {
                self.findings.on_host.insert(call.root.1);
            }
        }
        match activity {
            Activity::Upload | Activity::Download | Activity::Free => self.push(call, None),
            // These never count as waste, so their times do not matter.
            Activity::Kernel | Activity::PeerCopy | Activity::Fill => self.push(call, Some(0)),
            _ => {}
        }
    }

    pub(crate) fn leave(&mut self, call: &Call, time_ns: u64) {
        let is_idle = || self.constructs.get(&call.thread.id).is_some_and(|construct| !construct.has_operations);
        match call.event.activity {
            // A construct that is being put in a graph has no kernel, but uses its data at each replay.
            Activity::Compute if call.event.language != Language::OpenMp => self.push(call, Some(0)),
            Activity::EnterData | Activity::ExitData | Activity::Update if call.depth == 0 && is_idle() => {
                self.push(call, Some(0));
            }
            // It counts from its end, since it may get memory that another thread frees after its begin. One that has
            // failed has no address.
            Activity::Allocate if call.event.address != 0 => self.push(call, Some(time_ns)),
            _ => {}
        }
    }

    pub(crate) fn set_time(&mut self, call: &Call, time_ns: u64) {
        if let Some(position) = self.untimed.remove(&call.serial) {
            let operation = &mut self.window[(position - self.analysed) as usize];
            operation.time_ns = Some(time_ns);
            operation.is_done = matches!(call.progress, Progress::Done | Progress::Submitted);
        }
    }

    pub(crate) fn replaced(&mut self, thread: Thread, address: u64, hash: u64) {
        self.replaced.insert(thread.id, (address, hash));
    }

    /// Calls have been left out since the last one.
    pub(crate) fn hide(&mut self) {
        self.pauses += 1;
        self.replaced.clear();
    }

    pub(crate) fn hash(&mut self, event: &Event) {
        if let Some(position) = self.unhashed.remove(&(event.language, event.id)) {
            self.window[(position - self.analysed) as usize].hash = Some(event.hash);
        }
    }

    pub(crate) fn finish(mut self, state: State) -> Findings {
        while let Some(operation) = self.window.pop_front() {
            self.analyse(&operation);
        }
        self.pass_pauses(self.pauses);
        let mut findings = self.findings;
        for history in self.devices.into_values() {
            history.finish(state, &mut findings);
        }
        if self.has_replays {
            // What a queue allocates as it records is the graph's, and is allocated once for all replays.
            findings.sums.retain(|(waste, _), sum| *waste != Waste::RepeatedAllocation || !sum.is_deferred);
            findings.data.iter_mut().filter(|datum| datum.is_deferred).for_each(|datum| datum.block(Obstacle::Graph));
        }
        let gaps = [
            (self.pauses > 0, Gap::Hidden),
            (state != State::Finished, Gap::CutShort),
            (self.has_replays, Gap::Graphs),
        ];
        findings.gaps.extend(gaps.into_iter().filter_map(|(is_there, gap)| is_there.then_some(gap)));
        findings
    }

    fn pass_pauses(&mut self, pauses: u64) {
        if std::mem::replace(&mut self.analysed_pauses, pauses) != pauses {
            self.devices.values_mut().for_each(History::interrupt);
        }
    }

    fn push(&mut self, call: &Call, time_ns: Option<u64>) {
        let Call { event, root: (root, _), serial, thread, .. } = *call;
        let Some(construct) = self.constructs.get_mut(&thread.id) else { return };
        construct.has_operations = true;
        let construct = *construct;
        let replaced = self.replaced.remove(&thread.id).filter(|(address, _)| *address == event.address);
        while self.window.len() == WINDOW || self.window.front().is_some_and(Operation::is_complete) {
            let first = self.window.pop_front().expect("the window is not empty");
            self.analyse(&first);
        }
        let position = self.analysed + self.window.len() as u64;
        if time_ns.is_none() {
            self.untimed.insert(serial, position);
        }
        if event.flags.contains(Flags::HASHED) {
            self.unhashed.insert((event.language, event.id), position);
        }
        let (thread, pauses, replaced) = (thread.id, self.pauses, replaced.map(|(_, hash)| hash));
        let (is_done, hash) = (true, None);
        let operation = Operation { event, root, construct, thread, serial, pauses, time_ns, is_done, hash, replaced };
        self.window.push_back(operation);
    }

    fn analyse(&mut self, operation: &Operation) {
        let event = &operation.event;
        if !operation.is_complete() {
            self.untimed.remove(&operation.serial);
            self.unhashed.remove(&(event.language, event.id));
        }
        self.analysed += 1;
        self.pass_pauses(operation.pauses);
        match event.activity {
            Activity::Kernel => self.findings.kernels += 1,
            Activity::Upload | Activity::Download | Activity::Allocate => {
                self.findings.count(event.activity, operation.cost());
            }
            _ => {}
        }
        if event.activity == Activity::PeerCopy {
            // OpenACC does not say where such a copy is from, and gives its destination as the device.
            self.devices.values_mut().for_each(History::note_use);
            let target = if event.peer < 0 { event.device } else { event.peer };
            if let Some(history) = self.devices.get_mut(&target) {
                history.forget(ranges::span(event.host, event.bytes));
            }
        } else if event.device >= 0 {
            self.devices.entry(event.device).or_default().analyse(operation, &mut self.findings);
        }
    }
}

//! Finds the transfers and allocations that a process could do without.
//!
//! Operations are analysed in the order of their submission. Their times and hashes come later, so they wait in a window.

mod history;
mod operation;
mod ranges;
mod waste;

pub(crate) use waste::{Findings, Source, Waste};

use crate::replay::Call;
use history::History;
use offload_trace::{Activity, Event, Flags, Language, State};
use operation::Operation;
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
    devices: BTreeMap<i32, History>,
    findings: Findings,
}

impl Advisor {
    pub(crate) fn enter(&mut self, call: &Call) {
        match call.event.activity {
            Activity::Upload | Activity::Download | Activity::Free => self.push(call, None),
            // These never count as waste, so their times do not matter.
            Activity::Kernel | Activity::PeerCopy | Activity::Fill => self.push(call, Some(0)),
            _ => {}
        }
    }

    /// A construct that is being put in a graph has no kernel, but uses its data at each replay.
    pub(crate) fn leave_compute(&mut self, call: &Call) {
        if call.event.language != Language::OpenMp {
            self.push(call, Some(0));
        }
    }

    pub(crate) fn set_time(&mut self, call: &Call, time_ns: u64) {
        if call.event.activity == Activity::Allocate {
            // It counts from its end, since it may get memory that another thread frees after its begin.
            self.push(call, Some(time_ns));
        } else if let Some(position) = self.untimed.remove(&call.serial) {
            self.window[(position - self.analysed) as usize].time_ns = Some(time_ns);
        }
    }

    pub(crate) fn hash(&mut self, event: &Event) {
        if let Some(position) = self.unhashed.remove(&(event.language, event.id)) {
            self.window[(position - self.analysed) as usize].hash = Some(event.hash);
        }
    }

    /// What is still allocated or unread counts as waste only if the process reached its end.
    pub(crate) fn finish(mut self, state: State) -> Findings {
        while let Some(operation) = self.window.pop_front() {
            self.analyse(&operation);
        }
        if state == State::Finished {
            for history in self.devices.into_values() {
                history.finish(&mut self.findings);
            }
        }
        self.findings
    }

    fn push(&mut self, call: &Call, time_ns: Option<u64>) {
        let Call { event, root: (root, _), serial, .. } = *call;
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
        self.window.push_back(Operation { event, root, serial, time_ns, hash: None });
    }

    fn analyse(&mut self, operation: &Operation) {
        let event = &operation.event;
        if !operation.is_complete() {
            self.untimed.remove(&operation.serial);
            self.unhashed.remove(&(event.language, event.id));
        }
        self.analysed += 1;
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

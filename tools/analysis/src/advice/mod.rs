//! Finds the transfers and allocations that a process could do without.
//!
//! Operations are judged in the order of their submission. Their times and hashes come later, so they wait in a window.

mod history;
mod ranges;
mod waste;

pub(crate) use waste::{Culprit, Findings, Waste};

use crate::replay::Call;
use history::History;
use offload_trace::{Activity, Event, Flags, Language, NameId, State};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use waste::Cost;

/// When this many wait, the first is judged by what is known of it.
const WINDOW: usize = 1 << 16;

struct Operation {
    event: Event,
    root: Activity,
    /// Its call's.
    serial: u64,
    time_ns: Option<u64>,
    hash: Option<u64>,
}

impl Operation {
    fn is_complete(&self) -> bool {
        self.time_ns.is_some() && (self.hash.is_some() || !self.event.flags.contains(Flags::HASHED))
    }

    fn cost(&self) -> Cost {
        let Event { language, site, name, bytes, .. } = self.event;
        let size = if name == NameId::NONE { bytes } else { 0 };
        let culprit = Culprit { language, root: self.root, site, name, size };
        Cost { culprit, bytes, time_ns: self.time_ns.unwrap_or(0) }
    }
}

#[derive(Default)]
pub(crate) struct Advisor {
    window: VecDeque<Operation>,
    /// How many have left the window. An operation's position counts them too.
    judged: u64,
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
            // These are never blamed, so their times do not matter.
            Activity::Kernel | Activity::PeerCopy | Activity::Fill => self.push(call, Some(0)),
            _ => {}
        }
    }

    pub(crate) fn took(&mut self, call: &Call, time_ns: u64) {
        if call.event.activity == Activity::Allocate {
            // It counts from its end, since it may get memory that another thread frees after its begin.
            self.push(call, Some(time_ns));
        } else if let Some(position) = self.untimed.remove(&call.serial) {
            self.window[(position - self.judged) as usize].time_ns = Some(time_ns);
        }
    }

    pub(crate) fn hash(&mut self, event: &Event) {
        if let Some(position) = self.unhashed.remove(&(event.language, event.id)) {
            self.window[(position - self.judged) as usize].hash = Some(event.hash);
        }
    }

    /// What is left at the end is blamed only if the process got there.
    pub(crate) fn finish(mut self, state: State) -> Findings {
        while let Some(operation) = self.window.pop_front() {
            self.judge(&operation);
        }
        if state == State::Finished {
            self.devices.into_values().for_each(|history| history.finish(&mut self.findings));
        }
        self.findings
    }

    fn push(&mut self, &Call { event, root: (root, _), serial, .. }: &Call, time_ns: Option<u64>) {
        let is_full = |window: &VecDeque<Operation>| window.len() == WINDOW;
        while is_full(&self.window) || self.window.front().is_some_and(Operation::is_complete) {
            let first = self.window.pop_front().expect("the window is not empty");
            self.judge(&first);
        }
        let position = self.judged + self.window.len() as u64;
        if time_ns.is_none() {
            self.untimed.insert(serial, position);
        }
        if event.flags.contains(Flags::HASHED) {
            self.unhashed.insert((event.language, event.id), position);
        }
        self.window.push_back(Operation { event, root, serial, time_ns, hash: None });
    }

    fn judge(&mut self, operation: &Operation) {
        let event = &operation.event;
        if !operation.is_complete() {
            self.untimed.remove(&operation.serial);
            self.unhashed.remove(&(event.language, event.id));
        }
        self.judged += 1;
        if event.activity == Activity::PeerCopy {
            // OpenACC does not say where such a copy is from, and gives its destination as the device.
            self.devices.values_mut().for_each(History::note_use);
            let target = if event.peer < 0 { event.device } else { event.peer };
            if let Some(history) = self.devices.get_mut(&target) {
                history.forget(ranges::span(event.host, event.bytes));
            }
        } else if event.device >= 0 {
            self.devices.entry(event.device).or_default().judge(operation, &mut self.findings);
        }
    }
}

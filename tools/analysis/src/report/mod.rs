//! Where a run's time went.

mod advice;
mod busy;
mod rows;
mod tables;
mod tally;
mod text;

pub(crate) use tables::Table;
pub(crate) use tally::Tally;

use crate::replay::{Outcome, replay};
use crate::run::Process;
use crate::{Result, Run, devices, words};
use offload_trace::{Activity, State};
use rows::{Amount, Construct, ConstructSums, Device, Hotspot, Kernel, Place, Row, Subject, Work, known};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A run's sums. In each list, the row with the most time is first.
#[derive(Serialize)]
pub struct Report {
    events: u64,
    elapsed_ns: u64,
    warnings: Vec<String>,
    processes: Vec<rows::Process>,
    /// `None` unless a process was recorded for advice.
    advice: Option<Vec<Row<advice::Finding, advice::Remedy>>>,
    hotspots: Vec<Row<Hotspot, Amount>>,
    constructs: Vec<Row<Construct, ConstructSums>>,
    kernels: Vec<Row<Kernel, Amount>>,
    variables: Vec<Row<Subject, Work>>,
    devices: Vec<Device>,
}

impl Report {
    /// Reads the run.
    pub fn of(run: &Run) -> Result<Self> {
        let mut sums = Sums::default();
        for process in run.processes() {
            let mut tally = Tally::new(process);
            let outcome = replay(process, &mut tally)?;
            sums.add(process, tally, &outcome);
        }
        Ok(sums.finish(run))
    }

    /// What is missing from the run, and what it was doing when it was cut short.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The whole report, for programs.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }
}

/// The rows so far. Processes' rows with the same names and places become one.
#[derive(Default)]
pub(crate) struct Sums {
    warnings: Vec<String>,
    advice: Option<BTreeMap<advice::Finding, advice::Remedy>>,
    processes: Vec<rows::Process>,
    hotspots: BTreeMap<Hotspot, Amount>,
    constructs: BTreeMap<Construct, ConstructSums>,
    kernels: BTreeMap<Kernel, Amount>,
    variables: BTreeMap<Subject, Work>,
    devices: Vec<Device>,
}

impl Sums {
    pub(crate) fn add(&mut self, process: Process<'_>, tally: Tally, outcome: &Outcome) {
        let (mut work, label) = (BTreeMap::<i32, Work>::new(), process.label());
        for (key, amount) in tally.amounts {
            key.operation.inspect(|&operation| work.entry(key.device).or_default().add(operation, amount));
            self.add_amount(process, key, amount);
        }
        if let Some(advisor) = tally.advisor {
            self.add_advice(process, advisor);
        }
        for (number, device) in BTreeMap::from_iter(tally.devices) {
            let busy_ns = device.busy.total();
            self.devices.push(Device {
                process: label.clone(),
                device: devices::split(number).0,
                label: words::device(number),
                name: known(process.text(device.name)),
                busy_ns,
                idle_ns: device.in_use.duration().saturating_sub(busy_ns),
                peak_memory_bytes: device.peak_memory,
                final_memory_bytes: device.memory,
                work: work.remove(&number).unwrap_or_default(),
            });
        }
        let (about, status) = (process.trace().process(), process.trace().status());
        for call in outcome.unfinished.iter().filter(|_| !status.has_gaps()) {
            let place = known(process.place(call.event.site)).map(|place| format!(" at {place}")).unwrap_or_default();
            let title = process.title(&call.event);
            self.warnings.push(format!("thread {} of {label} was last in {title}{place}", call.thread.id));
        }
        self.processes.push(rows::Process {
            process: label,
            pid: about.id,
            rank: about.rank,
            host: about.host.clone(),
            command: about.command.clone(),
            events: outcome.events,
            lost_events: status.lost,
            cut_short: status.state == State::Unfinished,
            truncated: status.missing_bytes > 0,
            start_ns: outcome.span.start,
            end_ns: outcome.span.end,
        });
    }

    fn add_amount(&mut self, process: Process<'_>, key: tally::Key, amount: Amount) {
        let (language, (root, site)) = (key.language, key.root);
        let place = Place::new(process.site(site), process.place(site));
        let kind =
            if root.is_construct() || root == Activity::Finalize { words::activity(language, root) } else { "routine" };
        let construct = Construct { construct: format!("{} {kind}", words::sentinel(language)), place: place.clone() };
        let sums = self.constructs.entry(construct).or_default();
        let Some(activity) = key.operation else {
            (sums.calls, sums.time_ns) = (sums.calls + amount.calls, sums.time_ns.saturating_add(amount.time_ns));
            return;
        };
        sums.work.add(activity, amount);
        let subject = Subject::new(process, key.name, key.size);
        if activity == Activity::Kernel {
            let symbol = process.name(key.name).and_then(|name| known(name.text.clone()));
            let kernel = Kernel { name: subject.name.clone(), symbol, place: place.clone() };
            *self.kernels.entry(kernel).or_default() += amount;
        } else {
            self.variables.entry(subject.clone()).or_default().add(activity, amount);
        }
        let (operation, language) = (words::activity(language, activity), words::language(language));
        *self.hotspots.entry(Hotspot { operation, subject, language, place, activity }).or_default() += amount;
    }

    pub(crate) fn finish(self, run: &Run) -> Report {
        let active = || self.processes.iter().filter(|process| process.events > 0);
        let (start, end) =
            (active().map(|process| process.start_ns).min(), active().map(|process| process.end_ns).max());
        Report {
            events: self.processes.iter().map(|process| process.events).sum(),
            elapsed_ns: end.unwrap_or(0) - start.unwrap_or(0),
            warnings: [run.warnings(), self.warnings].concat(),
            processes: self.processes,
            advice: self.advice.map(|advice| ranked(advice, |remedy| remedy.amount.time_ns)),
            hotspots: ranked(self.hotspots, |amount| amount.time_ns),
            // A construct that does not wait costs its thread next to nothing.
            constructs: ranked(self.constructs, |sums| sums.time_ns.max(sums.work.time_ns())),
            kernels: ranked(self.kernels, |amount| amount.time_ns),
            variables: ranked(self.variables, Work::time_ns),
            devices: self.devices,
        }
    }
}

fn ranked<K, V>(sums: BTreeMap<K, V>, time: impl Fn(&V) -> u64) -> Vec<Row<K, V>> {
    let mut rows = Vec::from_iter(sums.into_iter().map(|(key, sums)| Row { key, sums }));
    rows.sort_by_key(|row| Reverse(time(&row.sums)));
    rows
}

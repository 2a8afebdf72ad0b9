//! Adds up the processes' tallies, by name and place.

use super::advice::{self, Finding, Saving};
use super::rows::{self, Amount, Construct, ConstructSums, Device, Hotspot, Kernel, Place, Subject, Work, non_empty};
use super::tally::{Key, Tally};
use crate::advice::Advisor;
use crate::replay::Outcome;
use crate::run::Process;
use crate::{devices, words};
use offload_trace::{Activity, State};
use std::collections::BTreeMap;

/// The rows so far. Processes' rows with the same names and places become one.
#[derive(Default)]
pub(crate) struct Sums {
    pub(super) warnings: Vec<String>,
    pub(super) advice: Option<BTreeMap<Finding, Saving>>,
    pub(super) processes: Vec<rows::Process>,
    pub(super) hotspots: BTreeMap<Hotspot, Amount>,
    pub(super) constructs: BTreeMap<Construct, ConstructSums>,
    pub(super) kernels: BTreeMap<Kernel, Amount>,
    pub(super) variables: BTreeMap<Subject, Work>,
    pub(super) devices: Vec<Device>,
}

impl Sums {
    pub(crate) fn add(&mut self, process: Process<'_>, tally: Tally, outcome: &Outcome) {
        let (mut work, label) = (BTreeMap::<i32, Work>::new(), process.label());
        for (key, amount) in tally.amounts {
            if let Some(operation) = key.operation {
                work.entry(key.device).or_default().add(operation, amount);
            }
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
                name: non_empty(process.text(device.name)),
                busy_ns,
                idle_ns: device.in_use.duration().saturating_sub(busy_ns),
                peak_memory_bytes: device.peak_memory,
                final_memory_bytes: device.memory,
                work: work.remove(&number).unwrap_or_default(),
            });
        }
        let (about, status) = (process.trace().process(), process.trace().status());
        for call in outcome.last_calls.iter().filter_map(|last| last.innermost) {
            let place =
                non_empty(process.place(call.event.site)).map(|place| format!(" at {place}")).unwrap_or_default();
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

    fn add_amount(&mut self, process: Process<'_>, key: Key, amount: Amount) {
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
            let symbol = process.name(key.name).and_then(|name| non_empty(name.text.clone()));
            let kernel = Kernel { name: subject.name.clone(), symbol, place: place.clone() };
            *self.kernels.entry(kernel).or_default() += amount;
        } else {
            self.variables.entry(subject.clone()).or_default().add(activity, amount);
        }
        let (operation, language) = (words::activity(language, activity), words::language(language));
        *self.hotspots.entry(Hotspot { operation, subject, language, place, activity }).or_default() += amount;
    }

    fn add_advice(&mut self, process: Process<'_>, advisor: Advisor) {
        let status = process.trace().status();
        if status.has_gaps() {
            return self.warnings.push(format!("{} lacks events, so there is no advice for it", process.label()));
        }
        let findings = advisor.finish(status.state);
        if findings.is_incomplete {
            self.warnings.push(format!(
                "{} has more ranges of data than advice keeps in mind, so it may waste more than is shown",
                process.label()
            ));
        }
        advice::add(self.advice.get_or_insert_default(), process, findings);
    }
}

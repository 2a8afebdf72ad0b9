//! Adds up the processes' tallies, by name and place.

use super::advice::Ledger;
use super::amounts::{Amount, CallSums, GapSums, KernelSums, Work};
use super::gaps::{self, Side};
use super::members::Rows;
use super::rows::{self, Construct, Device, Gap, Hotspot, Kernel, Place, Subject, Variable, non_empty};
use super::tally::{Counted, DeviceTally, RangeTally, Slot, Tally};
use super::{Detail, Member};
use crate::advice::Advisor;
use crate::replay::{Hidden, LastCall, MAX_OPEN_RANGES, Outcome, Scope};
use crate::run::Process;
use crate::{devices, words};
use offload_trace::{Activity, Contents, NameId, State};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The rows so far. Processes' rows with the same names and places become one.
#[derive(Default)]
pub(crate) struct Sums {
    pub(super) warnings: Vec<String>,
    pub(super) advice: Ledger,
    pub(super) processes: Vec<rows::Process>,
    pub(super) hotspots: Rows<Hotspot, Amount>,
    pub(super) constructs: Rows<Construct, CallSums>,
    pub(super) kernels: Rows<Kernel, KernelSums>,
    pub(super) variables: Rows<Variable, Work>,
    pub(super) ranges: Rows<rows::Range, CallSums>,
    pub(super) gaps: Rows<Gap, GapSums>,
    pub(super) devices: Vec<Device>,
}

/// A process that is being added.
#[derive(Clone, Copy)]
struct Source<'a> {
    process: Process<'a>,
    label: &'a str,
    outcome: &'a Outcome,
    detail: Detail,
    /// Whether some of its time is hidden.
    is_partial: bool,
}

impl Source<'_> {
    fn member(self, member: impl FnOnce(usize) -> Member) -> Option<Member> {
        (self.detail == Detail::Members).then(|| member(self.process.index))
    }

    fn program(self) -> Option<String> {
        self.process.program_among_several().map(str::to_owned)
    }
}

impl Sums {
    pub(crate) fn add(&mut self, process: Process<'_>, mut tally: Tally, outcome: &Outcome) {
        outcome.unreleased.iter().for_each(|free| tally.uncount(free));
        let source = Source {
            process,
            label: &process.label(),
            outcome,
            detail: tally.detail,
            is_partial: tally.last_hidden.is_some(),
        };
        let threads = self.threads(source);
        let (paused_ns, division) = (tally.layers.paused_ns, tally.layers.divide(outcome.span));
        let mut on_devices = self.add_slots(source, &tally.slots);
        for (number, device) in BTreeMap::from_iter(tally.devices) {
            let (work, members) = on_devices.0.remove(&number).unwrap_or_default();
            let device = self.add_gaps(source, number, device);
            self.devices.push(Device { work, members, ..device });
        }
        self.add_ranges(source, tally.ranges, tally.scopes);
        match tally.advisor {
            Some(advisor) => self.add_advice(process, advisor),
            None if process.trace().process().contents == Contents::Hashed => {
                self.warn_once("advice is about a whole run, so a report of a part has none");
            }
            None => self.advice.add_unanalysed(),
        }
        let (about, status) = (process.trace().process(), process.trace().status());
        self.processes.push(rows::Process {
            process: source.label.to_owned(),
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
            start_up_ns: process.trace().launched().map(|launched| about.started.saturating_sub(launched)),
            paused_ns,
            division,
            threads,
        });
    }

    fn warn_once(&mut self, warning: &str) {
        if !self.warnings.iter().any(|known| known == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    fn threads(&mut self, source: Source<'_>) -> Vec<rows::Thread> {
        let (process, mut threads) = (source.process, Vec::new());
        for LastCall { outermost, innermost } in &source.outcome.last_calls {
            if let Some(call) = innermost {
                let at = non_empty(process.place(call.event.site)).map(|at| format!(" at {at}")).unwrap_or_default();
                let (thread, title) = (call.thread.id, process.title(&call.event));
                self.warnings.push(format!("thread {thread} of {} was last in {title}{at}", source.label));
            }
            if source.outcome.cut.is_some() {
                let mut serials = super::Serials::default();
                serials.push(outermost.serial);
                threads.push(rows::Thread {
                    thread: outermost.thread.id,
                    label: process.thread(outermost.thread.id),
                    last: Construct::new(process, outermost.event.language, outermost.root),
                    start_ns: outermost.begin,
                    inside: innermost.map(|call| process.title(&call.event)),
                    members: source.member(|process| Member::Calls { process, serials }).into_iter().collect(),
                });
            }
        }
        if let count @ 1.. = source.outcome.unstarted_tasks {
            let constructs = words::counted(count, "nowait construct");
            self.warnings.push(format!("{} issued {constructs} that never started", source.label));
        }
        threads
    }

    /// Returns the work of each device.
    fn add_slots(&mut self, source: Source<'_>, slots: &[Slot]) -> Rows<i32, Work> {
        let (process, mut on_devices) = (source.process, Rows::<i32, Work>::default());
        let mut kernels = Rows::<Kernel, KernelSums>::default();
        for (&Slot { key, amount, launches }, slot) in slots.iter().zip(0..) {
            // The page asks for slots in which nothing is counted.
            if amount.calls == 0 && amount.not_done().next().is_none() {
                continue;
            }
            let member = || source.member(|process| Member::Slot { process, slot });
            let construct = Construct::new(process, key.language, key.root);
            let place = construct.place.clone();
            let sums = self.constructs.at(construct, member());
            let Some((activity, on_device)) = key.counted.on_device(amount) else {
                *sums += CallSums { calls: amount.calls, time_ns: amount.time_ns, work: Work::default() };
                continue;
            };
            sums.work.add(key.counted, amount);
            on_devices.at(key.device, member()).add(key.counted, amount);
            let subject = Subject::new(process, key.name, key.size);
            if activity == Activity::Kernel {
                let symbol = process.name(key.name).and_then(|name| non_empty(name.text.clone()));
                let sums = kernels.at(Kernel { name: subject.name.clone(), symbol, place: place.clone() }, member());
                sums.amount += on_device;
                sums.launches += launches;
            } else {
                let allocated_at = Some(Place::new(process, key.origin)).filter(|place| !place.callers.is_empty());
                let variable = Variable { subject: subject.clone(), allocated_at, program: source.program() };
                self.variables.at(variable, member()).add(key.counted, amount);
            }
            let is_submission = matches!(key.counted, Counted::Submission(_));
            if is_submission {
                self.warn_once("this runtime gives no times for a GPU's work, so only its submission is timed");
            }
            let verb = if is_submission { "submit " } else { "" };
            let operation = format!("{verb}{}", words::activity(key.language, activity));
            let (language, has_bandwidth) = (words::language(key.language), activity.is_transfer() && !is_submission);
            *self.hotspots.at(Hotspot { operation, subject, language, place, activity, has_bandwidth }, member()) +=
                amount;
        }
        for (kernel, (own, members)) in kernels.0 {
            let (sums, all_members) = self.kernels.0.entry(kernel).or_default();
            sums.amount += own.amount;
            sums.launches += own.launches;
            sums.over_processes.get_or_insert_default().add(source.label, own.amount.time_ns);
            all_members.extend(members);
        }
        on_devices
    }

    /// Returns the device's row, without its work. What is hidden may have used it until the process's end.
    fn add_gaps(&mut self, source: Source<'_>, number: i32, device: DeviceTally) -> Device {
        let Source { process, label, outcome, is_partial, .. } = source;
        let (end, busy_ns) = (if is_partial { outcome.span.end } else { device.in_use.end }, device.busy.total());
        // A device that never works has no gaps in its work.
        let has_gaps = busy_ns > 0 || is_partial && number >= 0;
        let found = BTreeMap::from_iter(device.gaps.finish(end));
        let idle_ns = if is_partial {
            found.values().fold(0u64, |sum, gap| sum.saturating_add(gap.time_ns))
        } else {
            device.in_use.duration().saturating_sub(busy_ns)
        };
        let found = found.into_iter().filter(|_| has_gaps);
        for ((after, before), gaps::Gap { count, time_ns, longest }) in found {
            let gap = Gap {
                after: neighbour(process, after, "the device's start"),
                before: (before != Side::SameCall).then(|| neighbour(process, before, "the device's end")),
            };
            let (sums, members) = self.gaps.0.entry(gap).or_default();
            (sums.gaps, sums.time_ns) = (sums.gaps + count, sums.time_ns.saturating_add(time_ns));
            if longest.duration() > sums.longest_ns {
                (sums.longest_ns, sums.longest_start_ns) = (longest.duration(), longest.start);
                sums.longest_process = label.to_owned();
                *members = source.member(|process| Member::Time { process, time: longest }).into_iter().collect();
            }
        }
        Device {
            process: label.to_owned(),
            device: devices::split(number).0,
            label: words::device(number),
            name: outcome.device_names.get(&number).and_then(|&name| non_empty(process.text(name))),
            busy_ns,
            idle_ns,
            has_gaps,
            peak_memory_bytes: device.peak_memory,
            final_memory_bytes: device.memory,
            work: Work::default(),
            members: Vec::new(),
        }
    }

    /// A range's work includes that of the ranges inside it.
    fn add_ranges(
        &mut self,
        source: Source<'_>,
        mut ranges: FxHashMap<NameId, RangeTally>,
        scopes: FxHashMap<Scope, Work>,
    ) {
        let Source { process, outcome, .. } = source;
        for (scope, work) in scopes {
            for name in outcome.scopes.names(scope) {
                if let Some(range) = ranges.get_mut(&name) {
                    range.sums.work += work;
                }
            }
        }
        for (name, range) in ranges.into_iter().filter(|(_, range)| range.sums.calls > 0) {
            let key = rows::Range { name: process.range_name(name).to_owned(), program: source.program() };
            *self.ranges.at(key, source.member(|process| Member::Range { process, name })) += range.sums;
        }
        if outcome.dropped_ranges > 0 {
            self.warnings.push(format!(
                "{} has more than {MAX_OPEN_RANGES} ranges open at once, so it seems not to end them all; {} left out",
                source.label,
                words::counted(outcome.dropped_ranges, "range")
                    + if outcome.dropped_ranges == 1 { " is" } else { " are" }
            ));
        }
    }

    fn add_advice(&mut self, process: Process<'_>, advisor: Advisor) {
        let status = process.trace().status();
        if status.has_gaps() {
            self.advice.add_unanalysed();
            return self.warnings.push(format!("{} lacks events, so there is no advice for it", process.label()));
        }
        let findings = advisor.finish(status.state);
        if findings.is_incomplete {
            self.warnings.push(format!(
                "{} has more ranges of data than advice keeps in mind, so it may waste more than is shown",
                process.label()
            ));
        }
        self.advice.add(process, findings);
    }
}

/// What is on one side of a gap. `limit` is the words for the end of the device's time on that side.
fn neighbour(process: Process<'_>, side: Side, limit: &str) -> Construct {
    let words = match side {
        Side::Work(language, activity, site) => return Construct::new(process, language, (activity, site)),
        Side::Limit => limit,
        Side::Hidden(Hidden::Paused) => "a pause",
        Side::Hidden(Hidden::NotSelected) => rows::SELECTION_EDGE,
        Side::OtherWork => "work that is not shown",
        Side::SameCall | Side::Other => "other constructs",
    };
    Construct { construct: words.to_owned(), place: Place::default() }
}

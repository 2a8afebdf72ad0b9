//! A real trace is changed in one way at a time, and written anew. Each change must trip its rule.

use crate::support::recording::Recording;
use crate::support::{Binary, Output, run, source};
use offload_analysis::verify::RULES;
use offload_trace::Activity::{self, *};
use offload_trace::Language::{OpenAcc, OpenMp};
use offload_trace::Phase::{self, Begin, End, Executed, Instant};
use offload_trace::{Event, Interval, NameId, Process, Trace, Writer, monotonic};
use std::fs::File;

/// The events of all threads, in order. An execution's times are counted from the moment when it is written.
struct Events(Vec<Event>);

impl Events {
    /// The first such event.
    fn position(&self, activity: Activity, phase: Phase) -> usize {
        self.0.iter().position(|event| (event.activity, event.phase) == (activity, phase)).unwrap()
    }

    fn at(&mut self, activity: Activity, phase: Phase) -> &mut Event {
        let position = self.position(activity, phase);
        &mut self.0[position]
    }

    fn remove(&mut self, activity: Activity, phase: Phase) -> Event {
        self.0.remove(self.position(activity, phase))
    }

    fn put_after(&mut self, activity: Activity, phase: Phase, events: &[Event]) {
        let position = self.position(activity, phase) + 1;
        self.0.splice(position..position, events.iter().copied());
    }

    fn repeat(&mut self, activity: Activity, phase: Phase) {
        let event = *self.at(activity, phase);
        self.put_after(activity, phase, &[event]);
    }

    /// A copy of an operation, all in one event, with no id and no record.
    fn lone(&mut self, activity: Activity) -> Event {
        let Event { address, bytes, host, device, .. } = *self.at(activity, Begin);
        Event { address, bytes, host, ..Event::new(Instant, OpenMp, activity, device) }
    }
}

const HOUR: u64 = 3_600_000_000_000;

/// The rule, the start of what it must say, and the change.
type Corruption = (&'static str, &'static str, fn(&mut Events));

const CORRUPTIONS: &[Corruption] = &[
    ("initialize-first", "a device is used without", |events| _ = events.remove(Initialize, Instant)),
    ("initialize-once", "a device is initialised twice", |events| events.repeat(Initialize, Instant)),
    ("finalize-last", "a device is never finalised", |events| _ = events.remove(Finalize, Instant)),
    ("finalize-last", "a device is used after", |events| events.repeat(Finalize, Instant)),
    ("finalize-last", "an event comes after the runtime", |events| events.repeat(Shutdown, Instant)),
    ("paired", "a begin has no end", |events| _ = events.remove(Compute, End)),
    ("paired", "an end has no begin", |events| events.repeat(Upload, End)),
    ("paired", "an end is on another thread or device", |events| events.at(Upload, End).device += 1),
    ("nested", "something ends while", |events| {
        let end = events.remove(Compute, End);
        events.put_after(Kernel, Begin, &[end]);
    }),
    ("nested", "a kernel is not inside", |events| events.at(Compute, Begin).activity = Update),
    ("ids-unique", "an id is used again", |events| events.at(Kernel, Begin).id = events.at(Upload, Begin).id),
    ("ids-resolve", "an end does not have its begin's id", |events| events.at(Upload, End).id += 1000),
    ("ids-resolve", "an operation does not have the id", |events| events.at(Upload, Begin).parent += 1000),
    ("ids-resolve", "a record is for no operation", |events| events.repeat(Upload, Executed)),
    ("ids-resolve", "the trace does not define", |events| events.at(Upload, Begin).name = NameId(1000)),
    ("loads-paired", "code is never unloaded", |events| _ = events.remove(Unload, Instant)),
    ("loads-paired", "code is unloaded that is not", |events| events.repeat(Unload, Instant)),
    ("loads-paired", "code is loaded with the id", |events| events.repeat(Load, Instant)),
    ("loads-paired", "a kernel runs on a device that has no code", |events| _ = events.remove(Load, Instant)),
    ("allocations-paired", "memory is freed that was not", |events| events.at(Free, Begin).address += 8),
    ("allocations-paired", "a free does not have", |events| events.at(Free, Begin).bytes += 1),
    ("allocations-paired", "memory is freed twice", |events| {
        let again = events.lone(Free);
        events.put_after(Free, End, &[again]);
    }),
    ("allocations-paired", "an allocation overlaps", |events| {
        let inside = Event { address: events.at(Allocate, End).address + 4, ..events.lone(Allocate) };
        events.put_after(Allocate, End, &[inside]);
    }),
    ("copies-inside", "a copy goes beyond", |events| events.at(Upload, Begin).address += 4),
    ("copies-inside", "a copy uses memory that was never", |events| events.at(Upload, Begin).address = 4096),
    ("copies-inside", "a copy uses memory that was freed", |events| {
        let late = Event { address: events.at(Free, Begin).address, ..events.lone(Download) };
        events.put_after(Free, End, &[late]);
    }),
    ("queue-order", "work starts before", |events| events.at(Upload, Executed).execution.end = HOUR),
    ("records-agree", "an operation has no record", |events| _ = events.remove(Kernel, Executed)),
    ("records-agree", "a record differs", |events| events.at(Upload, Executed).bytes += 1),
    ("records-agree", "a record ends before it starts", |events| events.at(Upload, Executed).execution.start = 1),
    ("records-agree", "a record ends after it was", |events| events.at(Kernel, Executed).execution.end = HOUR),
    ("records-agree", "a record starts before", |events| {
        events.at(Kernel, Executed).execution.start = HOUR.wrapping_neg()
    }),
    ("own-language", "the language has no such event", |events| events.at(Load, Instant).language = OpenAcc),
    ("own-language", "one language hears of the other's", |events| {
        let stray = Event { language: OpenAcc, ..events.lone(Upload) };
        events.put_after(Upload, End, &[stray]);
    }),
];

fn verify(original: &Trace, change: fn(&mut Events)) -> Output {
    let heard =
        original.events().unwrap().map(|timed| Event { execution: Interval::default(), ..timed.unwrap().event });
    let (mut events, recording) = (Events(heard.collect()), Recording::new());
    change(&mut events);
    let process = Process { started: monotonic() - 1_000_000_000, ..Process::current() };
    let writer = Writer::new(File::create_new(recording.trace()).unwrap(), &process, |_| {}).unwrap();
    original.names().iter().for_each(|name| _ = writer.name(&name.text, &name.declared_at));
    original.sites().iter().for_each(|site| _ = writer.site(site.clone()));
    original.statics().iter().for_each(|range| writer.statics(range.clone()));
    let mut stream = writer.stream();
    for event in events.0 {
        let (Interval { start, end }, now) = (event.execution, monotonic());
        let [start, end] = [start, end].map(|offset| now.saturating_add_signed(offset as i64));
        stream.write(&Event { execution: Interval { start, end }, ..event });
    }
    writer.finish();
    recording.run(&["verify"])
}

#[test]
fn each_rule_finds_its_faults() {
    let (program, recording) =
        (Binary::mixed(&source("recording/pipeline.c"), &source("recording/pipeline_acc.c")), Recording::new());
    run(recording.record(&["--buffers"], &program.path).arg("1")).success();
    let original = Trace::open(&recording.trace()).unwrap();
    verify(&original, |_| {}).success();
    for &(rule, problem, change) in CORRUPTIONS {
        let text = verify(&original, change).exits(1).stdout;
        let finding = text.split("\n\n").find(|finding| finding.starts_with(&format!("{rule}: ")));
        let events = finding.and_then(|finding| finding.split_once(&format!(": {problem}"))?.1.lines().nth(1));
        assert!(events.is_some_and(|line| line.contains(" s, thread ")), "no {rule}: {problem}, in:\n{text}");
    }
    let (catalogue, manual) =
        (recording.run(&["verify", "--rules"]).success().stdout, include_str!("../../docs/verifying.md"));
    for rule in RULES {
        assert!(CORRUPTIONS.iter().any(|(name, ..)| *name == rule.name), "nothing trips {}", rule.name);
        assert!(
            catalogue.contains(rule.source)
                && manual.contains(&format!("| `{}` | {} | {} |", rule.name, rule.says, rule.source))
        );
    }
}

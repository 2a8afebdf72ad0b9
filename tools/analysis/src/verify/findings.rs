//! Collects one process's violations, and puts their events into words.

use super::rules::{Needs, Rule};
use crate::run::Process;
use crate::words;
use offload_trace::{Phase, Timed};
use std::collections::BTreeMap;

/// One fault in a runtime can make millions of violations, so a rule keeps only the first of each kind.
const MAX_EXAMPLES: usize = 4;

/// How one rule was broken.
#[derive(Default)]
pub struct Violations {
    /// How often.
    pub count: u64,
    /// The first of each kind: what is wrong, and a line for each event involved.
    pub examples: Vec<(String, Vec<String>)>,
}

pub(super) struct Findings<'a> {
    pub(super) process: Process<'a>,
    /// How much of its history the process's trace has.
    pub(super) available: Needs,
    pub(super) by_rule: &'a mut BTreeMap<&'static str, Violations>,
}

impl Findings<'_> {
    #[cold]
    pub(super) fn add(&mut self, rule: &'static Rule, problem: &str, events: &[&Timed]) {
        if rule.needs > self.available {
            return;
        }
        let violations = self.by_rule.entry(rule.name).or_default();
        violations.count += 1;
        let is_new = violations.examples.iter().all(|(known, _)| !known.ends_with(problem));
        if is_new && violations.examples.len() < MAX_EXAMPLES {
            let lines = events.iter().map(|timed| describe(self.process, timed)).collect();
            violations.examples.push((format!("{}: {problem}", self.process.label()), lines));
        }
    }
}

fn describe(process: Process<'_>, timed: &Timed) -> String {
    let Timed { time, thread, ref event, .. } = *timed;
    let seconds = |time: u64| format!("{}.{:09}", time / 1_000_000_000, time % 1_000_000_000);
    let phase = match event.phase {
        Phase::Begin => "begin of ",
        Phase::End => "end of ",
        Phase::Instant => "",
        Phase::Executed => "record of ",
        Phase::Hashed => "hash of ",
    };
    let (language, title, device) =
        (words::language(event.language), process.title(event), words::device(event.device));
    let mut text = format!("{} s, thread {}, {language}: {phase}{title} on {device}", seconds(time), thread.id);
    let (place, is_data) = (process.place(event.site), event.activity.is_about_data());
    let details = [
        (event.id != 0).then(|| format!("id {}", event.id)),
        (event.parent != 0).then(|| format!("in construct {}", event.parent)),
        (is_data && event.phase != Phase::End).then(|| words::counted(event.bytes, "byte")),
        (event.address != 0).then(|| format!("address {:#x}", event.address)),
        event.queue.map(|queue| format!("queue {}", queue.number)),
        (event.phase == Phase::Executed)
            .then(|| format!("from {} to {} s", seconds(event.execution.start), seconds(event.execution.end))),
        (!place.is_empty()).then(|| format!("at {place}")),
    ];
    for detail in details.into_iter().flatten() {
        text += &format!(", {detail}");
    }
    words::printable(&text)
}

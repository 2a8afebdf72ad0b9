//! Checks that what a runtime told its tools could have happened.

mod calls;
mod findings;
mod lifecycle;
mod memory;
mod pauses;
mod records;
mod rules;

pub use findings::Violations;
pub use rules::{RULES, Rule};

use crate::run::Process;
use crate::{Result, Run, words};
use findings::Findings;
use offload_trace::{Activity, Entry, Origin, Phase};
use rules::Needs;
use std::collections::BTreeMap;

/// What the rules found in a run.
pub struct Verdict {
    /// The rules that were broken, by name.
    pub violations: BTreeMap<&'static str, Violations>,
    /// What is missing from the run, and which rules could not be applied for that.
    pub warnings: Vec<String>,
    events: u64,
    records: u64,
}

impl Verdict {
    /// Reads the run.
    pub fn of(run: &Run) -> Result<Self> {
        let mut verdict = Self { violations: BTreeMap::new(), warnings: Vec::new(), events: 0, records: 0 };
        run.processes().try_for_each(|process| verdict.check(process))?;
        verdict.warnings.splice(..0, run.warnings());
        Ok(verdict)
    }

    fn check(&mut self, process: Process<'_>) -> Result<()> {
        let status = process.trace().status();
        let (available, reason) = match process.trace().process().origin {
            _ if status.has_gaps() => (Needs::OneThread, "lacks events"),
            Origin::Forked => (Needs::AllThreads, "inherited its devices through fork"),
            Origin::Started => (Needs::Beginning, ""),
        };
        let skipped = Vec::from_iter(RULES.iter().filter(|rule| rule.needs > available).map(|rule| rule.name));
        if !skipped.is_empty() {
            self.warnings.push(format!(
                "{} {reason}, so these rules are not applied to it: {}",
                process.label(),
                skipped.join(", ")
            ));
        }
        let findings = &mut Findings { process, available, by_rule: &mut self.violations };
        let (mut lifecycles, mut calls) = (lifecycle::Lifecycles::default(), calls::Calls::default());
        let (mut memory, mut records) = (memory::Memory::default(), records::Records::default());
        let mut pauses = pauses::Pauses::default();
        process.read(|entry| {
            let timed = match entry {
                Entry::Event(timed) => timed,
                Entry::Annotation(annotated) => {
                    pauses.follow(annotated).inspect(|change| memory.check(change, None, &[], findings));
                    return Ok(());
                }
            };
            if timed.event.phase == Phase::Hashed {
                return Ok(());
            }
            self.events += 1;
            self.records += u64::from(timed.event.phase == Phase::Executed);
            lifecycles.check(timed, findings);
            records.check(timed, calls.around(timed), findings);
            if timed.event.phase == Phase::End {
                let begin = calls.check(timed, findings);
                memory.check(timed, begin.as_ref(), &[], findings);
            } else {
                memory.check(timed, None, calls.around(timed), findings);
                calls.check(timed, findings);
            }
            if timed.event.activity == Activity::Finalize && !lifecycles.is_in_use(timed.event.device) {
                memory.forget(timed.event.device);
            }
            Ok(())
        })?;
        self.warnings.extend(pauses.warning(process));
        if status.is_whole() {
            lifecycles.finish(findings);
            let running = calls.finish(findings);
            let unfinished = running.len() as u64 + records.finish(&running, findings);
            if unfinished > 0 {
                self.warnings.push(format!(
                    "{} exited with {} queued or running, whose ends and records are not checked",
                    process.label(),
                    words::counted(unfinished, "asynchronous call")
                ));
            }
        }
        Ok(())
    }

    /// Each broken rule with its examples, and then the sums.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (rule, violations) in RULES.iter().filter_map(|rule| Some((rule, self.violations.get(rule.name)?))) {
            text += &format!(
                "{}: {}\n  {} ({})\n",
                rule.name,
                words::counted(violations.count, "violation"),
                rule.says,
                rule.source
            );
            for (problem, events) in &violations.examples {
                text += &format!("  {problem}\n");
                for event in events {
                    text += &format!("    {event}\n");
                }
            }
            text += "\n";
        }
        let checked =
            format!("{}, {} of them device records", words::counted(self.events, "event"), words::count(self.records));
        text + &match self.violations.values().map(|violations| violations.count).sum() {
            0 => format!("No violations in {checked}."),
            count => {
                let rules = words::counted(self.violations.len() as u64, "rule");
                format!("{} of {rules} in {checked}.", words::counted(count, "violation"))
            }
        }
    }
}

/// The rules, for people.
pub fn catalogue() -> String {
    Vec::from_iter(RULES.iter().map(|rule| format!("{}\n  {}\n  {}", rule.name, rule.says, rule.source))).join("\n")
}

//! The findings of all of a run's processes, for people and for programs.

use super::coverage::{Coverage, counted};
use crate::run;
use checker::log::{Entry, Line};
use checker::{Finding, Frame, Severity};
use offload_analysis::output::Kind;
use offload_analysis::printable;
use offload_trace::Ending;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::{fs, io};

/// What `--json` may replace.
pub(super) const JSON: Kind = Kind {
    name: "a file of findings from `offload check`",
    has_start: |text| text.starts_with("{\n  \"errors\": ") && text.contains("\"watched_kernels\": "),
};

pub(super) struct Summary {
    /// With their counts. Errors come first, and each severity in the order in which it was found.
    findings: Vec<(Finding, u64)>,
    /// Those of each finding's first time, by its key.
    callers: HashMap<String, Vec<Frame>>,
    sampled: BTreeMap<String, u64>,
    notes: Vec<String>,
    coverage: Coverage,
    /// The worst gap in what was checked.
    gap: Option<&'static str>,
    ending: Ending,
}

impl Summary {
    pub(super) fn read(folder: &Path, program: &run::Options, ending: Ending) -> io::Result<Self> {
        let mut files = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
        files.sort();
        let (mut findings, mut notes) = (Vec::<(Finding, u64)>::new(), Vec::new());
        let (mut coverage, mut positions) = (Coverage::default(), HashMap::new());
        let (mut callers, mut sampled) = (HashMap::new(), BTreeMap::new());
        for file in files {
            let lines = Vec::from_iter(String::from_utf8_lossy(&fs::read(file)?).lines().filter_map(Line::decode));
            coverage.add_process(&lines);
            for (line, count) in lines {
                match line {
                    Line::Entry(Entry::Note(text)) if !notes.contains(&text) => notes.push(text),
                    Line::Sampled(what) => *sampled.entry(what).or_default() += count,
                    Line::Called(finding, frames) => {
                        callers.entry(finding.key()).or_insert(frames);
                        let position = *positions.entry(finding.key()).or_insert(findings.len());
                        match findings.get_mut(position) {
                            Some((_, total)) => *total += count,
                            None => findings.push((finding, count)),
                        }
                    }
                    _ => {}
                }
            }
        }
        findings.sort_by_key(|(finding, _)| finding.severity);
        let gaps = coverage.gaps(program, ending);
        let gap = gaps.first().map(|worst| worst.verdict);
        notes.extend(gaps.into_iter().map(|gap| gap.note));
        Ok(Self { findings, callers, sampled, notes, coverage, gap, ending })
    }

    pub(super) fn is_unchecked(&self) -> bool {
        self.coverage.is_unchecked()
    }

    fn count(&self, severity: Severity) -> u64 {
        self.findings.iter().filter(|(finding, _)| finding.severity == severity).count() as u64
    }

    pub(super) fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    pub(super) fn text(&self) -> String {
        let mut lines = Vec::new();
        for (finding, count) in &self.findings {
            let Finding { kind, severity, construct, site, mapped_at, accessed_at, message, fix, .. } = finding;
            let times = if *count > 1 { format!(", {count} times") } else { String::new() };
            lines.push(format!("{site}: {}: {message} [{}]", severity.name(), kind.name()));
            let details =
                [("in", &format!("{construct}{times}")), ("access", accessed_at), ("mapped", mapped_at), ("fix", fix)];
            let known = details.into_iter().filter(|(_, text)| !text.is_empty());
            lines.extend(known.map(|(title, text)| format!("  {:<8}{text}", format!("{title}:"))));
            let callers = self.callers[&finding.key()].iter().skip(1);
            lines.extend(callers.map(|frame| format!("  from:   {} at {}", frame.function, frame.site)));
        }
        lines.extend(self.sampled.iter().map(|(what, count)| format!("offload: note: sampled: {what}: {count}")));
        lines.extend(self.notes.iter().map(|note| format!("offload: note: {note}")));
        let [errors, warnings] =
            [Severity::Error, Severity::Warning].map(|severity| counted(self.count(severity), severity.name()));
        let caveat = self.gap.map(|verdict| format!("; {verdict}")).unwrap_or_default();
        lines.push(format!(
            "offload: {errors} and {warnings} in {}{caveat}",
            counted(self.coverage.kernels(), "kernel")
        ));
        lines.iter().map(|line| format!("{}\n", printable(line))).collect()
    }

    pub(super) fn json(&self) -> Value {
        let known = |text: &str| if text.is_empty() { Value::Null } else { text.into() };
        let describe = |(finding, count): &(Finding, u64)| {
            json!({
                "kind": finding.kind.name(),
                "severity": finding.severity.name(),
                "construct": finding.construct,
                "site": finding.site,
                "variable": known(&finding.variable),
                "mapped_at": known(&finding.mapped_at),
                "accessed_at": known(&finding.accessed_at),
                "message": finding.message,
                "fix": finding.fix,
                "count": count,
            })
        };
        json!({
            "errors": self.count(Severity::Error),
            "warnings": self.count(Severity::Warning),
            "watched_kernels": self.coverage.watched,
            "unwatched_kernels": self.coverage.unwatched,
            "complete": self.gap.is_none(),
            "program": match self.ending {
                Ending::Exited(status) => json!({ "status": status }),
                Ending::Killed(signal) => json!({ "signal": signal }),
            },
            "notes": self.notes,
            "sampled": self.sampled.iter().map(|(what, count)| json!({ "what": what, "count": count })).collect::<Value>(),
            "findings": self.findings.iter().map(describe).collect::<Value>(),
        })
    }
}

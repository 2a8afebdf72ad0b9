//! The findings of all of a run's processes, for people and for programs.

use checker::log::Entry;
use checker::{Finding, Severity};
use offload_analysis::printable;
use offload_trace::Ending;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

#[derive(Default)]
pub(super) struct Summary {
    /// With their counts. Errors come first, and each severity in the order in which it was found.
    findings: Vec<(Finding, u64)>,
    notes: Vec<String>,
    watched: u64,
    unwatched: u64,
}

impl Summary {
    pub(super) fn read(folder: &Path) -> io::Result<Self> {
        let mut files = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
        files.sort();
        let (mut summary, mut positions) = (Self::default(), HashMap::new());
        for file in files {
            for (entry, count) in String::from_utf8_lossy(&fs::read(file)?).lines().filter_map(Entry::decode) {
                match entry {
                    Entry::WatchedKernel => summary.watched += count,
                    Entry::UnwatchedKernel => summary.unwatched += count,
                    Entry::Note(text) if summary.notes.contains(&text) => {}
                    Entry::Note(text) => summary.notes.push(text),
                    Entry::Finding(finding) => {
                        let position = *positions.entry(finding.key()).or_insert(summary.findings.len());
                        match summary.findings.get_mut(position) {
                            Some((_, total)) => *total += count,
                            None => summary.findings.push((finding, count)),
                        }
                    }
                }
            }
        }
        summary.findings.sort_by_key(|(finding, _)| finding.severity);
        if summary.unwatched > 0 {
            let kernels = counted(summary.unwatched, "kernel");
            summary.notes.push(format!(
                "{kernels} ran in the program's own process, where only copies and releases are checked"
            ));
        } else if summary.watched == 0 {
            summary.notes.push("no kernel ran on a device; see that the program is built for CPU devices".to_owned());
        }
        Ok(summary)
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
        }
        lines.extend(self.notes.iter().map(|note| format!("offload: note: {note}")));
        let [errors, warnings] =
            [Severity::Error, Severity::Warning].map(|severity| counted(self.count(severity), severity.name()));
        lines.push(format!("offload: {errors} and {warnings} in {}", counted(self.watched + self.unwatched, "kernel")));
        lines.iter().map(|line| format!("{}\n", printable(line))).collect()
    }

    pub(super) fn json(&self, ending: Ending) -> Value {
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
            "watched_kernels": self.watched,
            "unwatched_kernels": self.unwatched,
            "program": match ending {
                Ending::Exited(status) => json!({ "status": status }),
                Ending::Killed(signal) => json!({ "signal": signal }),
            },
            "notes": self.notes,
            "findings": self.findings.iter().map(describe).collect::<Value>(),
        })
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

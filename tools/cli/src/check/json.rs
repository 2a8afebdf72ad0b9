//! The findings, for programs. A summary can be read back from them.

use super::coverage::Gap;
use super::mistake::Mistake;
use super::occurrence::{Occurrence, Suppressor};
use super::ranks::Ranks;
use super::spelling;
use super::summary::{Job, Summary};
use anyhow::{Context, Result, anyhow};
use checker::{Finding, Frame, Severity};
use offload_analysis::output::Kind;
use offload_trace::Ending;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// What `--json` may replace.
pub(super) const FILE: Kind = Kind {
    name: "a file of findings from `offload check`",
    has_start: |text| text.starts_with("{\n  \"errors\": ") && text.contains("\"watched_kernels\": "),
};

#[derive(Serialize, Deserialize)]
struct Document {
    errors: u64,
    warnings: u64,
    watched_kernels: u64,
    unwatched_kernels: u64,
    complete: bool,
    program: Program,
    notes: Vec<String>,
    gaps: Vec<Gap>,
    sampled: Vec<Sampled>,
    kinds: Vec<String>,
    job: Option<Job>,
    findings: Vec<Item>,
    suppressed: Vec<Item>,
    unused_suppressions: Vec<String>,
    exceeded_suppressions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Program {
    Status(u8),
    Signal(u8),
}

#[derive(Serialize, Deserialize)]
struct Sampled {
    what: String,
    count: u64,
}

#[derive(Serialize, Deserialize)]
struct Item {
    kind: String,
    severity: String,
    construct: String,
    site: String,
    variable: Option<String>,
    mapped_at: Option<String>,
    accessed_at: Option<String>,
    message: String,
    fix: String,
    count: u64,
    function: Option<String>,
    ranks: Ranks,
    paths: Vec<CallPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressed_by: Option<Suppressor>,
}

#[derive(Serialize, Deserialize)]
struct CallPath {
    callers: Vec<Call>,
    accessed_at: Option<String>,
    count: u64,
    ranks: Ranks,
}

#[derive(Serialize, Deserialize)]
struct Call {
    function: Option<String>,
    site: String,
}

fn known(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub(super) fn text(summary: &Summary) -> String {
    let list = summary.list();
    let document = Document {
        errors: list.count(Severity::Error),
        warnings: list.count(Severity::Warning),
        watched_kernels: summary.watched,
        unwatched_kernels: summary.unwatched,
        complete: summary.gaps.is_empty(),
        program: match summary.ending {
            Ending::Exited(status) => Program::Status(status),
            Ending::Killed(signal) => Program::Signal(signal),
        },
        notes: summary.limits(),
        gaps: summary.gaps.clone(),
        sampled: summary.sampled.iter().map(|(what, &count)| Sampled { what: what.clone(), count }).collect(),
        kinds: summary.kinds.iter().map(|kind| kind.name().to_owned()).collect(),
        job: summary.job.clone(),
        findings: list.shown.iter().map(Item::of).collect(),
        suppressed: list.suppressed.iter().map(Item::of).collect(),
        unused_suppressions: summary.unused.clone(),
        exceeded_suppressions: summary.exceeded.clone(),
    };
    serde_json::to_string_pretty(&document).expect("all keys are strings") + "\n"
}

pub(super) fn read(path: &Path) -> Result<Summary> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let summary = serde_json::from_slice(&bytes).map_err(Into::into).and_then(Document::into_summary);
    summary.with_context(|| format!("{} is not what `offload check --json` writes in this version", path.display()))
}

impl Document {
    fn into_summary(mut self) -> Result<Summary> {
        let ending = match self.program {
            Program::Status(status) => Ending::Exited(status),
            Program::Signal(signal) => Ending::Killed(signal),
        };
        let kinds = self.kinds.iter().map(|name| spelling::kind(name)).collect::<Result<_, _>>();
        let mut occurrences = Vec::new();
        for item in self.findings.into_iter().chain(self.suppressed) {
            occurrences.extend(item.into_occurrences()?);
        }
        // The last notes are those of the gaps.
        self.notes.truncate(self.notes.len().saturating_sub(self.gaps.len()));
        Ok(Summary {
            occurrences,
            notes: self.notes,
            sampled: self.sampled.into_iter().map(|Sampled { what, count }| (what, count)).collect(),
            watched: self.watched_kernels,
            unwatched: self.unwatched_kernels,
            gaps: self.gaps,
            ending,
            kinds: kinds.map_err(|error| anyhow!(error))?,
            unused: self.unused_suppressions,
            exceeded: self.exceeded_suppressions,
            job: self.job,
        })
    }
}

impl Item {
    fn of(mistake: &Mistake<'_>) -> Self {
        let finding = mistake.finding();
        let call = |frame: &Frame| Call { function: known(&frame.function), site: frame.site.clone() };
        let path = |one: &&Occurrence| CallPath {
            callers: one.callers.iter().map(call).collect(),
            accessed_at: known(&one.finding.accessed_at),
            count: one.count,
            ranks: one.ranks.clone(),
        };
        Self {
            kind: finding.kind.name().to_owned(),
            severity: finding.severity.name().to_owned(),
            construct: finding.construct.clone(),
            site: finding.site.clone(),
            variable: known(&finding.variable),
            mapped_at: known(&finding.mapped_at),
            accessed_at: known(&finding.accessed_at),
            message: finding.message.clone(),
            fix: finding.fix.clone(),
            count: mistake.count(),
            function: known(mistake.function()),
            ranks: mistake.ranks(),
            paths: mistake.occurrences.iter().map(path).collect(),
            suppressed_by: mistake.suppressed_by().cloned(),
        }
    }

    fn into_occurrences(self) -> Result<Vec<Occurrence>> {
        anyhow::ensure!(!self.paths.is_empty(), "the finding at {} has no paths", self.site);
        let finding = Finding {
            kind: spelling::kind(&self.kind).map_err(|error| anyhow!(error))?,
            severity: spelling::severity(&self.severity).map_err(|error| anyhow!(error))?,
            construct: self.construct,
            site: self.site,
            variable: self.variable.unwrap_or_default(),
            mapped_at: self.mapped_at.unwrap_or_default(),
            accessed_at: String::new(),
            message: self.message,
            fix: self.fix,
        };
        let frame = |call: Call| Frame { function: call.function.unwrap_or_default(), site: call.site };
        let occurrence = |path: CallPath| Occurrence {
            finding: Finding { accessed_at: path.accessed_at.unwrap_or_default(), ..finding.clone() },
            function: self.function.clone().unwrap_or_default(),
            callers: path.callers.into_iter().map(frame).collect(),
            count: path.count,
            ranks: path.ranks,
            suppressed_by: self.suppressed_by.clone(),
        };
        Ok(self.paths.into_iter().map(occurrence).collect())
    }
}

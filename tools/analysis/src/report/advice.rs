//! Advice in words: what was wasted, how that is known, and what to change.

use super::Report;
use super::amounts::Amount;
use super::rows::{Place, Row, Subject, non_empty};
use super::table::{CHANGE, Table, count, label, size, time};
use crate::advice::{Findings, Source, Waste};
use crate::run::Process;
use crate::words;
use offload_trace::{Activity, Language};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Finding {
    pub(super) kind: &'static str,
    operation: &'static str,
    #[serde(flatten)]
    pub(super) subject: Subject,
    language: &'static str,
    #[serde(flatten)]
    pub(super) place: Place,
    pub(super) change: String,
}

#[derive(Serialize)]
pub(super) struct Saving {
    pub(super) cause: String,
    /// What the change would save.
    #[serde(flatten)]
    pub(super) amount: Amount,
}

/// Puts the findings of `process` into words, and adds them to `advice`.
pub(super) fn add(advice: &mut BTreeMap<Finding, Saving>, process: Process<'_>, findings: Findings) {
    let mut sums = Vec::from_iter(findings.sums);
    sums.sort_by_key(|(key, _)| *key);
    for ((waste, source), sum) in sums {
        let (kind, operation) = names(waste);
        let finding = Finding {
            kind,
            operation: words::activity(source.language, operation),
            subject: Subject::new(process, source.name, source.size),
            language: words::language(source.language),
            place: Place::new(process, source.site),
            change: change(waste, source),
        };
        let saving = || Saving { cause: cause(waste, process.place(sum.other)), amount: Amount::default() };
        let amount = Amount { calls: sum.calls, bytes: sum.bytes, time_ns: sum.time_ns, ..Amount::default() };
        advice.entry(finding).or_insert_with(saving).amount += amount;
    }
}

impl Report {
    /// `None` unless the run was recorded for advice.
    pub(super) fn advice_table(&self) -> Option<Table> {
        const NOTHING: &str = "No transfer or allocation was found to be wasted.";
        let advice = self.advice.as_ref()?;
        if advice.is_empty() {
            return Some(Table::new("Advice", ["Finding"], [NOTHING], |text| (&[], [label(text)])));
        }
        let headings = ["Saves", "Finding", "Name", "Where", "Calls", "Bytes", CHANGE];
        Some(Table::new("Advice", headings, advice, |Row { key, sums, members }| {
            let cells = [
                time(sums.amount.time_ns),
                label(key.kind),
                label(&key.subject.shown()),
                label(&key.place.short),
                count(sums.amount.calls),
                size(sums.amount.bytes),
                label(&format!("{} {}", sums.cause, key.change)),
            ];
            (members, cells)
        }))
    }
}

fn names(waste: Waste) -> (&'static str, Activity) {
    match waste {
        Waste::DuplicateUpload => ("duplicate transfer", Activity::Upload),
        Waste::DuplicateDownload => ("duplicate transfer", Activity::Download),
        Waste::ReturningUpload => ("round trip", Activity::Upload),
        Waste::ReturningDownload => ("round trip", Activity::Download),
        Waste::RepeatedAllocation => ("repeated allocation", Activity::Allocate),
        Waste::UnusedAllocation => ("unused allocation", Activity::Allocate),
        Waste::OverwrittenUpload | Waste::AbandonedUpload => ("unused transfer", Activity::Upload),
    }
}

fn cause(waste: Waste, other_place: String) -> String {
    let at = non_empty(other_place).map(|place| format!(" at {place}")).unwrap_or_default();
    match waste {
        Waste::DuplicateUpload => format!("The same bytes were uploaded before{at}."),
        Waste::DuplicateDownload => format!("The same bytes were downloaded before{at}."),
        Waste::ReturningUpload => format!("It goes back to the device as it was downloaded{at}."),
        Waste::ReturningDownload => format!("It comes back to the host as it was uploaded{at}."),
        Waste::RepeatedAllocation => format!("It was allocated before{at}, and freed."),
        Waste::UnusedAllocation => "No kernel ran while it was on the device.".to_owned(),
        Waste::OverwrittenUpload => format!("It was overwritten{at} before any kernel ran."),
        Waste::AbandonedUpload => "No kernel ran between this upload and the end of its memory.".to_owned(),
    }
}

/// How a language spells its clauses.
struct Spelling {
    region: &'static str,
    to: &'static str,
    both: &'static str,
    allocate: &'static str,
    release: &'static str,
}

const OPENMP: Spelling = Spelling {
    region: "a `target data` region",
    to: "`map(to:)`",
    both: "`map(tofrom:)`",
    allocate: "`map(alloc:)`",
    release: "`map(release:)`",
};
const OPENACC: Spelling = Spelling {
    region: "an `acc data` region",
    to: "`copyin`",
    both: "`copy`",
    allocate: "`create`",
    release: "`delete`",
};
const C_INTERFACE: Spelling = Spelling {
    region: "one `olxMapEnter` and `olxMapExit`",
    to: "`OLX_MAP_TO`",
    both: "`OLX_MAP_TO | OLX_MAP_FROM`",
    allocate: "no flag",
    release: "no flag",
};

fn change(waste: Waste, source: Source) -> String {
    let Source { language, root, .. } = source;
    let Spelling { region, to, both, allocate, release } = match language {
        Language::OpenMp => OPENMP,
        Language::OpenAcc => OPENACC,
        Language::Core => C_INTERFACE,
    };
    let by_clause = matches!(root, Activity::Compute | Activity::EnterData | Activity::ExitData);
    let copy = if root == Activity::Update { "update" } else { "copy" };
    match (waste, by_clause) {
        (Waste::DuplicateUpload, true) => {
            format!("Unless kernels write it, give it {to} once, on {region} around its uses.")
        }
        (Waste::DuplicateUpload, false) => {
            format!("Unless kernels write it, {copy} it only when the host has changed it.")
        }
        (Waste::DuplicateDownload, true) => {
            format!("Unless the host writes it, download it once, from {region} around its uses.")
        }
        (Waste::DuplicateDownload, false) => {
            format!("Unless the host writes it, {copy} it only when a kernel has changed it.")
        }
        (Waste::ReturningUpload, true) => format!("Keep it on the device, with {region} around its uses."),
        (Waste::ReturningUpload, false) => format!("Leave it on the device, and drop this {copy}."),
        (Waste::ReturningDownload, true) if root == Activity::Compute || language == Language::Core => {
            format!("If kernels only read it, use {to} instead of {both}.")
        }
        (Waste::ReturningDownload, true) => {
            format!("If kernels only read it, use {to} instead of {both}, or {release} on `exit data`.")
        }
        (Waste::ReturningDownload, false) => format!("If kernels only read it, drop this {copy}."),
        (Waste::RepeatedAllocation, true) => {
            format!("Map it once, on {region} around its uses; if its value must still move, add an update.")
        }
        (Waste::RepeatedAllocation, false) => "Allocate it once, and keep it between its uses.".to_owned(),
        (Waste::UnusedAllocation, true) => {
            "Unless a library uses it there, take it out of the data clauses.".to_owned()
        }
        (Waste::UnusedAllocation, false) => "Unless a library uses it there, drop the allocation.".to_owned(),
        (Waste::OverwrittenUpload, true) => format!("Use {allocate} here instead of {to}."),
        (Waste::AbandonedUpload, true) => "Unless a library reads it there, do not copy it in.".to_owned(),
        (Waste::OverwrittenUpload, false) => format!("Drop this {copy}."),
        (Waste::AbandonedUpload, false) => format!("Unless a library reads it there, drop this {copy}."),
    }
}

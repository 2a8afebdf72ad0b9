//! Advice: the waste that matters, and the changes that end it.

mod change;
mod ledger;
mod lines;
mod regions;
mod residents;
mod spelling;
mod wording;

pub(super) use ledger::Ledger;

use super::amounts::Amount;
use super::rows::{Place, Row, Subject};
use super::table::{CHANGE, Cell, Table, count, label, size, time};
use crate::advice::{Unjudged, Waste};
use crate::words;
use change::Change;
use ledger::{Clause, RowKey, RowSums};
use offload_trace::Activity;
use residents::Refusal;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A complex number of two doubles.
const SCALAR_BYTES: u64 = 16;
/// A variable's waste matters from this share of all the run's work, by [`gpu_cost`].
const LEAST_SHARE: f64 = 0.005;

#[derive(Serialize)]
struct Finding {
    kind: &'static str,
    operation: &'static str,
    #[serde(flatten)]
    subject: Subject,
    language: &'static str,
    #[serde(flatten)]
    place: Place,
    /// What to change, or why nothing.
    change: String,
    /// From 1.
    change_number: Option<usize>,
}

#[derive(Serialize)]
struct Saving {
    cause: String,
    #[serde(flatten)]
    amount: Amount,
    /// All such operations on the variable at this place, wasted or not.
    site_calls: u64,
}

/// How many findings are not listed.
#[derive(Clone, Copy, Default, Serialize)]
struct LeftOut {
    scalars: u64,
    small: u64,
}

/// What the findings do not cover.
#[derive(Serialize)]
struct NotJudged {
    #[serde(flatten)]
    transfers: Unjudged,
    reasons: Vec<String>,
}

/// Each is `None` unless a process was recorded for advice.
#[derive(Default, Serialize)]
pub(super) struct Advice {
    advice: Option<Vec<Row<Finding, Saving>>>,
    changes: Option<Vec<Change>>,
    advice_left_out: Option<LeftOut>,
    advice_not_judged: Option<NotJudged>,
}

/// About what it would take on a GPU, in nanoseconds. Unlike the measured time, this is the same in every run.
fn gpu_cost(amount: Amount) -> f64 {
    amount.calls as f64 * 10_000.0 + amount.bytes as f64 / 10.0
}

/// Takes the findings that matter out of `ledger`.
fn sift(ledger: &mut Ledger) -> (BTreeMap<RowKey, RowSums>, LeftOut) {
    let mut rows = std::mem::take(&mut ledger.rows);
    let all = rows.len() as u64;
    // A reduction's variable has to be set and read back at each construct, whatever its values are.
    rows.retain(|key, sums| sums.largest > SCALAR_BYTES || !key.clause.is_data_clause());
    let (arrays, mut costs) = (rows.len() as u64, BTreeMap::<Subject, f64>::new());
    for (key, sums) in &rows {
        let bytes = if wording::operation(key.waste) == Activity::Allocate { 0 } else { sums.amount.bytes };
        *costs.entry(key.subject.clone()).or_default() += gpu_cost(Amount { bytes, ..sums.amount });
    }
    rows.retain(|key, _| costs[&key.subject] >= LEAST_SHARE * gpu_cost(ledger.work));
    let left_out = LeftOut { scalars: all - arrays, small: arrays - rows.len() as u64 };
    (rows, left_out)
}

/// The changes that end some of `wasted`, the best first, and why other clauses get no region.
fn changes(ledger: &Ledger, mut wasted: BTreeSet<(Clause, Activity)>) -> (Vec<Change>, BTreeMap<Clause, Refusal>) {
    let clauses = BTreeSet::from_iter(wasted.iter().map(|(clause, _)| clause.clone()));
    let (mut residents, mut refusals) = (residents::candidates(ledger), BTreeMap::new());
    residents.retain(|resident| resident.traffic.keys().any(|&clause| clauses.contains(clause)));
    residents.retain(|resident| {
        let refusal = resident.check(ledger).err();
        refusals.extend(resident.traffic.keys().filter_map(|&clause| Some((clause.clone(), refusal?))));
        refusal.is_none()
    });
    // A region's updates stand for its clauses as they are now.
    let in_regions = BTreeSet::from_iter(residents.iter().flat_map(|resident| resident.traffic.keys().copied()));
    wasted.retain(|(clause, _)| !in_regions.contains(clause));
    let mut changes = regions::changes(ledger, &residents);
    changes.extend(lines::changes(ledger, &wasted));
    changes.sort_by(|one, other| gpu_cost(other.most_saved()).total_cmp(&gpu_cost(one.most_saved())));
    (changes, refusals)
}

/// Why a finding has no change.
fn no_change(ledger: &Ledger, key: &RowKey, sums: &RowSums, site_calls: u64, refusal: Option<Refusal>) -> String {
    let needs_region = sums.refills > 0 || key.waste == Waste::RepeatedAllocation;
    let total = ledger.total(&key.clause, wording::operation(key.waste));
    let callers = key.place.short.split_once(" < ").map(|(_, callers)| callers);
    match (refusal, callers) {
        (Some(refusal), _) if needs_region => wording::refusal(refusal),
        (_, Some(callers)) if !needs_region && sums.amount.calls == site_calls && total.calls > site_calls => {
            format!("This line also does needed work, for other callers. The call to look at is at {callers}.")
        }
        _ if key.clause.line.short.is_empty() => "Its line is not known, so no change is suggested.".to_owned(),
        _ => format!(
            "This line also does needed work, so no change to it is suggested. {}",
            wording::worth_trying("skip it at the calls where it is wasted, which `--callers` tells apart")
        ),
    }
}

impl Advice {
    pub(super) fn new(mut ledger: Ledger) -> Self {
        if !ledger.has_findings {
            return Self::default();
        }
        let (rows, left_out) = sift(&mut ledger);
        let wasted = rows.keys().map(|key| (key.clause.clone(), wording::operation(key.waste))).collect();
        let (mut changes, refusals) = changes(&ledger, wasted);
        let mended = changes.iter_mut().enumerate();
        let mended =
            BTreeMap::from_iter(mended.flat_map(|(index, change)| change.mends.drain(..).map(move |own| (own, index))));
        let mut advice = Vec::from_iter(rows.into_iter().map(|(key, sums)| {
            let operation = wording::operation(key.waste);
            let site_calls = ledger.paths.get(&(key.clause.clone(), operation, key.place.clone()));
            let site_calls = sums.amount.calls.max(site_calls.copied().unwrap_or(0));
            let index = mended.get(&(key.clause.clone(), operation)).copied();
            let change = match index {
                Some(index) => {
                    changes[index].members.extend(sums.members.iter().cloned());
                    changes[index].text.join("\n")
                }
                None => no_change(&ledger, &key, &sums, site_calls, refusals.get(&key.clause).copied()),
            };
            let finding = Finding {
                kind: wording::kind(key.waste),
                operation: words::activity(key.clause.language, operation),
                subject: key.subject,
                language: words::language(key.clause.language),
                place: key.place,
                change,
                change_number: index.map(|index| index + 1),
            };
            let RowSums { cause, amount, members, .. } = sums;
            Row { key: finding, sums: Saving { cause, amount, site_calls }, members }
        }));
        advice.sort_by_key(|row| Reverse(row.sums.amount.time_ns));
        let reasons = wording::unjudged(ledger.unjudged, &ledger.gaps);
        let advice_not_judged = Some(NotJudged { transfers: ledger.unjudged, reasons });
        Self { advice: Some(advice), changes: Some(changes), advice_left_out: Some(left_out), advice_not_judged }
    }

    pub(super) fn is_given(&self) -> bool {
        self.advice.is_some()
    }

    /// Some may have no rows.
    pub(super) fn tables(&self) -> Vec<Table> {
        let (Some(advice), Some(changes), Some(left_out)) = (&self.advice, &self.changes, self.advice_left_out) else {
            return Vec::new();
        };
        let left_out =
            [(left_out.scalars, "about scalars, such as those of reductions"), (left_out.small, "too small to matter")];
        let left_out = left_out.into_iter().filter(|(number, _)| *number > 0);
        let left_out =
            wording::list(left_out.map(|(number, why)| format!("{} {why}", words::counted(number, "finding"))), "and");
        let note = |title, text: String| Table::new(title, ["Finding"], [text], |text| (&[], [label(&text)]));
        let reasons = self.advice_not_judged.as_ref().map_or(&[][..], |own| &own.reasons);
        let not_judged = Table::new("Not judged by the advice", ["What"], reasons, |text| (&[], [label(text)]));
        if advice.is_empty() {
            let scope = if reasons.is_empty() { "" } else { "Part of this run could not be judged. In the rest, " };
            let verdict = match (left_out.is_empty(), reasons.is_empty()) {
                (true, true) => "No transfer or allocation was found to be wasted.".to_owned(),
                (true, false) => format!("{scope}no waste was found."),
                (false, true) => format!("No waste that matters was found. Left out: {left_out}."),
                (false, false) => format!("{scope}no waste that matters was found. Left out: {left_out}."),
            };
            return vec![note("Advice", verdict), not_judged];
        }
        let left_out = (!left_out.is_empty()).then(|| note("Left out of the advice", format!("{left_out}.")));
        [finding_table(advice), change_table(changes)].into_iter().chain(left_out).chain([not_judged]).collect()
    }
}

fn finding_table(advice: &[Row<Finding, Saving>]) -> Table {
    let headings = ["Saves", "Finding", "Name", "Where", "Calls", "Bytes", CHANGE];
    Table::new("Advice", headings, advice, |Row { key, sums, members }| {
        let calls = format!("{} of {}", words::count(sums.amount.calls), words::count(sums.site_calls));
        let change = key.change_number.map_or(key.change.clone(), |number| format!("See change {number}."));
        let cells = [
            time(sums.amount.time_ns),
            label(key.kind),
            label(&key.subject.shown()),
            label(&key.place.short),
            Cell(calls, Some(sums.amount.calls as f64)),
            size(sums.amount.bytes),
            label(&format!("{} {change}", sums.cause)),
        ];
        (members, cells)
    })
}

fn short_lines(text: &[String]) -> Cell {
    Cell(Vec::from_iter(text.iter().map(|line| words::printable(line))).join("\n"), None)
}

fn change_table(changes: &[Change]) -> Table {
    let headings = ["No.", "Saves", "Calls", "Bytes", CHANGE];
    Table::new("Changes to make", headings, changes.iter().zip(1..), |(change, number)| {
        let Amount { calls, bytes, time_ns, .. } = change.most_saved();
        (&change.members, [count(number), time(time_ns), count(calls), size(bytes), short_lines(&change.text)])
    })
}

//! What differs between two runs.

mod entries;
mod pairing;
mod text;

use super::Report;
use super::headline::USUAL_START_UP;
use entries::{Entries, Entry};
use pairing::{Pair, Paired};
use serde::Serialize;
use std::cmp::Reverse;
use std::time::Duration;

/// What is compared. Only time varies between runs of the same work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Measure {
    /// How long a row took.
    #[default]
    Time,
    /// How much it copied.
    Bytes,
    /// How often it ran.
    Calls,
}

/// A kind of row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are enough")]
pub enum List {
    Totals,
    Ranges,
    Kernels,
    Variables,
    Constructs,
}

/// When a row counts as changed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Criteria {
    /// What is compared.
    pub measure: Measure,
    /// It must differ by more than this many percent.
    pub percent: f64,
    /// A time must also differ by more than this. Without it, that is a hundredth of the first run's time.
    pub min_time: Option<Duration>,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { measure: Measure::Time, percent: 5.0, min_time: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Slower,
    Faster,
    /// Its bytes or calls, whichever are compared.
    More,
    Less,
    Appeared,
    Went,
    Same,
}

#[derive(Serialize)]
struct Compared {
    change: Change,
    /// Whether it has grown by more than the criteria allow.
    regression: bool,
    before: Option<Entry>,
    after: Option<Entry>,
}

#[derive(Serialize)]
struct Side {
    command: String,
    processes: usize,
    /// Whether no process was cut short or has lost events.
    whole: bool,
    paused: bool,
}

/// Two reports, row by row. In each list but the totals, the greatest difference is first.
#[derive(Serialize)]
pub struct Diff {
    before: Side,
    after: Side,
    measure: Measure,
    threshold_percent: f64,
    min_time_ns: u64,
    warnings: Vec<String>,
    regressions: usize,
    totals: Vec<Compared>,
    ranges: Vec<Compared>,
    kernels: Vec<Compared>,
    variables: Vec<Compared>,
    constructs: Vec<Compared>,
}

const ONE_PAUSED: &str = "only one of the recordings was paused, which hides some of its work";

impl Side {
    fn of(report: &Report) -> Self {
        let has_gaps =
            |process: &super::rows::Process| process.cut_short || process.truncated || process.lost_events > 0;
        Self {
            command: report.command(),
            processes: report.active().count(),
            whole: !report.processes.iter().any(has_gaps),
            paused: report.processes.iter().any(|process| process.paused_ns > 0),
        }
    }
}

impl Measure {
    fn of(self, entry: Option<&Entry>) -> u64 {
        entry.map_or(0, |entry| match self {
            Self::Time => entry.time_ns,
            Self::Bytes => entry.bytes,
            Self::Calls => entry.calls,
        })
    }
}

impl Diff {
    /// Pairs the rows of the reports, and judges each pair.
    pub fn of(before: &Report, after: &Report, criteria: Criteria) -> Self {
        let reports = [before, after];
        let min_time = criteria.min_time.map(|time| time.as_nanos().try_into().unwrap_or(u64::MAX));
        let longest_start_up = before.start_up_ns().zip(after.start_up_ns()).map(|(old, new)| old.max(new));
        let has_start_ups = longest_start_up.is_some_and(|time| time > USUAL_START_UP);
        let start_up = |report: &Report| report.start_up_ns().filter(|_| has_start_ups);
        let mut diff = Self {
            before: Side::of(before),
            after: Side::of(after),
            measure: criteria.measure,
            threshold_percent: criteria.percent,
            min_time_ns: min_time
                .unwrap_or(before.division.total_ns().saturating_add(start_up(before).unwrap_or(0)) / 100),
            warnings: warnings(before, after),
            regressions: 0,
            totals: Vec::new(),
            ranges: Vec::new(),
            kernels: Vec::new(),
            variables: Vec::new(),
            constructs: Vec::new(),
        };
        diff.warnings.extend(after.new_outlier(before));
        let (constructs, pairing) = diff.compare(reports.map(Report::construct_entries));
        let [old, new] = entries::pair_numbers(&pairing.pairs);
        if pairing.has_guessed {
            let doubt =
                "constructs that look alike have come, gone or moved, so some were paired by their times and spacing";
            diff.warnings.push(format!("{doubt}; see both lines under Where"));
        }
        diff.constructs = diff.ranked(constructs);
        diff.kernels = diff.ranked(diff.compare([before.kernel_entries(&old), after.kernel_entries(&new)]).0);
        diff.variables = diff.ranked(diff.compare(reports.map(Report::variable_entries)).0);
        diff.ranges = diff.ranked(diff.compare(reports.map(Report::range_entries)).0);
        diff.totals = diff.compare(reports.map(|report| report.total_entries(start_up(report)))).0;
        diff.counted()
    }

    /// Drops the other kinds of row.
    #[must_use]
    pub fn only(mut self, wanted: &[List]) -> Self {
        for (list, rows) in [
            (List::Totals, &mut self.totals),
            (List::Ranges, &mut self.ranges),
            (List::Kernels, &mut self.kernels),
            (List::Variables, &mut self.variables),
            (List::Constructs, &mut self.constructs),
        ] {
            rows.retain(|_| wanted.contains(&list));
        }
        self.counted()
    }

    fn counted(self) -> Self {
        Self { regressions: self.lists().into_iter().flatten().filter(|row| row.regression).count(), ..self }
    }

    /// How many rows have grown by more than the criteria allow.
    pub fn regressions(&self) -> usize {
        self.regressions
    }

    /// Why a run might only seem to be no worse, if it might.
    pub fn doubt(&self) -> Option<&'static str> {
        match (&self.before, &self.after) {
            (Side { whole: false, .. }, _) => Some("the first run was cut short or lacks events"),
            (_, Side { whole: false, .. }) => Some("the second run was cut short or lacks events"),
            (Side { processes: 0, .. }, _) => Some("the first run offloaded nothing"),
            (_, Side { processes: 0, .. }) => Some("the second run offloaded nothing"),
            _ if self.before.paused != self.after.paused => Some(ONE_PAUSED),
            _ => None,
        }
    }

    /// What makes the runs hard to compare, and what is missing from either.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// All rows, for programs.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a comparison has only strings as keys")
    }

    fn lists(&self) -> [&[Compared]; 5] {
        [&self.totals, &self.ranges, &self.kernels, &self.variables, &self.constructs]
    }

    fn compare(&self, [(before, old), (after, new)]: [Entries; 2]) -> (Vec<Compared>, Paired) {
        let paired = pairing::pair(&old, &new);
        let judge = |&(old, new): &Pair| self.judge(old.map(|at| before[at].clone()), new.map(|at| after[at].clone()));
        (paired.pairs.iter().map(judge).collect(), paired)
    }

    fn judge(&self, before: Option<Entry>, after: Option<Entry>) -> Compared {
        let (old, new) = (self.measure.of(before.as_ref()), self.measure.of(after.as_ref()));
        let (is_time, difference) = (self.measure == Measure::Time, old.abs_diff(new));
        let matters = difference as f64 * 100.0 > old as f64 * self.threshold_percent
            && (!is_time || difference > self.min_time_ns);
        let change = match (is_time, new > old) {
            _ if before.is_none() => Change::Appeared,
            _ if after.is_none() => Change::Went,
            _ if !matters => Change::Same,
            (true, true) => Change::Slower,
            (true, false) => Change::Faster,
            (false, true) => Change::More,
            (false, false) => Change::Less,
        };
        Compared { change, regression: matters && new > old, before, after }
    }

    fn ranked(&self, mut rows: Vec<Compared>) -> Vec<Compared> {
        rows.sort_by_key(|row| {
            Reverse(self.measure.of(row.before.as_ref()).abs_diff(self.measure.of(row.after.as_ref())))
        });
        rows
    }
}

fn warnings(before: &Report, after: &Report) -> Vec<String> {
    let own = [("first", before), ("second", after)].into_iter().flat_map(|(which, report)| {
        report.warnings.iter().map(move |warning| format!("in the {which} run, {warning}"))
    });
    let [old, new] = [before, after].map(|report| report.active().count());
    let sizes = (old != new && old.min(new) > 0)
        .then(|| format!("the runs have {old} and {new} processes, and all but the totals' times are sums over them"));
    let hashing = (before.advice.is_given() != after.advice.is_given())
        .then(|| "only one run was recorded with --advise, which makes its constructs slower".to_owned());
    let pauses = (Side::of(before).paused != Side::of(after).paused).then(|| ONE_PAUSED.to_owned());
    own.chain(pauses).chain(sizes).chain(hashing).collect()
}

//! Where a run's time went.

mod advice;
mod amounts;
mod busy;
pub mod diff;
mod division;
mod gaps;
mod headline;
mod members;
mod outliers;
mod rows;
mod sums;
mod table;
mod tables;
mod tally;
mod text;

pub(crate) use division::Division;
pub(crate) use members::{Detail, Member, Serials};
pub(crate) use sums::Sums;
pub(crate) use table::Table;
pub(crate) use tally::Tally;

use crate::replay::replay;
use crate::{Result, Run, Selection};
use amounts::{Amount, CallSums, GapSums, KernelSums, Work};
use members::Rows;
use rows::{Construct, Device, Gap, Hotspot, Kernel, Row, Variable};
use serde::Serialize;
use std::cmp::Reverse;

/// A run's sums. In each list, the row with the most time is first.
#[derive(Serialize)]
pub struct Report {
    events: u64,
    elapsed_ns: u64,
    warnings: Vec<String>,
    #[serde(skip)]
    programs: Vec<String>,
    /// `None` if the report is of the whole run.
    selection: Option<Selection>,
    division: Division,
    processes: Vec<rows::Process>,
    #[serde(flatten)]
    advice: advice::Advice,
    hotspots: Vec<Row<Hotspot, Amount>>,
    ranges: Vec<Row<rows::Range, CallSums>>,
    idle_gaps: Vec<Row<Gap, GapSums>>,
    constructs: Vec<Row<Construct, CallSums>>,
    kernels: Vec<Row<Kernel, KernelSums>>,
    variables: Vec<Row<Variable, Work>>,
    devices: Vec<Device>,
}

impl Report {
    /// Reads the run, or the part of it that is selected.
    pub fn of(run: &Run) -> Result<Self> {
        let mut sums = Sums::default();
        for process in run.processes() {
            let mut tally = Tally::new(process, Detail::Sums);
            let outcome = replay(process, &mut tally)?;
            sums.add(process, tally, &outcome);
        }
        Ok(Self::from_sums(run, sums))
    }

    pub(crate) fn from_sums(run: &Run, mut sums: Sums) -> Self {
        let active = || sums.processes.iter().filter(|process| process.events > 0);
        let (start, end) =
            (active().map(|process| process.start_ns).min(), active().map(|process| process.end_ns).max());
        let divisions = Vec::from_iter(active().map(|process| process.division));
        for (kernel, _) in sums.kernels.0.values_mut() {
            kernel.finish(divisions.len() as u64);
        }
        Self {
            events: sums.processes.iter().map(|process| process.events).sum(),
            elapsed_ns: end.unwrap_or(0) - start.unwrap_or(0),
            warnings: [run.warnings(), run.mixture().into_iter().collect(), sums.warnings].concat(),
            programs: run.programs().to_vec(),
            selection: Some(run.selection().clone()).filter(|selection| !selection.is_all()),
            division: Division::mean(&divisions),
            processes: sums.processes,
            advice: advice::Advice::new(sums.advice),
            hotspots: ranked(sums.hotspots, |amount| amount.time_ns),
            ranges: ranked(sums.ranges, |range| range.time_ns),
            idle_gaps: ranked(sums.gaps, |gap| gap.time_ns),
            // A construct that does not wait costs its thread next to nothing.
            constructs: ranked(sums.constructs, |row| row.time_ns.max(row.work.time_ns())),
            kernels: ranked(sums.kernels, |kernel| kernel.amount.time_ns),
            variables: ranked(sums.variables, Work::time_ns),
            devices: sums.devices,
        }
    }

    /// What is missing from the run, and what it was doing when it was cut short.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The whole report, for programs.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }

    /// The processes that have events.
    fn active(&self) -> impl Iterator<Item = &rows::Process> {
        self.processes.iter().filter(|process| process.events > 0)
    }

    fn has_ranks(&self) -> bool {
        self.processes.iter().all(|process| process.rank.is_some())
    }
}

fn ranked<K, V>(rows: Rows<K, V>, time: impl Fn(&V) -> u64) -> Vec<Row<K, V>> {
    let mut rows = Vec::from_iter(rows.0.into_iter().map(|(key, (sums, members))| Row { key, sums, members }));
    rows.sort_by_key(|row| Reverse(time(&row.sums)));
    rows
}

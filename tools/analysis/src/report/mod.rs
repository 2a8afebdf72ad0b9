//! Where a run's time went.

mod advice;
mod busy;
mod rows;
mod sums;
mod tables;
mod tally;
mod text;

pub(crate) use sums::Sums;
pub(crate) use tables::Table;
pub(crate) use tally::Tally;

use crate::replay::replay;
use crate::{Result, Run};
use rows::{Amount, Construct, ConstructSums, Device, Hotspot, Kernel, Row, Subject, Work};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A run's sums. In each list, the row with the most time is first.
#[derive(Serialize)]
pub struct Report {
    events: u64,
    elapsed_ns: u64,
    warnings: Vec<String>,
    processes: Vec<rows::Process>,
    /// `None` unless a process was recorded for advice.
    advice: Option<Vec<Row<advice::Finding, advice::Saving>>>,
    hotspots: Vec<Row<Hotspot, Amount>>,
    constructs: Vec<Row<Construct, ConstructSums>>,
    kernels: Vec<Row<Kernel, Amount>>,
    variables: Vec<Row<Subject, Work>>,
    devices: Vec<Device>,
}

impl Report {
    /// Reads the run.
    pub fn of(run: &Run) -> Result<Self> {
        let mut sums = Sums::default();
        for process in run.processes() {
            let mut tally = Tally::new(process);
            let outcome = replay(process, &mut tally)?;
            sums.add(process, tally, &outcome);
        }
        Ok(Self::from_sums(run, sums))
    }

    pub(crate) fn from_sums(run: &Run, sums: Sums) -> Self {
        let active = || sums.processes.iter().filter(|process| process.events > 0);
        let (start, end) =
            (active().map(|process| process.start_ns).min(), active().map(|process| process.end_ns).max());
        Self {
            events: sums.processes.iter().map(|process| process.events).sum(),
            elapsed_ns: end.unwrap_or(0) - start.unwrap_or(0),
            warnings: [run.warnings(), sums.warnings].concat(),
            processes: sums.processes,
            advice: sums.advice.map(|advice| ranked(advice, |saving| saving.amount.time_ns)),
            hotspots: ranked(sums.hotspots, |amount| amount.time_ns),
            // A construct that does not wait costs its thread next to nothing.
            constructs: ranked(sums.constructs, |row| row.time_ns.max(row.work.time_ns())),
            kernels: ranked(sums.kernels, |amount| amount.time_ns),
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
}

fn ranked<K, V>(sums: BTreeMap<K, V>, time: impl Fn(&V) -> u64) -> Vec<Row<K, V>> {
    let mut rows = Vec::from_iter(sums.into_iter().map(|(key, sums)| Row { key, sums }));
    rows.sort_by_key(|row| Reverse(time(&row.sums)));
    rows
}

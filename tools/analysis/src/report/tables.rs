//! A report as tables for people, which the terminal and the page both show.

use super::Report;
use super::rows::{Amount, Row, Subject};
use crate::words;
use offload_trace::Activity;
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Table {
    pub(super) title: &'static str,
    pub(super) headings: Vec<&'static str>,
    pub(super) rows: Vec<Vec<Cell>>,
}

/// The heading of a last column of whole sentences, which a terminal shows below their rows.
pub(super) const CHANGE: &str = "Change";

/// A text, and for a number the value to sort by.
#[derive(Serialize)]
pub(super) struct Cell(pub(super) String, pub(super) Option<f64>);

fn label(text: &str) -> Cell {
    Cell(if text.is_empty() { "-".to_owned() } else { words::printable(text) }, None)
}

fn figure(value: u64, show: fn(u64) -> String) -> Cell {
    Cell(if value == 0 { "-".to_owned() } else { show(value) }, Some(value as f64))
}

fn time(nanoseconds: u64) -> Cell {
    figure(nanoseconds, words::time)
}

fn size(bytes: u64) -> Cell {
    figure(bytes, words::size)
}

fn count(number: u64) -> Cell {
    figure(number, words::count)
}

fn rate(bytes_per_second: Option<f64>) -> Cell {
    Cell(bytes_per_second.map_or("-".to_owned(), words::rate), Some(bytes_per_second.unwrap_or(0.0)))
}

fn share(part: u64, whole: f64) -> Cell {
    let percent = 100.0 * part as f64 / whole.max(1.0);
    Cell(format!("{percent:.1}%"), Some(percent))
}

impl Subject {
    fn shown(&self) -> String {
        let unnamed = || self.size.map_or("(unnamed)".to_owned(), |bytes| format!("(unnamed, {})", words::size(bytes)));
        self.name.clone().unwrap_or_else(unnamed)
    }
}

fn table<T, const N: usize>(
    title: &'static str,
    headings: [&'static str; N],
    rows: &[T],
    row: impl Fn(&T) -> [Cell; N],
) -> Table {
    Table { title, headings: headings.into(), rows: rows.iter().map(|each| row(each).into()).collect() }
}

impl Report {
    /// `None` unless the run was recorded for advice.
    pub(super) fn advice_table(&self) -> Option<Table> {
        const NOTHING: &str = "No transfer or allocation was found to be wasted.";
        let advice = self.advice.as_ref()?;
        if advice.is_empty() {
            return Some(table("Advice", ["Finding"], &[NOTHING], |text| [label(text)]));
        }
        let headings = ["Saves", "Finding", "Name", "Where", "Calls", "Bytes", CHANGE];
        Some(table("Advice", headings, advice, |Row { key, sums }| {
            [
                time(sums.amount.time_ns),
                label(key.kind),
                label(&key.subject.shown()),
                label(&key.place.short),
                count(sums.amount.calls),
                size(sums.amount.bytes),
                label(&format!("{} {}", sums.cause, key.change)),
            ]
        }))
    }

    pub(super) fn hotspot_table(&self) -> Table {
        let total = self.hotspots.iter().map(|row| row.sums.time_ns as f64).sum();
        let headings = ["Share", "Time", "Operation", "Name", "Where", "Calls", "Bytes", "Bandwidth"];
        table("Where the time goes", headings, &self.hotspots, |Row { key, sums }| {
            [
                share(sums.time_ns, total),
                time(sums.time_ns),
                label(key.operation),
                label(&if key.activity == Activity::Kernel {
                    key.subject.name.clone().unwrap_or_default()
                } else {
                    key.subject.shown()
                }),
                label(&key.place.short),
                count(sums.calls),
                size(sums.bytes),
                rate(sums.bytes_per_second().filter(|_| key.activity.is_transfer())),
            ]
        })
    }

    fn construct_table(&self) -> Table {
        let headings = ["Where", "Construct", "Calls", "On host", "Kernels", "Copies", "Uploaded", "Downloaded"];
        table("Constructs", headings, &self.constructs, |Row { key, sums }| {
            [
                label(&key.place.short),
                label(&key.construct),
                count(sums.calls),
                time(sums.time_ns),
                time(sums.work.kernels.time_ns),
                time(sums.work.transfers().time_ns),
                size(sums.work.uploads.bytes),
                size(sums.work.downloads.bytes),
            ]
        })
    }

    fn kernel_table(&self) -> Table {
        table("Kernels", ["Kernel", "Where", "Calls", "Time", "Each"], &self.kernels, |Row { key, sums }| {
            let (name, Amount { calls, time_ns, .. }) = (key.name.as_deref().unwrap_or(""), *sums);
            [label(name), label(&key.place.short), count(calls), time(time_ns), time(time_ns / calls.max(1))]
        })
    }

    fn variable_table(&self) -> Table {
        let headings = ["Variable", "Declared", "Time", "Copies", "Uploaded", "Downloaded", "Bandwidth", "Allocations"];
        table("Variables", headings, &self.variables, |Row { key, sums }| {
            [
                label(&key.shown()),
                label(key.declared_at.as_deref().and_then(|at| at.rsplit('/').next()).unwrap_or("")),
                time(sums.time_ns()),
                count(sums.transfers().calls),
                size(sums.uploads.bytes),
                size(sums.downloads.bytes),
                rate(sums.bytes_per_second),
                count(sums.allocations.calls),
            ]
        })
    }

    fn device_table(&self) -> Table {
        let headings =
            ["Device", "Busy", "Idle", "Kernels", "Copies", "Uploaded", "Downloaded", "Bandwidth", "Peak memory"];
        table("Devices", headings, &self.devices, |device| {
            let process = if self.processes.len() > 1 { format!("{}, ", device.process) } else { String::new() };
            let kind = device.name.as_deref().and_then(|name| name.split(' ').next()).filter(|_| device.device >= 0);
            let kind = kind.map(|kind| format!(" ({kind})")).unwrap_or_default();
            [
                label(&format!("{process}{}{kind}", device.label)),
                time(device.busy_ns),
                time(device.idle_ns),
                time(device.work.kernels.time_ns),
                time(device.work.transfers().time_ns),
                size(device.work.uploads.bytes),
                size(device.work.downloads.bytes),
                rate(device.work.bytes_per_second),
                size(device.peak_memory_bytes),
            ]
        })
    }

    /// Those that have any rows.
    pub(crate) fn tables(&self) -> Vec<Table> {
        let all = [
            self.hotspot_table(),
            self.construct_table(),
            self.kernel_table(),
            self.variable_table(),
            self.device_table(),
        ];
        self.advice_table().into_iter().chain(all).filter(|table| !table.rows.is_empty()).collect()
    }
}

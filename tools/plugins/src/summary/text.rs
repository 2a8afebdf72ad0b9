//! The summary's tables.

use super::tally::{Amount, Row, Tally};
use crate::names::{self, shown};
use offload_plugin::OperationKind as Kind;
use offload_words::{count, counted, size, time};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many kernels, and how many transfers, are listed.
const TOP_ROWS: usize = 10;

type Cells = [String; 7];
const HEADINGS: [&str; 7] = ["TIME", "CALLS", "BYTES", "OPERATION", "DEVICE", "WHERE", "NAME"];
/// The first columns, which are aligned to the right.
const FIGURES: usize = 3;

pub(super) fn lines(tally: &Tally) -> Vec<String> {
    let executable = host_process::executable().unwrap_or_default();
    let program = shown(&executable.file_name().unwrap_or_default().to_string_lossy());
    let mut lines = vec![match tally.start {
        Some(start) => {
            format!("Summary of {program}, {} after its first use of a device", time(start.elapsed().as_nanos() as u64))
        }
        None => format!("Summary of a forked child of {program}"),
    }];

    let mut rows = Vec::from_iter(tally.rows.values());
    rows.sort_by_key(|row| Reverse(row.amount.nanoseconds));
    let totals = totals(&rows);
    let (kernels, transfers): (Vec<_>, _) = rows.into_iter().partition(|row| row.kind == Kind::Launch);
    if totals.is_empty() {
        lines.push("No kernel or transfer has finished".to_owned());
    }
    for (title, rows) in [("Totals", totals), ("Kernels", top(&kernels)), ("Transfers", top(&transfers))] {
        if !rows.is_empty() {
            lines.push(title.to_owned());
            lines.extend(table(rows));
        }
    }

    let peaks = tally.memory.iter().filter(|(_, memory)| memory.peak > 0);
    lines.extend(peaks.map(|((kind, index), memory)| format!("Peak memory of {kind} {index}: {}", size(memory.peak))));
    lines.extend((tally.failures > 0).then(|| format!("{} failed", counted(tally.failures, "operation"))));
    lines
}

fn totals(rows: &[&Row]) -> Vec<Cells> {
    let mut totals = BTreeMap::new();
    for &row in rows {
        let key = (row.device.language, row.device.kind.as_str(), row.device.number, row.kind);
        totals.entry(key).or_insert((row, Amount::default())).1 += row.amount;
    }
    totals.into_values().map(|(row, amount)| cells(amount, Some(row), "", "")).collect()
}

/// The first rows, and one for the sum of the rest.
fn top(rows: &[&Row]) -> Vec<Cells> {
    let (listed, rest) = rows.split_at(rows.len().min(TOP_ROWS));
    let mut top = Vec::from_iter(listed.iter().map(|&row| {
        let (place, name) = row.subject.map_or(("", "(others)"), |(name, location)| {
            (names::place(location), names::subject(row.kind, name).unwrap_or("(no name)"))
        });
        cells(row.amount, Some(row), place, name)
    }));
    if !rest.is_empty() {
        let mut sum = Amount::default();
        rest.iter().for_each(|row| sum += row.amount);
        top.push(cells(sum, None, "", &format!("({})", counted(rest.len() as u64, "more row"))));
    }
    top
}

/// `like` gives the operation and the device.
fn cells(amount: Amount, like: Option<&Row>, place: &str, name: &str) -> Cells {
    let bytes = if amount.bytes == 0 { "-".to_owned() } else { size(amount.bytes) };
    let describe = |row: &Row| (row.kind.to_string(), format!("{} {}", row.device.language, names::device(row.device)));
    let (operation, device) = like.map(describe).unwrap_or_default();
    [time(amount.nanoseconds), count(amount.calls), bytes, operation, device, shown(place), shown(name)]
}

/// A column with nothing in it is left out.
fn table(rows: Vec<Cells>) -> Vec<String> {
    let mut lines = vec![String::new(); 1 + rows.len()];
    for (index, heading) in HEADINGS.into_iter().enumerate() {
        let column = || rows.iter().map(|row| row[index].as_str());
        let Some(widest) = column().map(|cell| cell.chars().count()).max().filter(|&widest| widest > 0) else {
            continue;
        };
        let width = widest.max(heading.len());
        for (line, cell) in lines.iter_mut().zip(std::iter::once(heading).chain(column())) {
            *line += &if index < FIGURES { format!("  {cell:>width$}") } else { format!("  {cell:<width$}") };
        }
    }
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}

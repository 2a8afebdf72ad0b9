//! A report's rows as tables.

use super::amounts::{Amount, Extent};
use super::rows::{Hotspot, Row};
use super::table::{Cell, Table, count, label, rate, share, size, time};
use super::{Division, Member, Report};
use crate::replay::Progress;
use crate::words;
use offload_trace::Activity;

impl Hotspot {
    fn name(&self) -> String {
        if self.activity == Activity::Kernel {
            self.subject.name.clone().unwrap_or_default()
        } else {
            self.subject.shown()
        }
    }
}

/// Such as "128", or "4 to 128".
fn extent(extent: Option<Extent>) -> Cell {
    let Some(Extent { least, most }) = extent else { return count(0) };
    let [from, to] = [least, most].map(|sizes| words::dimensions(sizes).unwrap_or_default());
    Cell(if least == most { to } else { format!("{from} to {to}") }, Some(most.map(f64::from).iter().product()))
}

/// The time of one call that finished.
fn each(amount: Amount) -> Cell {
    time(amount.time_ns.saturating_sub(amount.unfinished_ns) / (amount.calls - amount.unfinished).max(1))
}

fn with_program(program: Option<&String>, text: &str) -> Cell {
    label(&program.map_or(text.to_owned(), |program| format!("{program}: {text}")))
}

impl Report {
    pub(super) fn hotspot_table(&self) -> Table {
        let total = self.hotspots.iter().map(|row| row.sums.time_ns as f64).sum();
        let headings = ["Share", "Time", "Operation", "Name", "Where", "Calls", "Bytes", "Bandwidth"];
        let rows = self.hotspots.iter().filter(|row| row.sums.calls > 0);
        Table::new("Where the time goes", headings, rows, |Row { key, sums, members }| {
            let remark = match sums.unfinished {
                0 => String::new(),
                all if all == sums.calls => " (unfinished)".to_owned(),
                some => format!(" ({} unfinished)", words::count(some)),
            };
            let cells = [
                share(sums.time_ns, total),
                time(sums.time_ns),
                label(&format!("{}{remark}", key.operation)),
                label(&key.name()),
                label(&key.place.short),
                count(sums.calls),
                size(sums.bytes),
                rate(sums.bytes_per_second().filter(|_| key.has_bandwidth)),
            ];
            (members, cells)
        })
    }

    /// What did not get to its end.
    pub(super) fn unfinished_table(&self) -> Table {
        let rows = self.hotspots.iter().flat_map(|row| row.sums.not_done().map(move |state| (state, row)));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|((progress, _), row)| (*progress, row.key.activity != Activity::Kernel, &row.key.place));
        let headings = ["State", "Operation", "Name", "Where", "Calls", "Time"];
        Table::new("Work that did not finish", headings, rows, |((progress, calls), Row { key, sums, members })| {
            let state = label(progress.remark().unwrap_or_default());
            let time = time(if progress == Progress::Unfinished { sums.unfinished_ns } else { 0 });
            (members, [state, label(&key.operation), label(&key.name()), label(&key.place.short), count(calls), time])
        })
    }

    pub(super) fn thread_table(&self) -> Table {
        let rows =
            self.processes.iter().flat_map(|process| process.threads.iter().map(move |thread| (process, thread)));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|(_, thread)| thread.inside.is_none());
        let headings = ["Thread", "Last construct", "Where", "Began at", "State"];
        Table::new("Threads at the cut", headings, rows, |(process, thread)| {
            let state = match &thread.inside {
                None => "left it".to_owned(),
                Some(call) if *call == thread.last.construct => "still in it".to_owned(),
                Some(call) => format!("still in it, in {call}"),
            };
            let cells = [
                label(&(self.prefix(&process.process) + &thread.label)),
                label(&thread.last.construct),
                label(&thread.last.place.short),
                time(thread.start_ns),
                label(&state),
            ];
            (&thread.members, cells)
        })
    }

    /// What tells a process's threads or devices from another's.
    fn prefix(&self, process: &str) -> String {
        if self.processes.len() > 1 { format!("{process}, ") } else { String::new() }
    }

    pub(super) fn range_table(&self) -> Table {
        let headings = ["Range", "Calls", "Time", "Kernels", "Copies", "Uploaded", "Downloaded"];
        Table::new("Ranges", headings, &self.ranges, |Row { key, sums, members }| {
            let cells = [
                with_program(key.program.as_ref(), &key.name),
                count(sums.calls),
                time(sums.time_ns),
                time(sums.work.kernels.time_ns),
                time(sums.work.transfers().time_ns),
                size(sums.work.uploads.bytes),
                size(sums.work.downloads.bytes),
            ];
            (members, cells)
        })
    }

    fn gap_table(&self) -> Table {
        let headings = ["Idle", "Gaps", "Longest", "At", "After", "Before"];
        Table::new("Idle gaps", headings, &self.idle_gaps, |Row { key, sums, members }| {
            let before = key.before.as_ref().map_or("more of the same call".to_owned(), |before| before.shown());
            let cells = [
                time(sums.time_ns),
                count(sums.gaps),
                time(sums.longest_ns),
                Cell(words::time(sums.longest_start_ns), Some(sums.longest_start_ns as f64)),
                label(&key.after.shown()),
                label(&before),
            ];
            (members, cells)
        })
    }

    fn construct_table(&self) -> Table {
        let headings = ["Where", "Construct", "Calls", "On host", "Kernels", "Copies", "Uploaded", "Downloaded"];
        Table::new("Constructs", headings, &self.constructs, |Row { key, sums, members }| {
            let cells = [
                label(&key.place.short),
                label(&key.construct),
                count(sums.calls),
                time(sums.time_ns),
                time(sums.work.kernels.time_ns),
                time(sums.work.transfers().time_ns),
                size(sums.work.uploads.bytes),
                size(sums.work.downloads.bytes),
            ];
            (members, cells)
        })
    }

    fn kernel_table(&self) -> Table {
        let headings = ["Kernel", "Where", "Calls", "Time", "Each", "Grid", "Block"];
        let table = Table::new("Kernels", headings, &self.kernels, |Row { key, sums, members }| {
            let cells = [
                label(key.name.as_deref().unwrap_or("")),
                label(&key.place.short),
                count(sums.amount.calls),
                time(sums.amount.time_ns),
                each(sums.amount),
                extent(sums.launches.grid),
                extent(sums.launches.block),
            ];
            (members, cells)
        });
        table.without_empty(&["Grid", "Block"])
    }

    fn spread_table(&self) -> Table {
        let rows = self.kernels.iter().filter_map(|row| Some((row, row.sums.over_processes.as_ref()?)));
        let title = if self.has_ranks() { "Kernels over ranks" } else { "Kernels over processes" };
        let headings = ["Kernel", "Where", "Least", "Mean", "Most", "Slowest"];
        Table::new(title, headings, rows, |(Row { key, members, .. }, spread)| {
            let [least, mean, most] = [spread.least_ns, spread.mean_ns, spread.most_ns].map(time);
            let (name, place) = (label(key.name.as_deref().unwrap_or("")), label(&key.place.short));
            (members, [name, place, least, mean, most, label(&spread.slowest)])
        })
    }

    fn process_table(&self) -> Table {
        let members = Vec::from_iter((0..self.processes.len()).map(|index| [Member::Process(index)]));
        let mut rows = Vec::from_iter(self.processes.iter().zip(&members).filter(|_| self.processes.len() > 1));
        rows.sort_by_key(|(process, _)| std::cmp::Reverse(process.division.device_ns));
        let headings = ["Process", "Machine", "Time", "Device work", "Kernels", "Waiting", "Host"];
        Table::new(if self.has_ranks() { "Ranks" } else { "Processes" }, headings, rows, |(process, members)| {
            let Division { device_ns, waiting_ns, host_ns, kernel_ns, .. } = process.division;
            let [all, device, kernels, waiting, host] =
                [process.division.total_ns(), device_ns, kernel_ns, waiting_ns, host_ns].map(time);
            (members, [label(&process.process), label(&process.host), all, device, kernels, waiting, host])
        })
    }

    fn variable_table(&self) -> Table {
        const ORIGIN: &str = "Allocated at";
        let headings =
            ["Variable", "Declared", ORIGIN, "Time", "Copies", "Uploaded", "Downloaded", "Bandwidth", "Allocations"];
        let table = Table::new("Variables", headings, &self.variables, |Row { key, sums, members }| {
            let cells = [
                with_program(key.program.as_ref(), &key.subject.shown()),
                label(key.subject.declared_at.as_deref().and_then(|at| at.rsplit('/').next()).unwrap_or("")),
                label(key.allocated_at.as_ref().map_or("", |place| &place.short)),
                time(sums.time_ns()),
                count(sums.transfers().calls),
                size(sums.uploads.bytes),
                size(sums.downloads.bytes),
                rate(sums.bytes_per_second),
                count(sums.allocations.calls),
            ];
            (members, cells)
        });
        table.without_empty(&[ORIGIN])
    }

    fn device_table(&self) -> Table {
        let headings =
            ["Device", "Busy", "Idle", "Kernels", "Copies", "Uploaded", "Downloaded", "Bandwidth", "Peak memory"];
        let mut devices = Vec::from_iter(&self.devices);
        if self.is_large_job() {
            devices.sort_by_key(|device| std::cmp::Reverse(device.busy_ns));
        }
        Table::new("Devices", headings, devices, |device| {
            let kind = device.name.as_deref().and_then(|name| name.split(' ').next()).filter(|_| device.device >= 0);
            let kind = kind.map(|kind| format!(" ({kind})")).unwrap_or_default();
            let cells = [
                label(&format!("{}{}{kind}", self.prefix(&device.process), device.label)),
                time(device.busy_ns),
                time(device.idle_ns),
                time(device.work.kernels.time_ns),
                time(device.work.transfers().time_ns),
                size(device.work.uploads.bytes),
                size(device.work.downloads.bytes),
                rate(device.work.bytes_per_second),
                size(device.peak_memory_bytes),
            ];
            (&device.members, cells)
        })
    }

    /// Those that have any rows.
    pub(crate) fn tables(&self) -> Vec<Table> {
        let first = [self.unfinished_table(), self.thread_table()];
        let rest = [
            self.hotspot_table(),
            self.range_table(),
            self.gap_table(),
            self.construct_table(),
            self.kernel_table(),
            self.spread_table(),
            self.variable_table(),
            self.process_table(),
            self.device_table(),
        ];
        first.into_iter().chain(self.advice.tables()).chain(rest).filter(|table| !table.rows.is_empty()).collect()
    }
}

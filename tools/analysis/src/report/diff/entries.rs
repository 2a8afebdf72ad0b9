//! A report's rows in the form in which they are compared.

use super::pairing::{Pair, Traits};
use crate::report::Report;
use crate::report::amounts::Work;
use crate::report::rows::{Line, Place, Row};
use offload_trace::Activity;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A row in one of the runs.
#[derive(Clone, Serialize)]
pub(super) struct Entry {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) place: Place,
    pub(super) calls: u64,
    /// Those that it copies.
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
}

/// Entries, and the traits of each.
pub(super) type Entries = (Vec<Entry>, Vec<Traits>);

fn base_name(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

/// An array's name, without its section.
fn whole(variable: &str) -> &str {
    variable.split(['[', '(']).next().unwrap_or(variable)
}

/// A kernel's function, and the line or number that its name ends with.
fn split_kernel(name: &str) -> (&str, i64) {
    let split = |name, separator| {
        let (function, number) = str::rsplit_once(name, separator)?;
        Some((function, number.parse::<u32>().ok()?.into()))
    };
    let (name, number) = split(name, " #").unwrap_or((name, 0));
    split(name, ":").unwrap_or((name, number))
}

impl Line {
    /// Without debug information, the file is a binary and an offset that any change moves.
    fn source(&self) -> &str {
        self.line.and(self.file.as_deref()).map_or("", base_name)
    }

    /// An outlined region's name has a line or number in it.
    fn procedure(&self) -> &str {
        split_kernel(self.function.as_deref().unwrap_or("")).0
    }

    fn position(&self) -> i64 {
        let offset = || u32::from_str_radix(self.file.as_ref()?.rsplit_once("0x")?.1, 16).ok();
        self.line.or_else(offset).unwrap_or(0).into()
    }
}

impl Place {
    /// What stays the same when lines move; and that without the function's name, and without the file's.
    fn keys(&self, kind: &str) -> Vec<String> {
        let callers = Vec::from_iter(self.callers.iter().map(Line::procedure));
        let (file, function) = (self.own.source(), self.own.procedure());
        let program = self.program.as_deref().unwrap_or("");
        [(file, function), (file, ""), ("", function)].map(|own| format!("{:?}", (program, kind, own, &callers))).into()
    }

    /// Behind one helper, the callers' lines are what differs.
    fn position(&self) -> i64 {
        self.callers.iter().chain([&self.own]).map(Line::position).sum()
    }
}

fn entry(name: &str, place: &Place, calls: u64, work: &Work, time_ns: u64) -> Entry {
    Entry { name: name.to_owned(), place: place.clone(), calls, bytes: work.transfers().bytes, time_ns }
}

fn with_traits(entry: Entry, keys: Vec<String>, line: i64, variables: BTreeSet<String>) -> (Entry, Traits) {
    let traits = Traits { keys, line, variables, calls: entry.calls, time_ns: entry.time_ns };
    (entry, traits)
}

impl Report {
    /// The run as a whole. For several processes, times are their mean, and bytes their sum.
    pub(super) fn total_entries(&self, start_up_ns: Option<u64>) -> Entries {
        let mut work = Work::default();
        for device in &self.devices {
            work += device.work;
        }
        let (division, copies) = (self.division, work.transfers());
        let totals = [
            ("whole run", work.kernels.calls + copies.calls, copies.bytes, division.total_ns()),
            ("kernels", work.kernels.calls, 0, division.kernel_ns),
            ("copies", copies.calls, copies.bytes, division.copy_ns()),
            ("waiting", 0, 0, division.waiting_ns),
            ("host", 0, 0, division.host_ns),
        ];
        let total = |(name, calls, bytes, time_ns): (&str, u64, u64, u64)| {
            let entry = Entry { name: name.to_owned(), place: Place::default(), calls, bytes, time_ns };
            with_traits(entry, vec![name.to_owned()], 0, BTreeSet::new())
        };
        totals.into_iter().chain(start_up_ns.map(|time| ("start-up", 0, 0, time))).map(total).unzip()
    }

    pub(super) fn construct_entries(&self) -> Entries {
        let mut moved = BTreeMap::<&Place, BTreeSet<String>>::new();
        for Row { key, .. } in self.hotspots.iter().filter(|row| row.key.activity != Activity::Kernel) {
            moved.entry(&key.place).or_default().extend(key.subject.name.as_deref().map(|name| whole(name).to_owned()));
        }
        let construct = |Row { key, sums, .. }: &Row<crate::report::Construct, crate::report::CallSums>| {
            // A construct that does not wait costs its thread next to nothing.
            let entry =
                entry(&key.construct, &key.place, sums.calls, &sums.work, sums.time_ns.max(sums.work.time_ns()));
            let variables = moved.get(&key.place).cloned().unwrap_or_default();
            with_traits(entry, key.place.keys(&key.construct), key.place.position(), variables)
        };
        self.constructs.iter().map(construct).unzip()
    }

    /// A kernel is the same as another if its construct is. `pair_of` has the number of the pair that each is in.
    pub(super) fn kernel_entries(&self, pair_of: &BTreeMap<usize, usize>) -> Entries {
        let launchers = self.constructs.iter().enumerate().filter(|(_, row)| row.sums.work.kernels.calls > 0);
        let pair_at = BTreeMap::from_iter(launchers.map(|(index, row)| (&row.key.place, pair_of.get(&index))));
        let kernels = self.kernels.iter().map(|Row { key, sums, .. }| {
            let (name, pair) = (key.name.as_deref().unwrap_or(""), pair_at.get(&key.place));
            let (function, line) = split_kernel(name);
            let entry = entry(name, &key.place, sums.amount.calls, &Work::default(), sums.amount.time_ns);
            with_traits(entry, vec![format!("{pair:?} {function}"), format!("{pair:?}")], line, BTreeSet::new())
        });
        kernels.unzip()
    }

    pub(super) fn variable_entries(&self) -> Entries {
        let variables = self.variables.iter().map(|Row { key, sums, .. }| {
            let (name, declared) = (key.subject.shown(), key.subject.declared_at.as_deref().unwrap_or(""));
            let (file, line) =
                declared.rsplit_once(':').map_or((declared, None), |(file, line)| (file, line.parse().ok()));
            let own = Line { file: line.and(Some(file.to_owned())), line, function: None };
            let declaration = || Place { own, short: base_name(declared).to_owned(), ..Place::default() };
            let place = Place { program: key.program.clone(), ..key.allocated_at.clone().unwrap_or_else(declaration) };
            let array = key.subject.name.as_deref().map_or(&*name, whole);
            let keys =
                [&name, array].map(|name| place.keys(name)).into_iter().flat_map(|keys| keys.into_iter().step_by(2));
            let (keys, line) = (keys.collect(), place.position());
            with_traits(entry(&name, &place, sums.transfers().calls, sums, sums.time_ns()), keys, line, BTreeSet::new())
        });
        variables.unzip()
    }

    pub(super) fn range_entries(&self) -> Entries {
        let ranges = self.ranges.iter().map(|Row { key, sums, .. }| {
            let place = Place { program: key.program.clone(), ..Place::default() };
            let keys = vec![format!("{:?}", (&key.program, &key.name))];
            with_traits(entry(&key.name, &place, sums.calls, &sums.work, sums.time_ns), keys, 0, BTreeSet::new())
        });
        ranges.unzip()
    }
}

/// For each side, the number of the pair that each of its rows is in.
pub(super) fn pair_numbers(pairs: &[Pair]) -> [BTreeMap<usize, usize>; 2] {
    let sides: [fn(&Pair) -> Option<usize>; 2] = [|pair| pair.0, |pair| pair.1];
    sides.map(|side| pairs.iter().enumerate().filter_map(|(number, pair)| Some((side(pair)?, number))).collect())
}

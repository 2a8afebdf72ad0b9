//! Queries. They never wait: a range that is still being created counts as absent.

use super::environment::DataEnvironment;
use crate::table::{Counter, Entry, Found, Lender, State};
use crate::types::Coverage;
use crate::{DevicePtr, HostRange, Label};

/// A mapped range, as it was at one moment.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Mapping {
    /// The host's bytes.
    pub range: HostRange,
    /// Their device copy.
    pub address: DevicePtr,
    /// The name that it was mapped under.
    pub label: Label,
    /// That of the item that created it.
    pub coverage: Coverage,
    /// Who owns the device copy, if the table does not.
    pub lender: Option<Lender>,
    /// This lease's [`Counter::Dynamic`].
    pub dynamic_count: u32,
    /// This lease's [`Counter::Structured`].
    pub structured_count: u32,
    /// Whether another lease has a count on it. Like the counts, it may miss a [brief](DataEnvironment::enter_briefly)
    /// hold.
    pub is_held_by_others: bool,
}

impl Mapping {
    /// The device address for the host address `host`.
    pub fn translate(&self, host: usize) -> DevicePtr {
        self.address.rebase(self.range.start, host)
    }
}

impl DataEnvironment<'_> {
    /// The mapped range that contains all of `range`. An empty range stands for the byte at its address.
    pub fn find(&self, range: HostRange) -> Option<Mapping> {
        let ranges = &self.lock().ranges;
        match ranges.find(range) {
            Found::Inside(id) => self.describe(&ranges[id]),
            Found::Partly(_) | Found::Nowhere(_) => None,
        }
    }

    /// Whether any byte of `range` is mapped, or about to be.
    pub fn overlaps(&self, range: HostRange) -> bool {
        !matches!(self.lock().ranges.find(range), Found::Nowhere(_))
    }

    /// Every mapped range, in order of address.
    pub fn mappings(&self) -> Vec<Mapping> {
        let ranges = &self.lock().ranges;
        ranges.ids().into_iter().filter_map(|id| self.describe(&ranges[id])).collect()
    }

    /// A sentence that names the largest mapped ranges, to follow a message about running out of memory. It is empty if
    /// there are none, and otherwise starts with its own full stop.
    pub fn largest_in_words(&self) -> String {
        const NAMED: usize = 5;
        let mut owned = self.mappings();
        owned.retain(|mapping| mapping.lender.is_none());
        owned.sort_by_key(|mapping| std::cmp::Reverse(mapping.range.len()));
        let (named, others) = owned.split_at(NAMED.min(owned.len()));
        let mut parts: Vec<_> =
            named.iter().map(|mapping| format!("{} bytes for {}", mapping.range.len(), mapping.label)).collect();
        if !others.is_empty() {
            parts.push(format!(
                "{} bytes in {} others",
                others.iter().map(|mapping| mapping.range.len()).sum::<usize>(),
                others.len()
            ));
        }
        if parts.is_empty() { String::new() } else { format!(". The largest mapped: {}", parts.join("; ")) }
    }

    /// Drops the labels whose word lies in `words`, as when the library that holds their text is unloaded.
    pub fn forget_labels(&self, words: HostRange) {
        let ranges = &mut self.lock().ranges;
        for id in ranges.ids() {
            if (words.start..words.end).contains(&ranges[id].label.word()) {
                ranges[id].label = Label::NONE;
            }
        }
    }

    fn describe(&self, entry: &Entry) -> Option<Mapping> {
        (entry.state != State::Creating).then(|| Mapping {
            range: entry.range,
            address: entry.address,
            label: entry.label,
            coverage: entry.coverage,
            lender: entry.lender(),
            dynamic_count: entry.holds.count(self.lease, Counter::Dynamic),
            structured_count: entry.holds.count(self.lease, Counter::Structured),
            is_held_by_others: entry.holds.is_counted_by_others(self.lease),
        })
    }
}

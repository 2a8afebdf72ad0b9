//! Looks at the table. These calls never wait: a range that is still arriving counts as absent.

use super::entry::{Entry, State, Storage};
use super::table::Found;
use super::{Counter, DataEnvironment, Lender};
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
    /// Who owns the device copy, if the table does not.
    pub lender: Option<Lender>,
    /// This lease's [`Counter::Dynamic`].
    pub dynamic_count: u32,
    /// This lease's [`Counter::Structured`].
    pub structured_count: u32,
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
        let table = &self.lock().table;
        match table.find(range) {
            Found::Inside(id) => self.describe(&table[id]),
            Found::Partly(_) | Found::Nowhere(_) => None,
        }
    }

    /// Every mapped range, in order of address.
    pub fn mappings(&self) -> Vec<Mapping> {
        let table = &self.lock().table;
        table.ids().into_iter().filter_map(|id| self.describe(&table[id])).collect()
    }

    /// Drops the labels whose word lies in `words`, as when the library that holds their text is unloaded.
    pub fn forget_labels(&self, words: HostRange) {
        let table = &mut self.lock().table;
        for id in table.ids() {
            if (words.start..words.end).contains(&table[id].label.word()) {
                table[id].label = Label::NONE;
            }
        }
    }

    fn describe(&self, entry: &Entry) -> Option<Mapping> {
        (entry.state != State::Arriving).then(|| Mapping {
            range: entry.range,
            address: entry.address,
            label: entry.label,
            lender: if let Storage::Borrowed(_, lender) = entry.storage { Some(lender) } else { None },
            dynamic_count: entry.count(self.holder, Counter::Dynamic),
            structured_count: entry.count(self.holder, Counter::Structured),
        })
    }
}

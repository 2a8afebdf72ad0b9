//! Which of a run's events a row is about, so that the page can show just those.

use offload_trace::{Interval, NameId};
use std::collections::BTreeMap;

/// Whether a report's rows know their members.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Sums,
    Members,
}

/// Each `process` is its index in the run.
#[derive(Clone)]
pub(crate) enum Member {
    /// All calls or work that the tally counted in this slot.
    Slot {
        process: usize,
        slot: u32,
    },
    /// The program's ranges with this name.
    Range {
        process: usize,
        name: NameId,
    },
    /// A stretch in which nothing happens.
    Time {
        process: usize,
        time: Interval,
    },
    Process(usize),
    /// These calls, and their work.
    Calls {
        process: usize,
        serials: Serials,
    },
}

/// A set of calls, by their serials. Those of a loop are evenly spaced, and take no more room than three.
#[derive(Clone, Default)]
pub(crate) struct Serials(Vec<Series>);

/// The numbers `first`, `first + step` and so on.
#[derive(Clone, Copy)]
pub(crate) struct Series {
    pub(crate) first: u64,
    pub(crate) step: u32,
    pub(crate) count: u32,
}

impl Serials {
    pub(crate) fn push(&mut self, serial: u64) {
        if let Some(last) = self.0.last_mut()
            && let Some(distance) = serial.checked_sub(last.first)
        {
            if let (1, Ok(step)) = (last.count, u32::try_from(distance)) {
                last.step = step;
            }
            if distance == u64::from(last.step) * u64::from(last.count) && distance > 0 && last.count < u32::MAX {
                last.count += 1;
                return;
            }
        }
        self.0.push(Series { first: serial, step: 0, count: 1 });
    }

    pub(crate) fn series(&self) -> &[Series] {
        &self.0
    }
}

/// Rows that are still being added up.
pub(super) struct Rows<K, V>(pub(super) BTreeMap<K, (V, Vec<Member>)>);

impl<K, V> Default for Rows<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: Default> Rows<K, V> {
    /// The sums of the row for `key`, which gets `member` if there is one.
    pub(super) fn at(&mut self, key: K, member: Option<Member>) -> &mut V {
        let (sums, members) = self.0.entry(key).or_default();
        members.extend(member);
        sums
    }
}

//! Stores entries, and finds them by address.

use super::batch::Departure;
use super::entry::{Entry, Stamp, State, Storage};
use super::index::RangeIndex;
use crate::memory::Allocation;
use crate::{DeviceId, HostRange};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct EntryId(u32);

#[derive(Clone, Copy)]
pub(super) enum Found {
    Inside(EntryId),
    /// One of the entries that the range overlaps.
    Partly(EntryId),
    Nowhere,
}

/// Disjoint ranges, none of them empty.
pub(super) struct Table {
    device: DeviceId,
    entries: Vec<Entry>,
    vacant: Vec<EntryId>,
    index: RangeIndex<EntryId>,
    last_stamp: Stamp,
}

impl Table {
    pub(super) fn new(device: DeviceId) -> Self {
        let (entries, vacant, index, last_stamp) = Default::default();
        Self { device, entries, vacant, index, last_stamp }
    }

    pub(super) fn device(&self) -> DeviceId {
        self.device
    }

    #[inline]
    pub(super) fn new_stamp(&mut self) -> Stamp {
        self.last_stamp.0 += 1;
        self.last_stamp
    }

    /// An empty range is inside the entry that has the byte at its address.
    #[inline]
    pub(super) fn find(&self, range: HostRange) -> Found {
        match self.index.find(range) {
            Some(id) if self[id].range.contains(range) => Found::Inside(id),
            Some(id) => Found::Partly(id),
            None => Found::Nowhere,
        }
    }

    pub(super) fn overlapping(&self, range: HostRange) -> impl Iterator<Item = EntryId> {
        self.index.overlapping(range)
    }

    /// For an unmapped address, the next section if its base lies at or before it. An address just past a section
    /// finds nothing, since it is as likely to be the next object's.
    pub(super) fn find_nearby(&self, address: usize) -> Option<EntryId> {
        self.index.next_from(address).filter(|&id| self[id].base <= address)
    }

    /// Whether `id`, which may be stale or from another table, is a settled entry that contains `range`.
    #[inline]
    pub(super) fn still_holds(&self, id: EntryId, range: HostRange) -> bool {
        let holds = |entry: &Entry| entry.range.contains(range) && range.start < entry.range.end;
        self.entries.get(id.0 as usize).is_some_and(|entry| entry.state == State::Ready && holds(entry))
    }

    /// In order of address.
    pub(super) fn ids(&self) -> Vec<EntryId> {
        self.index.all()
    }

    #[inline]
    pub(super) fn insert(&mut self, entry: Entry) -> EntryId {
        let range = entry.range;
        let id = if let Some(id) = self.vacant.pop() {
            self[id] = entry;
            id
        } else {
            self.entries.push(entry);
            EntryId(u32::try_from(self.entries.len() - 1).expect("a device has fewer than 2^32 mapped ranges"))
        };
        self.index.insert(range, id);
        id
    }

    #[inline]
    pub(super) fn remove(&mut self, id: EntryId) -> Departure {
        let entry = &mut self[id];
        entry.state = State::Gone;
        let Entry { range, address, label, .. } = *entry;
        let is_owned = matches!(entry.storage, Storage::Owned(_));
        self.index.remove(range.start);
        Departure { range, address, label, is_owned, allocation: self.vacate_if_unused(id) }
    }

    /// Gives the entry's memory if it was removed while pinned, and this was the last pin.
    #[inline]
    pub(super) fn unpin(&mut self, id: EntryId) -> Option<Allocation> {
        self[id].pins -= 1;
        self.vacate_if_unused(id)
    }

    #[inline]
    fn vacate_if_unused(&mut self, id: EntryId) -> Option<Allocation> {
        let entry = &mut self.entries[id.0 as usize];
        if entry.state != State::Gone || entry.pins > 0 {
            return None;
        }
        entry.detach_all();
        self.vacant.push(id);
        match std::mem::replace(&mut entry.storage, Storage::None) {
            Storage::Owned(allocation) => Some(allocation),
            Storage::None | Storage::Borrowed(..) => None,
        }
    }
}

impl Index<EntryId> for Table {
    type Output = Entry;

    #[inline]
    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }
}

impl IndexMut<EntryId> for Table {
    #[inline]
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[id.0 as usize]
    }
}

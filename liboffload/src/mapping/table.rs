//! Stores entries, and finds them by address.

use super::Presence;
use super::batch::{Departure, Slot};
use super::entry::{Entry, Stamp, State, Storage};
use super::sorted::{Gap, SortedMap};
use crate::backend::cpu::prefer_huge_pages;
use crate::memory::Allocation;
use crate::sync::ThreadToken;
use crate::{DeviceId, HostRange};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct EntryId(u32);

#[derive(Clone, Copy)]
pub(super) enum Found {
    Inside(EntryId),
    /// The last of the entries that the range overlaps.
    Partly(EntryId),
    /// Where it would go.
    Nowhere(Gap),
}

/// A batch that is copying settled ranges with the lock released, and has not noted that as queued work yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Copier {
    pub(super) owner: ThreadToken,
    /// From the first byte that it copies to the last.
    pub(super) span: HostRange,
}

/// Disjoint ranges, none of them empty.
pub(super) struct Table {
    device: DeviceId,
    entries: Vec<Entry>,
    vacant: Vec<EntryId>,
    /// From each range's start to its end and entry.
    index: SortedMap<(usize, EntryId)>,
    last_stamp: Stamp,
    pub(super) copiers: Vec<Copier>,
}

impl Table {
    pub(super) fn new(device: DeviceId) -> Self {
        let (entries, vacant, index, last_stamp, copiers) = Default::default();
        Self { device, entries, vacant, index, last_stamp, copiers }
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
    #[inline(always)]
    pub(super) fn find(&self, range: HostRange) -> Found {
        let gap = self.index.after(range.start + range.len().saturating_sub(1));
        match self.index.before(gap) {
            Some(&(start, (end, id))) if end > range.start => {
                if start <= range.start && range.end <= end {
                    Found::Inside(id)
                } else {
                    Found::Partly(id)
                }
            }
            _ => Found::Nowhere(gap),
        }
    }

    /// Whether `range` overlaps another entry before `last`, the one that [`Self::find`] gave for it.
    pub(super) fn overlaps_another(&self, range: HostRange, last: EntryId) -> bool {
        let end = self[last].range.start;
        range.start < end && !matches!(self.find(HostRange { end, ..range }), Found::Nowhere(_))
    }

    /// For an unmapped address, the next section if its base lies at or before it. An address just past a section
    /// finds nothing, since it is as likely to be the next object's.
    pub(super) fn find_nearby(&self, address: usize) -> Option<EntryId> {
        self.index.from(address).next().map(|&(_, (_, id))| id).filter(|&id| self[id].base <= address)
    }

    /// The entry `id`, which may be stale or from another table, if it is settled and contains `range`.
    #[inline(always)]
    pub(super) fn still_holding(&self, id: EntryId, range: HostRange) -> Option<&Entry> {
        let holds = |entry: &Entry| entry.range.contains(range) && range.start < entry.range.end;
        self.entries.get(id.0 as usize).filter(|entry| entry.state == State::Ready && holds(entry))
    }

    /// The bytes that work can reach through `slot`, which must have been found in this hold of the lock. For a pointer,
    /// that is all of the range that it refers to.
    pub(super) fn reach(&self, slot: &Slot) -> HostRange {
        match slot.presence {
            // An exit does not look for such a pointer again, so its entry may be stale.
            Presence::Nearby => self.find_nearby(slot.range.start).map_or(slot.range, |id| self[id].range),
            _ if slot.is_mapped() && slot.range.is_empty() => self[slot.entry].range,
            _ => slot.range,
        }
    }

    /// A thread that may be copying `range` of entry `id` just now.
    pub(super) fn copier_of(&self, id: EntryId, range: HostRange) -> Option<ThreadToken> {
        let overlaps = |copier: &&Copier| self[id].pins > 0 && !copier.span.intersection(range).is_empty();
        self.copiers.iter().find(overlaps).map(|copier| copier.owner)
    }

    /// In order of address.
    pub(super) fn ids(&self) -> Vec<EntryId> {
        self.index.from(0).map(|&(_, (_, id))| id).collect()
    }

    /// `gap` is where `range` was found to be missing. The entry is made in place, since it is large.
    #[inline(always)]
    pub(super) fn insert(&mut self, gap: Gap, range: HostRange, make: impl FnOnce() -> Entry) -> EntryId {
        let id = self.vacant.pop().unwrap_or_else(|| self.grow());
        let generation = self[id].generation.wrapping_add(1);
        // A vacant entry owns nothing.
        std::mem::forget(std::mem::replace(&mut self[id], make()));
        self[id].generation = generation;
        self.index.insert(gap, range.start, (range.end, id));
        id
    }

    #[cold]
    fn grow(&mut self) -> EntryId {
        if self.entries.len() == self.entries.capacity() {
            self.entries.reserve(1);
            prefer_huge_pages(self.entries.as_ptr().addr(), self.entries.capacity() * size_of::<Entry>());
        }
        self.entries.push(Entry::vacant());
        EntryId(u32::try_from(self.entries.len() - 1).expect("a device has fewer than 2^32 mapped ranges"))
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: EntryId) -> Departure {
        let entry = &mut self.entries[id.0 as usize];
        entry.state = State::Gone;
        let Entry { range, address, label, storage, pins, .. } = *entry;
        let (fit, is_pinned) = (if let Storage::Owned(fit) = storage { Some(fit) } else { None }, pins > 0);
        if !is_pinned {
            entry.detach_all();
            self.vacant.push(id);
        }
        self.index.remove(range.start);
        Departure { range, address, label, fit, is_pinned }
    }

    /// Gives the entry's memory if it was removed while pinned, and this was the last pin.
    #[inline]
    pub(super) fn unpin(&mut self, id: EntryId) -> Option<Allocation> {
        let entry = &mut self.entries[id.0 as usize];
        entry.pins -= 1;
        if entry.state != State::Gone || entry.pins > 0 {
            return None;
        }
        entry.detach_all();
        self.vacant.push(id);
        if let Storage::Owned(fit) = entry.storage { Some(fit.at(entry.address)) } else { None }
    }
}

impl Index<EntryId> for Table {
    type Output = Entry;

    #[inline(always)]
    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }
}

impl IndexMut<EntryId> for Table {
    #[inline(always)]
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[id.0 as usize]
    }
}

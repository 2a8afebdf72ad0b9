//! Stores entries, and finds them by address.

use super::entry::{Entry, PlanId, State, Storage};
use super::sorted::{Gap, SortedMap};
use crate::backend::cpu::prefer_huge_pages;
use crate::memory::{Allocation, Placement};
use crate::sync::ThreadToken;
use crate::{DeviceId, DevicePtr, HostRange, Label};
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct EntryId(u32);

#[derive(Clone, Copy)]
pub(crate) enum Found {
    Inside(EntryId),
    /// The last of the entries that the range overlaps.
    Partly(EntryId),
    /// Where it would go.
    Nowhere(Gap),
}

/// A batch that is copying ready ranges with the lock released, and has not recorded that as in flight yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ActiveCopy {
    pub(crate) owner: ThreadToken,
    /// From the first byte that it copies to the last.
    pub(crate) span: HostRange,
}

/// A range that has been taken out of the table.
pub(crate) struct RemovedRange {
    pub(crate) range: HostRange,
    pub(crate) address: DevicePtr,
    pub(crate) label: Label,
    /// `None` unless the table had allocated its memory.
    pub(crate) placement: Option<Placement>,
    /// Whether another batch is using the memory, and so will give it back.
    pub(crate) is_pinned: bool,
}

/// Disjoint ranges, none of them empty.
pub(crate) struct Ranges {
    device: DeviceId,
    entries: Vec<Entry>,
    vacant: Vec<EntryId>,
    /// From each range's start to its end and entry.
    index: SortedMap<(usize, EntryId)>,
    last_plan_id: PlanId,
    pub(crate) active_copies: Vec<ActiveCopy>,
    /// For each association with one of the device's explicit allocations, a reference that keeps that allocation
    /// alive.
    pub(crate) retained: FxHashMap<EntryId, Allocation>,
}

impl Ranges {
    pub(crate) fn new(device: DeviceId) -> Self {
        Self {
            device,
            entries: Vec::new(),
            vacant: Vec::new(),
            index: SortedMap::default(),
            last_plan_id: PlanId::default(),
            active_copies: Vec::new(),
            retained: FxHashMap::default(),
        }
    }

    pub(crate) fn device(&self) -> DeviceId {
        self.device
    }

    #[inline]
    pub(crate) fn new_plan_id(&mut self) -> PlanId {
        self.last_plan_id.0 += 1;
        self.last_plan_id
    }

    /// An empty range is inside the entry that has the byte at its address.
    #[inline(always)]
    pub(crate) fn find(&self, range: HostRange) -> Found {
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

    /// `false` if `range` lies past all entries, as the stack does if only the heap is mapped. It needs no search.
    #[inline]
    pub(crate) fn may_contain(&self, range: HostRange) -> bool {
        self.index.last().is_some_and(|&(_, (end, _))| range.start < end)
    }

    /// Whether `range` overlaps another entry before `last`, the one that [`Self::find`] gave for it.
    pub(crate) fn overlaps_another(&self, range: HostRange, last: EntryId) -> bool {
        let end = self[last].range.start;
        range.start < end && !matches!(self.find(HostRange { end, ..range }), Found::Nowhere(_))
    }

    /// For an unmapped address, the next section if its base lies at or before it. An address just past a section
    /// finds nothing, since it is as likely to be the next object's.
    pub(crate) fn find_nearby(&self, address: usize) -> Option<EntryId> {
        self.index.from(address).next().map(|&(_, (_, id))| id).filter(|&id| self[id].base <= address)
    }

    /// The entry `id`, which may be stale or from another table, if it is ready and contains `range`.
    #[inline]
    pub(crate) fn get_if_contains(&self, id: EntryId, range: HostRange) -> Option<&Entry> {
        let holds = |entry: &Entry| entry.range.contains(range) && range.start < entry.range.end;
        self.entries.get(id.0 as usize).filter(|entry| entry.state == State::Ready && holds(entry))
    }

    /// A thread that may be copying `range` of entry `id` just now.
    pub(crate) fn thread_copying(&self, id: EntryId, range: HostRange) -> Option<ThreadToken> {
        let overlaps = |active: &&ActiveCopy| self[id].pins > 0 && !active.span.intersection(range).is_empty();
        self.active_copies.iter().find(overlaps).map(|active| active.owner)
    }

    /// In order of address.
    pub(crate) fn ids(&self) -> Vec<EntryId> {
        self.index.from(0).map(|&(_, (_, id))| id).collect()
    }

    /// `gap` is where `range` was found to be missing. The entry is made in place, since it is large.
    #[inline(always)]
    pub(crate) fn insert(&mut self, gap: Gap, range: HostRange, make: impl FnOnce() -> Entry) -> EntryId {
        let id = self.vacant.pop().unwrap_or_else(|| self.grow());
        let generation = self[id].generation.wrapping_add(1);
        // A vacant entry owns nothing. Without its drop check, the compiler writes the new one in place.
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

    /// If the entry kept a reference to external memory and is not pinned, that is added to `to_free`.
    pub(crate) fn remove(&mut self, id: EntryId, to_free: &mut Vec<Allocation>) {
        self.release_retained(&[id], to_free);
        self.take_out(id);
    }

    /// Like [`Self::remove`], and adds the memory that the entry owns too, unless it is pinned.
    #[inline(always)]
    pub(crate) fn remove_and_free(&mut self, id: EntryId, to_free: &mut Vec<Allocation>) {
        if !self.retained.is_empty() {
            self.release_retained(&[id], to_free);
        }
        if let RemovedRange { address, placement: Some(placement), is_pinned: false, .. } = self.take_out(id) {
            to_free.push(placement.at(address));
        }
    }

    /// [`Self::remove`] for many entries, each of which is added to `removed`.
    #[inline(always)]
    pub(crate) fn remove_all(
        &mut self,
        ids: &[EntryId],
        removed: &mut Vec<RemovedRange>,
        to_free: &mut Vec<Allocation>,
    ) {
        if !self.retained.is_empty() {
            self.release_retained(ids, to_free);
        }
        removed.extend(ids.iter().map(|&id| self.take_out(id)));
    }

    #[cold]
    fn release_retained(&mut self, ids: &[EntryId], to_free: &mut Vec<Allocation>) {
        let unpinned = ids.iter().filter(|id| self.entries[id.0 as usize].pins == 0);
        to_free.extend(unpinned.filter_map(|id| self.retained.remove(id)));
    }

    #[inline(always)]
    fn take_out(&mut self, id: EntryId) -> RemovedRange {
        let entry = &mut self.entries[id.0 as usize];
        entry.state = State::Removed;
        let Entry { range, address, label, storage, pins, .. } = *entry;
        let is_pinned = pins > 0;
        if !is_pinned {
            entry.vacate();
            self.vacant.push(id);
        }
        let placement = if let Storage::Owned(placement) = storage { Some(placement) } else { None };
        self.index.remove(range.start);
        RemovedRange { range, address, label, placement, is_pinned }
    }

    /// Returns the entry's memory if the entry was removed while pinned, and this was the last pin.
    #[inline]
    pub(crate) fn unpin(&mut self, id: EntryId) -> Option<Allocation> {
        let entry = &mut self.entries[id.0 as usize];
        entry.pins -= 1;
        if entry.state != State::Removed || entry.pins > 0 {
            return None;
        }
        entry.vacate();
        self.vacant.push(id);
        match entry.storage {
            Storage::Owned(placement) => Some(placement.at(entry.address)),
            Storage::External(_) => self.retained.remove(&id),
            Storage::None => None,
        }
    }
}

impl Index<EntryId> for Ranges {
    type Output = Entry;

    #[inline]
    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }
}

impl IndexMut<EntryId> for Ranges {
    #[inline]
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[id.0 as usize]
    }
}

//! The steps that entries, exits and updates have in common.

use super::batch::{Departure, Direction, PlannedCopy, Slot, Work};
use super::entry::{Stamp, State};
use super::table::{EntryId, Found, Table};
use super::{IfAbsent, IfPartial, Item, Obstacle, Presence, Source};
use crate::{Error, EventMask, HostRange, Listener, Operation, Overlap, Place, Queue, Result};

impl Table {
    /// Describes `range` of entry `id`, unless another batch is changing that entry.
    #[inline(always)]
    pub(super) fn slot(&self, id: EntryId, range: HostRange, stamp: Stamp) -> Result<Slot, Obstacle> {
        let entry = &self[id];
        let (presence, arrival) = match entry.state {
            State::Ready => (Presence::Present, None),
            State::Arriving { arrival, .. } if entry.is_stamped(stamp) => (Presence::Created, Some(arrival)),
            State::Arriving { owner, .. } | State::Leaving { owner } => return Err(Obstacle::Busy { owner, range }),
            State::Gone => unreachable!("the index has no entry that is gone"),
        };
        Ok(Slot { range, address: entry.address.rebase(entry.range.start, range.start), entry: id, arrival, presence })
    }

    /// Finds what a pointer with the value `address` refers to.
    pub(super) fn slot_for_pointer(&self, address: usize, stamp: Stamp) -> Result<Slot, Obstacle> {
        let range = HostRange::at(address);
        if let Found::Inside(id) = self.find(range) {
            return self.slot(id, range, stamp);
        }
        match self.find_nearby(address).filter(|_| address != 0).map(|id| self.slot(id, range, stamp)) {
            Some(Ok(slot)) => Ok(Slot { presence: Presence::Nearby, ..slot }),
            // A neighbour that another batch is changing is most likely an unrelated object, so nobody waits for it.
            Some(Err(_)) | None => Ok(Slot::absent(range)),
        }
    }

    /// Applies an item's policy to what was `found` for it.
    #[inline(always)]
    pub(super) fn resolve(
        &self,
        (index, item): (usize, &Item),
        found: Found,
        stamp: Stamp,
        work: &mut Work,
    ) -> Result<Slot, Obstacle> {
        match found {
            Found::Inside(id) => self.slot(id, item.range, stamp),
            Found::Partly(id) => self.resolve_partial((index, item), id, stamp, work),
            Found::Nowhere if item.if_absent == IfAbsent::Fail => {
                Err(Error::NotPresent { device: self.device(), range: item.range, label: item.label }.into())
            }
            Found::Nowhere => Ok(Slot::absent(item.range)),
        }
    }

    #[cold]
    fn resolve_partial(
        &self,
        (index, item): (usize, &Item),
        id: EntryId,
        stamp: Stamp,
        work: &mut Work,
    ) -> Result<Slot, Obstacle> {
        let (Item { range, label, .. }, entry) = (*item, &self[id]);
        let clipped = self.slot(id, range.intersection(entry.range), stamp)?;
        let overlap = Overlap { device: self.device(), range, label, mapped: entry.range, mapped_label: entry.label };
        match item.if_partial {
            IfPartial::Clip if self.overlapping(range).nth(1).is_none() => Ok(clipped),
            IfPartial::Enclose if range.contains(entry.range) && self.overlapping(range).nth(1).is_none() => {
                Ok(clipped)
            }
            IfPartial::Enclose | IfPartial::Skip => {
                work.skipped.push((index, overlap));
                Ok(Slot::absent(range))
            }
            IfPartial::Clip | IfPartial::Fail => Err(Error::PartlyPresent(Box::new(overlap)).into()),
        }
    }
}

impl Work {
    #[inline]
    pub(super) fn plan_copy(&mut self, table: &Table, item: usize, slot: &Slot, direction: Direction) {
        if !slot.range.is_empty() {
            let first_hole = self.holes.len();
            table[slot.entry].list_holes(slot.range, &mut self.holes);
            self.copies.push(PlannedCopy { item, direction, holes: first_hole..self.holes.len() });
        }
    }

    /// Keeps the memory of settled entries alive while the lock is released, even if another thread unmaps them.
    #[inline]
    pub(super) fn pin(&mut self, table: &mut Table, slots: &[Slot]) {
        let pointers = self.links.iter().map(|link| &link.pointer);
        for slot in slots.iter().chain(pointers).filter(|slot| slot.presence == Presence::Present) {
            table[slot.entry].pins += 1;
            self.pinned.push(slot.entry);
        }
    }

    #[inline]
    pub(super) fn unpin(&mut self, table: &mut Table) {
        self.orphans.extend(self.pinned.drain(..).filter_map(|id| table.unpin(id)));
    }

    /// Orders `queue` after the work of other queues that the plan depends on.
    #[inline]
    pub(super) fn await_prerequisites(&mut self, queue: &Queue) {
        while let Some(event) = self.prerequisites.pop() {
            queue.wait_for(&event);
        }
    }

    /// # Safety
    /// The slot's host range must be valid until the copy has finished, and its entry pinned or owned by this batch.
    #[inline]
    pub(super) unsafe fn submit_copy(
        &self,
        copy: &PlannedCopy,
        slot: &Slot,
        item: &Item,
        queue: &Queue,
        listener: &Listener,
    ) -> Result<()> {
        let (host, device) = (Place::Host(slot.range.start), Place::Device(queue.device(), slot.address));
        let (bytes, holes, label) = (slot.range.len(), &self.holes[copy.holes.clone()], item.label);
        // SAFETY: the caller vouches for both ends, and releases are ordered after the copy.
        unsafe {
            match (copy.direction, item.source) {
                _ if slot.is_shared() => Ok(()),
                (Direction::ToDevice, Source::Fleeting) => {
                    queue.write_around(slot.address, slot.range, holes, label, listener)
                }
                (Direction::ToDevice, Source::Lasting) => {
                    queue.copy_around(device, host, bytes, holes, label, listener)
                }
                (Direction::ToHost, _) => queue.copy_around(host, device, bytes, holes, label, listener),
            }
        }
    }

    /// Submits every planned copy, even after one fails, so that as little as possible is lost.
    ///
    /// # Safety
    /// As for [`Self::submit_copy`].
    #[inline]
    pub(super) unsafe fn submit_copies(
        &self,
        items: &[Item],
        slots: &[Slot],
        queue: &Queue,
        listener: &Listener,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for copy in &self.copies {
            // SAFETY: the caller's promise is the one needed.
            let submitted = unsafe { self.submit_copy(copy, &slots[copy.item], &items[copy.item], queue, listener) };
            if submitted.is_err() && outcome.is_ok() {
                outcome = submitted;
            }
        }
        outcome
    }

    /// Reports and releases what has left the table, and ends the call. The lock must not be held.
    #[inline]
    pub(super) fn finish(&mut self, queue: &Queue, listener: &Listener) {
        self.copies.clear();
        self.holes.clear();
        self.links.clear();
        if !self.departures.is_empty() || !self.orphans.is_empty() {
            self.release_departed(queue, listener);
        }
    }

    fn release_departed(&mut self, queue: &Queue, listener: &Listener) {
        let device = queue.device();
        for &Departure { range, address, label, is_owned, .. } in &self.departures {
            listener.announce(EventMask::MAPPING, || Operation::Unmap { device, range, address, label });
            if is_owned {
                let (host, bytes) = (Some(range.start), range.len());
                listener.announce(EventMask::MEMORY, || Operation::Release { device, bytes, host, address, label });
            }
        }
        let departed = self.departures.drain(..).filter_map(|departure| departure.allocation);
        queue.return_memory(departed.chain(self.orphans.drain(..)));
    }
}

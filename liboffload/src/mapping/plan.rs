//! The steps that entries, exits and updates have in common.

use super::batch::{Departure, Direction, PlannedCopy, Slot, Work};
use super::entry::{Entry, Stamp, State};
use super::footprint::Effect;
use super::table::{Copier, EntryId, Found, Table};
use super::{IfAbsent, IfPartial, Item, Obstacle, Presence, Shared, Source};
use crate::sync::ThreadToken;
use crate::{Error, EventMask, HostRange, ListenerRef, Operation, Overlap, Place, Queue, Result};

impl Table {
    /// Describes `range` of entry `id`, unless another batch is changing that entry.
    #[inline(always)]
    pub(super) fn slot(&self, id: EntryId, range: HostRange, stamp: Stamp) -> Result<Slot, Obstacle> {
        let entry = &self[id];
        let slot = Slot::found(range, entry.address.rebase(entry.range.start, range.start), id, Presence::Present);
        match entry.state {
            State::Ready => Ok(slot),
            _ if entry.is_arriving_with(stamp) => {
                Ok(Slot { arrival: entry.arrival, presence: Presence::Created, ..slot })
            }
            _ => Err(Obstacle::Busy { owner: entry.owner, range }),
        }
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
            Found::Nowhere(_) if item.if_absent == IfAbsent::Fail => Err(self.not_present(item).into()),
            Found::Nowhere(_) => Ok(Slot::absent(item.range)),
        }
    }

    #[cold]
    pub(super) fn not_present(&self, item: &Item) -> Error {
        Error::NotPresent { device: self.device(), range: item.range, label: item.label }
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
            IfPartial::Clip if !self.overlaps_another(range, id) => Ok(clipped),
            IfPartial::Enclose if range.contains(entry.range) && !self.overlaps_another(range, id) => Ok(clipped),
            _ if item.passes_over_shared && self.overlaps_only_shared(range, stamp, work)? => Ok(Slot::absent(range)),
            IfPartial::Enclose | IfPartial::Skip => {
                work.skipped.push((index, overlap));
                Ok(Slot::absent(range))
            }
            IfPartial::Clip | IfPartial::Fail => Err(Error::PartlyPresent(Box::new(overlap)).into()),
        }
    }

    fn overlaps_only_shared(&self, mut range: HostRange, stamp: Stamp, work: &Work) -> Result<bool, Obstacle> {
        while let (false, Found::Inside(id) | Found::Partly(id)) = (range.is_empty(), self.find(range)) {
            let slot = self.slot(id, self[id].range, stamp)?;
            if !work.arrivals.get(slot.arrival as usize).map_or(slot.is_shared(), |arrival| arrival.fit.is_none()) {
                return Ok(false);
            }
            range.end = self[id].range.start.max(range.start);
        }
        Ok(true)
    }
}

impl Work {
    #[inline(always)]
    pub(super) fn plan_copy(&mut self, entry: &Entry, item: usize, range: HostRange, direction: Direction) {
        if !range.is_empty() {
            let holes = if entry.has_attached() { self.list_holes(entry, range) } else { [0; 2] };
            self.copies.push(PlannedCopy { item: item as u32, direction, holes });
        }
    }

    #[inline(always)]
    pub(super) fn plan_download(&mut self, shared: &mut Shared, item: usize, slot: &Slot) {
        if !slot.range.is_empty() && !shared.read_only.contains(slot.range) {
            self.plan_pinned_copy(&mut shared.table[slot.entry], item, slot, Direction::ToHost);
        }
    }

    #[inline(always)]
    pub(super) fn plan_pinned_copy(&mut self, entry: &mut Entry, item: usize, slot: &Slot, direction: Direction) {
        if !slot.range.is_empty() {
            self.plan_copy(entry, item, slot.range, direction);
            self.pin_for_copy(entry, slot);
        }
    }

    #[inline(never)]
    fn list_holes(&mut self, entry: &Entry, range: HostRange) -> [u32; 2] {
        let first = self.holes.len();
        entry.list_holes(range, &mut self.holes);
        [first, self.holes.len()].map(|index| u32::try_from(index).expect("a batch has fewer than 2^32 pointers"))
    }

    /// Keeps the memory of a settled entry alive while the lock is released, even if another thread unmaps it.
    #[inline(always)]
    pub(super) fn pin(&mut self, entry: &mut Entry, id: EntryId) {
        if entry.state == State::Ready {
            entry.pins += 1;
            self.pinned.push(id);
        }
    }

    /// Pins the entry of a slot that is to be copied, if it is settled.
    #[inline(always)]
    pub(super) fn pin_for_copy(&mut self, entry: &mut Entry, slot: &Slot) {
        if entry.state == State::Ready {
            self.pin(entry, slot.entry);
            self.copied_span = Some(self.copied_span.map_or(slot.range, |span| span.hull(slot.range)));
        }
    }

    /// Makes new attachments in what is pinned for copying wait until it is unpinned.
    #[inline(always)]
    pub(super) fn begin_copying(&self, table: &mut Table) {
        if let Some(span) = self.copied_span {
            table.copiers.push(Copier { owner: ThreadToken::current(), span });
        }
    }

    /// What the planned copies do, for noting as queued work.
    pub(super) fn copied(&self, slots: &[Slot]) -> impl Iterator<Item = (Effect, HostRange)> {
        self.copies.iter().map(|copy| (Effect::Copies, slots[copy.item as usize].range))
    }

    /// The memory of a range that was removed meanwhile is left to the last batch that unpins it. That must wait for
    /// other queues' work on it, as the batch that removed it did.
    #[inline(always)]
    pub(super) fn unpin(&mut self, Shared { table, in_flight, .. }: &mut Shared, queue: &Queue) {
        if let Some(copier) = self.copied_span.take().map(|span| Copier { owner: ThreadToken::current(), span })
            && let Some(index) = table.copiers.iter().position(|&other| other == copier)
        {
            table.copiers.swap_remove(index);
        }
        while let Some(id) = self.pinned.pop() {
            if let Some(orphan) = table.unpin(id) {
                self.orphans.push(orphan);
                let conflicts = [(Effect::Uses, table[id].range)].into_iter();
                in_flight.list_prerequisites(queue, conflicts, &mut self.prerequisites);
            }
        }
    }

    /// Lists the work of other queues that must finish before `queue` uses `slots`, attaches pointers and removes
    /// the ranges that are leaving.
    #[inline(always)]
    pub(super) fn list_prerequisites(&mut self, shared: &mut Shared, queue: &Queue, slots: &[Slot]) {
        #[inline(never)]
        fn search(work: &mut Work, Shared { table, in_flight, .. }: &mut Shared, queue: &Queue, slots: &[Slot]) {
            let used = slots.iter().map(|slot| (Effect::Changes, table.reach(slot)));
            let attached = work
                .links
                .iter()
                .map(|link| (if link.needs_writing { Effect::Copies } else { Effect::Changes }, link.pointer.range));
            let leaving = work.leaving.iter().map(|&id| (Effect::Uses, table[id].range));
            in_flight.list_prerequisites(queue, used.chain(attached).chain(leaving), &mut work.prerequisites);
        }
        if !shared.in_flight.is_empty() {
            search(self, shared, queue, slots);
        }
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
    #[inline(always)]
    pub(super) unsafe fn submit_copy(
        &self,
        copy: PlannedCopy,
        slot: &Slot,
        item: &Item,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        if !queue.works_inline() || copy.holes[0] != copy.holes[1] || slot.is_shared() {
            // SAFETY: the caller's promise is the one needed.
            return unsafe { self.submit_any_copy(copy, slot, item, queue, listener) }.map_err(Box::new);
        }
        let (host, device) = (Place::Host(slot.range.start), Place::Device(queue.device(), slot.address));
        // SAFETY: as above.
        unsafe {
            match copy.direction {
                Direction::ToDevice => queue.copy_inline(device, host, slot.range.len(), &item.label, listener),
                Direction::ToHost => queue.copy_inline(host, device, slot.range.len(), &item.label, listener),
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn submit_any_copy(
        &self,
        copy: PlannedCopy,
        slot: &Slot,
        item: &Item,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<()> {
        let (host, device) = (Place::Host(slot.range.start), Place::Device(queue.device(), slot.address));
        let holes = &self.holes[copy.holes[0] as usize..copy.holes[1] as usize];
        let (bytes, label) = (slot.range.len(), item.label);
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
        &mut self,
        items: &[Item],
        slots: &[Slot],
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        self.drop_repeated_copies(items, slots);
        let mut outcome = Ok(());
        for &copy in &self.copies {
            let index = copy.item as usize;
            // SAFETY: the caller's promise is the one needed.
            if let Err(error) = unsafe { self.submit_copy(copy, &slots[index], &items[index], queue, listener) } {
                outcome = outcome.and(Err(error));
            }
        }
        outcome
    }

    /// Reports and releases what has left the table, and ends the call. The lock must not be held.
    #[inline]
    pub(super) fn finish(&mut self, queue: &Queue, listener: &ListenerRef<'_>) {
        self.copies.clear();
        self.holes.clear();
        self.links.clear();
        if !self.departures.is_empty() || !self.orphans.is_empty() {
            self.release_departed(queue, listener);
        }
    }

    #[inline]
    fn release_departed(&mut self, queue: &Queue, listener: &ListenerRef<'_>) {
        if listener.wants(EventMask::MAPPING | EventMask::MEMORY) {
            self.announce_departed(queue, listener);
        }
        let owned = |departure: &Departure| Some(departure.fit.filter(|_| !departure.is_pinned)?.at(departure.address));
        queue.return_memory(self.departures.iter().filter_map(owned));
        self.departures.clear();
        if !self.orphans.is_empty() {
            queue.return_memory(self.orphans.drain(..));
        }
    }

    #[inline(never)]
    fn announce_departed(&self, queue: &Queue, listener: &ListenerRef<'_>) {
        let device = queue.device();
        for &Departure { range, address, label, fit, .. } in &self.departures {
            listener.announce(EventMask::MAPPING, Some(queue.id()), || Operation::Unmap {
                device,
                range,
                address,
                label,
            });
            if fit.is_some() {
                let (host, bytes) = (Some(range.start), range.len());
                listener.announce(EventMask::MEMORY, Some(queue.id()), || Operation::Release {
                    device,
                    bytes,
                    host,
                    address,
                    label,
                });
            }
        }
    }
}

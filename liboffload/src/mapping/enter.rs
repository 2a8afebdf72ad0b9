//! Maps a batch.

use super::batch::{Arrival, Departure, Direction, LastCall, PlannedCopy, Raised, Slot, Work};
use super::entry::{Entry, Stamp, State, Storage};
use super::footprint::Effect;
use super::sorted::Gap;
use super::table::{EntryId, Found, Table};
use super::{
    Attachment, Batch, Counter, DataEnvironment, Holder, IfAbsent, Item, Obstacle, Presence, Release, Shared, Transfer,
};
use crate::memory::{Fit, Request};
use crate::sync::ThreadToken;
use crate::{DevicePtr, Error, EventMask, ListenerRef, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Raises the items' counters, creates and uploads what they ask for, and then attaches pointers.
    ///
    /// Absent items that overlap each other become one range. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is uploaded must be readable until the copy has finished.
    pub unsafe fn enter(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        self.device.expect_same(queue.running())?;
        batch.forget_last_call();
        let (mut shared, ()) = self.when_settled(|shared| plan(&mut shared.table, self.holder, batch))?;
        if batch.is_brief && !queue.works_inline() {
            shared.keep_uncounted(batch);
        }
        let Batch { slots, work, .. } = batch;
        work.list_prerequisites(&mut shared, queue, slots);
        if !work.links.is_empty() {
            work.claim_pointers(&mut shared.table);
        }
        if work.arrivals.is_empty() && work.copies.is_empty() && work.written_links().next().is_none() {
            if batch.is_brief && queue.works_inline() && work.links.is_empty() {
                shared.lend(batch, queue);
            }
            drop(shared);
            batch.work.raised.clear();
            batch.work.links.clear();
            batch.work.await_prerequisites(queue);
        } else {
            pin_written(&mut shared.table, slots, work);
            drop(shared);
            // SAFETY: the caller's promise is the one needed.
            unsafe { self.carry_out_entry(batch, queue, &listener) }.map_err(|error| *error)?;
        }
        batch.last_call = LastCall::Entry;
        Ok(())
    }

    #[inline(always)]
    unsafe fn carry_out_entry(
        &self,
        batch: &mut Batch,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        batch.work.await_prerequisites(queue);
        // SAFETY: the caller vouches for the host ranges.
        let outcome = unsafe { fill_device(batch, queue, listener) };
        let Batch { slots, work, kept, .. } = batch;
        let submitted = self.checkpoint(queue);
        let mut shared = self.lock();
        // Also after a failure, since some of it may be on the queue.
        if let Some(checkpoint) = &submitted {
            let arrived = work.arrivals.iter().map(|arrival| arrival.range);
            let changed = arrived.chain(work.written_links().map(|link| link.pointer.range));
            shared.in_flight.add(checkpoint, changed.map(|range| (Effect::Changes, range)).chain(work.copied(slots)));
        }
        if outcome.is_ok() {
            publish(&mut shared, work);
        } else {
            if kept.table == shared.number {
                work.pinned.append(&mut kept.entries);
            }
            roll_back(&mut shared, self.holder, queue, work);
            slots.clear();
        }
        self.conclude(shared, work, queue, listener);
        outcome
    }
}

/// Pins the ranges that were there before the batch, and that it is about to write to.
#[inline(always)]
fn pin_written(table: &mut Table, slots: &[Slot], work: &mut Work) {
    for index in 0..work.copies.len() {
        let slot = &slots[work.copies[index].item as usize];
        if !slot.is_arriving() {
            work.pin_for_copy(&mut table[slot.entry], slot);
        }
    }
    work.begin_copying(table);
    for index in 0..work.links.len() {
        let id = work.links[index].pointer.entry;
        work.pin(&mut table[id], id);
    }
}

/// Why an attempt at a plan was given up.
enum Setback {
    Obstacle(Obstacle),
    /// An item extends a range that an earlier item of the batch creates.
    ItemsOverlap,
}

impl From<Obstacle> for Setback {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

/// Leaves the table as it was if it fails.
#[inline(always)]
fn plan(table: &mut Table, holder: Holder, batch: &mut Batch) -> Result<(), Obstacle> {
    let mut merged = Vec::new();
    loop {
        let Batch { items, attachments, slots, work, .. } = batch;
        let mut planner = Planner { stamp: table.new_stamp(), owner: ThreadToken::current(), table, holder, work };
        let Err(setback) = planner.plan(&merged, items, attachments, slots) else { return Ok(()) };
        planner.undo();
        slots.clear();
        match setback {
            Setback::Obstacle(obstacle) => return Err(obstacle),
            Setback::ItemsOverlap => merged = merge_absent(table, items),
        }
    }
}

/// The ranges to create, with overlapping ones joined. No item extends one of them, so one more attempt is enough.
#[cold]
fn merge_absent(table: &Table, items: &[Item]) -> Vec<Item> {
    let is_new = |item: &&Item| item.creates().is_some() && matches!(table.find(item.range), Found::Nowhere(_));
    let mut merged: Vec<Item> = items.iter().filter(is_new).copied().collect();
    merged.sort_by_key(|item| item.range.start);
    merged.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range = earlier.range.hull(later.range);
        }
        overlaps
    });
    merged
}

struct Planner<'a> {
    table: &'a mut Table,
    holder: Holder,
    stamp: Stamp,
    owner: ThreadToken,
    work: &'a mut Work,
}

impl Planner<'_> {
    #[inline(always)]
    fn plan(
        &mut self,
        merged: &[Item],
        items: &[Item],
        attachments: &[Attachment],
        slots: &mut Vec<Slot>,
    ) -> Result<(), Setback> {
        slots.clear();
        self.work.skipped.clear();
        for item in merged {
            self.create_merged(item);
        }
        let mut has_misses = false;
        for (index, item) in items.iter().enumerate() {
            let range = item.range;
            match (self.table.find(range), item.creates()) {
                (Found::Nowhere(gap), Some(counter)) => {
                    let arrival = self.work.arrivals.len() as u32;
                    let id = self.create(gap, item, Some(counter));
                    slots.push(Slot { arrival, ..Slot::found(range, DevicePtr(0), id, Presence::Created) });
                    if item.upload != Transfer::Never {
                        self.work.copies.push(PlannedCopy {
                            item: index as u32,
                            direction: Direction::ToDevice,
                            holes: [0; 2],
                        });
                    }
                }
                (Found::Inside(id), _) if self.table[id].state == State::Ready => {
                    let entry = &self.table[id];
                    let slot =
                        Slot::found(range, entry.address.rebase(entry.range.start, range.start), id, Presence::Present);
                    slots.push(slot);
                    self.take(index, item, &slot);
                }
                (found, _) => has_misses |= self.plan_unusual(index, item, found, merged.is_empty(), slots)?,
            }
        }
        if has_misses {
            self.look_again(items, slots)?;
        }
        for attachment in attachments {
            self.work.links.extend(self.table.plan_link(attachment, self.stamp)?);
        }
        Ok(())
    }

    /// Gives whether the item was found nowhere.
    #[inline(never)]
    fn plan_unusual(
        &mut self,
        index: usize,
        item: &Item,
        found: Found,
        may_merge: bool,
        slots: &mut Vec<Slot>,
    ) -> Result<bool, Setback> {
        let slot = match found {
            Found::Partly(id)
                if may_merge && item.creates().is_some() && self.table[id].is_arriving_with(self.stamp) =>
            {
                return Err(Setback::ItemsOverlap);
            }
            // Presence is about the time before the batch.
            Found::Inside(id) if item.if_absent == IfAbsent::Fail && self.table[id].is_arriving_with(self.stamp) => {
                return Err(Obstacle::from(self.table.not_present(item)).into());
            }
            _ => self.table.resolve((index, item), found, self.stamp, self.work)?,
        };
        slots.push(slot);
        self.take(index, item, &slot);
        Ok(matches!(found, Found::Nowhere(_)))
    }

    /// An item that creates nothing may lie in, or point near, a range that a later item created.
    fn look_again(&mut self, items: &[Item], slots: &mut [Slot]) -> Result<(), Obstacle> {
        for (index, (item, slot)) in items.iter().zip(slots).enumerate().filter(|(_, (_, slot))| !slot.is_mapped()) {
            if item.range.is_empty() {
                *slot = self.table.slot_for_pointer(item.range.start, self.stamp)?;
            } else if let Found::Inside(id) = self.table.find(item.range) {
                *slot = self.table.slot(id, item.range, self.stamp)?;
            }
            self.take(index, item, slot);
        }
        Ok(())
    }

    #[cold]
    fn create_merged(&mut self, item: &Item) {
        if let Found::Nowhere(gap) = self.table.find(item.range) {
            self.create(gap, item, None);
        }
    }

    #[inline(always)]
    fn create(&mut self, gap: Gap, item: &Item, counter: Option<Counter>) -> EntryId {
        let (&Item { range, base, alignment, label, if_absent, .. }, arrival) = (item, self.work.arrivals.len() as u32);
        let (stamp, owner) = (self.stamp, self.owner);
        let id = self.table.insert(gap, range, || Entry::new(range, base, label, State::Arriving, stamp));
        let entry = &mut self.table[id];
        (entry.owner, entry.arrival) = (owner, arrival);
        if let Some(counter) = counter {
            entry.first_move(counter, stamp);
            entry.raise(self.holder, counter);
        }
        let fit = (if_absent != IfAbsent::Share).then(|| Fit::mirroring(range, base, alignment.into()));
        self.work.arrivals.push(Arrival { entry: id, range, label, fit, address: DevicePtr(0) });
        id
    }

    /// Counts an item, and plans its upload.
    #[inline(always)]
    fn take(&mut self, index: usize, item: &Item, slot: &Slot) {
        if !slot.is_mapped() {
            return;
        }
        let entry = &mut self.table[slot.entry];
        if let Some(counter) = item.counter
            && entry.first_move(counter, self.stamp)
        {
            entry.raise(self.holder, counter);
            self.work.raised.push(Raised { entry: slot.entry, generation: entry.generation, counter });
        }
        if let (Transfer::Always, _) | (Transfer::OnChange, Presence::Created) = (item.upload, slot.presence) {
            self.work.plan_copy(entry, index, slot.range, Direction::ToDevice);
        }
    }

    #[cold]
    fn undo(&mut self) {
        for Raised { entry, counter, .. } in self.work.raised.drain(..) {
            self.table[entry].lower(self.holder, counter, Release::One);
        }
        for arrival in self.work.arrivals.drain(..) {
            self.table.remove(arrival.entry);
        }
        self.work.copies.clear();
        self.work.holes.clear();
        self.work.links.clear();
    }
}

/// Allocates, uploads and attaches. Each range is allocated just before its first upload.
///
/// # Safety
/// The host ranges of the planned copies must be readable.
#[inline(always)]
unsafe fn fill_device(batch: &mut Batch, queue: &Queue, listener: &ListenerRef<'_>) -> Result<(), Box<Error>> {
    let Batch { items, slots, work, .. } = batch;
    let mut has_memory = true;
    work.links_begun = 0;
    if !work.arrivals.is_empty() {
        let mut pool = queue.running().memory.pool();
        for arrival in &mut work.arrivals {
            arrival.address = arrival.fit.and_then(|fit| pool.reuse(fit)).unwrap_or_default();
            has_memory &= arrival.address.0 != 0;
        }
    }
    let is_silent = has_memory && !listener.wants(EventMask::MEMORY | EventMask::MAPPING) && !queue.is_recording();
    work.announced = if is_silent { work.arrivals.len() } else { 0 };
    work.drop_repeated_copies(items, slots);
    for index in 0..work.copies.len() {
        let copy = work.copies[index];
        let slot = &mut slots[copy.item as usize];
        if slot.is_arriving() {
            allocate(work, slot.arrival as usize + 1, queue, listener)?;
            locate(slot, &work.arrivals);
        }
        // SAFETY: the caller vouches for the host range, and the entry is arriving or pinned.
        unsafe { work.submit_copy(copy, slot, &items[copy.item as usize], queue, listener) }?;
    }
    allocate(work, work.arrivals.len(), queue, listener)?;
    slots.iter_mut().for_each(|slot| locate(slot, &work.arrivals));
    for link in &mut work.links {
        work.links_begun += 1;
        locate(&mut link.pointer, &work.arrivals);
        locate(&mut link.target, &work.arrivals);
        if link.needs_writing && !link.pointer.is_shared() {
            // SAFETY: the pointer lies inside an entry that is arriving or pinned.
            unsafe { queue.write(link.pointer.address, &link.device_value().0.to_ne_bytes(), link.label, *listener) }?;
        }
    }
    Ok(())
}

/// Gives the first `count` arrivals their memory, and announces them.
#[inline(always)]
fn allocate(work: &mut Work, count: usize, queue: &Queue, listener: &ListenerRef<'_>) -> Result<(), Box<Error>> {
    #[inline(never)]
    fn allocate_one(arrival: &mut Arrival, queue: &Queue, listener: &ListenerRef<'_>) -> Result<(), Box<Error>> {
        let Arrival { range, label, fit, address: reused, .. } = *arrival;
        let address = match fit {
            Some(fit) => queue.take_memory(
                Request { fit, bytes: range.len(), host: Some(range.start), label },
                reused,
                listener,
            )?,
            None => DevicePtr(range.start),
        };
        arrival.address = address;
        listener.announce(EventMask::MAPPING, Some(queue.id()), || Operation::Map {
            device: queue.device(),
            range,
            address,
            label,
        });
        Ok(())
    }
    while work.announced < count {
        allocate_one(&mut work.arrivals[work.announced], queue, listener)?;
        work.announced += 1;
    }
    Ok(())
}

/// Fills in the address of a slot whose entry has just been given memory.
#[inline(always)]
fn locate(slot: &mut Slot, arrivals: &[Arrival]) {
    if let Some(arrival) = arrivals.get(slot.arrival as usize) {
        slot.address = arrival.address.rebase(arrival.range.start, slot.range.start);
    }
}

#[inline(always)]
fn publish(shared: &mut Shared, work: &mut Work) {
    work.raised.clear();
    for arrival in &work.arrivals {
        let entry = &mut shared.table[arrival.entry];
        (entry.state, entry.address) = (State::Ready, arrival.address);
        entry.storage = arrival.fit.map_or(Storage::None, Storage::Owned);
    }
    work.arrivals.clear();
    if !work.links.is_empty() {
        work.publish_pointers(shared);
    }
}

#[cold]
fn roll_back(shared: &mut Shared, holder: Holder, queue: &Queue, work: &mut Work) {
    shared.recall();
    work.give_up_pointers(&mut shared.table);
    for Raised { entry: id, generation, counter } in work.raised.drain(..) {
        let entry = &mut shared.table[id];
        if entry.generation == generation {
            entry.lower(holder, counter, Release::One);
            // Another thread let go of it meanwhile.
            if entry.is_abandoned() {
                entry.state = State::Leaving;
                work.leaving.push(id);
            }
        }
    }
    work.links.clear();
    work.list_prerequisites(shared, queue, &[]);
    let table = &mut shared.table;
    work.remove_leaving(table);
    for (index, Arrival { entry, range, label, fit, address }) in work.arrivals.drain(..).enumerate() {
        table.remove(entry);
        if index < work.announced {
            work.departures.push(Departure { range, address, label, fit, is_pinned: false });
        } else if address.0 != 0 {
            work.orphans.extend(fit.map(|fit| fit.at(address)));
        }
    }
}

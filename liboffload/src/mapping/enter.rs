//! Maps a batch.

use super::batch::{Arrival, Departure, Direction, LastCall, Link, Slot, Work};
use super::entry::{Entry, POINTER_BYTES, Stamp, State, Storage};
use super::in_flight::Effect;
use super::table::{EntryId, Found, Table};
use super::{
    Attach, Attachment, Batch, DataEnvironment, Holder, IfAbsent, Item, Obstacle, Presence, Release, Transfer,
};
use crate::memory::Request;
use crate::sync::ThreadToken;
use crate::{DevicePtr, EventMask, HostRange, Listener, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Raises the items' counters, creates and uploads what they ask for, and then attaches pointers.
    ///
    /// Absent items that overlap each other become one range. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is uploaded must be readable until the copy has finished.
    #[inline]
    pub unsafe fn enter(&self, batch: &mut Batch, queue: &Queue, listener: Listener) -> Result<()> {
        self.device.expect_same(queue.running())?;
        batch.last_call = LastCall::Other;
        let (mut shared, ()) = self.when_settled(|shared| plan(&mut shared.table, self.holder, batch))?;
        let Batch { slots, work, .. } = batch;
        shared.in_flight.list_prerequisites(queue, slots, &[], &mut work.prerequisites);
        if work.arrivals.is_empty() && work.copies.is_empty() && work.links.is_empty() {
            drop(shared);
            work.raised.clear();
            work.await_prerequisites(queue);
        } else {
            work.pin(&mut shared.table, slots);
            for link in work.links.iter().filter(|link| link.needs_writing) {
                shared.table[link.pointer.entry].attach(link.pointer.range.start).value = None;
            }
            drop(shared);
            // SAFETY: the caller's promise is the one needed.
            unsafe { self.carry_out_entry(batch, queue, &listener) }?;
        }
        batch.last_call = LastCall::Entry;
        Ok(())
    }

    unsafe fn carry_out_entry(&self, batch: &mut Batch, queue: &Queue, listener: &Listener) -> Result<()> {
        batch.work.await_prerequisites(queue);
        // SAFETY: the caller vouches for the host ranges.
        let outcome = unsafe { fill_device(batch, queue, listener) };
        let Batch { slots, work, .. } = batch;
        let submitted = queue.record();
        let mut shared = self.lock();
        if outcome.is_ok() {
            let arrived = work.arrivals.iter().map(|arrival| arrival.range);
            let changed =
                arrived.chain(work.links.iter().filter(|link| link.needs_writing).map(|link| link.pointer.range));
            shared.in_flight.add(queue, &submitted, Effect::Changes, changed);
            shared.in_flight.add_uses(queue, &submitted, slots);
            publish(&mut shared.table, work);
        } else {
            roll_back(&mut shared.table, self.holder, work);
            slots.clear();
        }
        work.unpin(&mut shared.table);
        self.announce_settled(shared);
        work.finish(queue, listener);
        outcome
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
#[inline]
fn plan(table: &mut Table, holder: Holder, batch: &mut Batch) -> Result<(), Obstacle> {
    let mut merged = Vec::new();
    loop {
        let Batch { items, attachments, slots, work, .. } = batch;
        let mut planner = Planner { stamp: table.new_stamp(), table, holder, work };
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
    let is_new = |item: &&Item| item.creates().is_some() && matches!(table.find(item.range), Found::Nowhere);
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
    work: &'a mut Work,
}

impl Planner<'_> {
    #[inline]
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
            self.create(item);
        }
        let mut has_misses = false;
        for (index, item) in items.iter().enumerate() {
            let found = match self.table.find(item.range) {
                Found::Nowhere if item.creates().is_some() => Found::Inside(self.create(item)),
                Found::Partly(id) if merged.is_empty() && item.creates().is_some() && self.is_arriving(id) => {
                    return Err(Setback::ItemsOverlap);
                }
                // Presence is about the time before the batch.
                Found::Inside(id) if item.if_absent == IfAbsent::Fail && self.is_arriving(id) => Found::Nowhere,
                found => found,
            };
            // Apart from the other cases, whose result comes through memory and would stall this one.
            if let Found::Inside(id) = found {
                slots.push(self.table.slot(id, item.range, self.stamp)?);
            } else {
                slots.push(self.table.resolve((index, item), found, self.stamp, self.work)?);
                has_misses |= matches!(found, Found::Nowhere);
            }
            self.take(index, item, &slots[index]);
        }
        if has_misses {
            self.look_again(items, slots)?;
        }
        for attachment in attachments {
            self.plan_attachment(attachment)?;
        }
        Ok(())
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

    #[inline]
    fn is_arriving(&self, id: EntryId) -> bool {
        matches!(self.table[id].state, State::Arriving { .. }) && self.table[id].is_stamped(self.stamp)
    }

    fn create(&mut self, &Item { range, base, alignment, label, if_absent, .. }: &Item) -> EntryId {
        let state = State::Arriving { owner: ThreadToken::current(), arrival: self.work.arrivals.len() as u32 };
        let entry = self.table.insert(Entry::new(range, base, label, state, self.stamp));
        let request = (if_absent != IfAbsent::Share).then(|| Request::mirroring(range, base, alignment.into()));
        self.work.arrivals.push(Arrival { entry, range, label, request, address: None, allocation: None });
        entry
    }

    /// Counts an item, and plans its upload.
    #[inline]
    fn take(&mut self, index: usize, item: &Item, slot: &Slot) {
        if !slot.is_mapped() {
            return;
        }
        let entry = &mut self.table[slot.entry];
        if let Some(counter) = item.counter
            && entry.first_move(counter, self.stamp)
        {
            entry.raise(self.holder, counter);
            self.work.raised.push((slot.entry, counter));
        }
        if let (Transfer::Always, _) | (Transfer::OnChange, Presence::Created) = (item.upload, slot.presence) {
            self.work.plan_copy(self.table, index, slot, Direction::ToDevice);
        }
    }

    fn plan_attachment(&mut self, attachment: &Attachment) -> Result<(), Obstacle> {
        let Attachment { value: host_value, label, when, .. } = *attachment;
        let Some(range) = HostRange::new(attachment.pointer, POINTER_BYTES) else { return Ok(()) };
        let Found::Inside(id) = self.table.find(range) else { return Ok(()) };
        let pointer = self.table.slot(id, range, self.stamp)?;
        let target = self.table.slot_for_pointer(attachment.target, self.stamp)?;
        let is_new = pointer.arrival.is_some() || target.arrival.is_some();
        let is_wanted = match when {
            Attach::OnChange => target.presence != Presence::Absent && is_new,
            Attach::IfPresent => target.presence != Presence::Absent,
            Attach::Always => true,
            Attach::Counted => target.is_mapped(),
        };
        let known = self.table[id].attached(range.start);
        let needs_writing = is_new || known.and_then(|known| known.value) != Some(Link::value(&target, host_value));
        let is_done = !needs_writing && when != Attach::Counted && known.is_some_and(|known| known.is_lasting);
        if is_wanted && !is_done {
            self.work.links.push(Link {
                pointer,
                target,
                host_value,
                label,
                when,
                was_attached: known.is_some(),
                needs_writing,
            });
        }
        Ok(())
    }

    #[cold]
    fn undo(&mut self) {
        for (id, counter) in self.work.raised.drain(..) {
            self.table[id].lower(self.holder, counter, Release::One);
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
unsafe fn fill_device(batch: &mut Batch, queue: &Queue, listener: &Listener) -> Result<()> {
    let Batch { items, slots, work, .. } = batch;
    if !work.arrivals.is_empty() {
        let requests = work.arrivals.iter_mut().filter_map(|arrival| Some((arrival.request?, &mut arrival.allocation)));
        queue.running().memory.reuse_many(requests);
    }
    let mut allocated = 0;
    for index in 0..work.copies.len() {
        let item = work.copies[index].item;
        let needed = slots[item].arrival.map_or(0, |arrival| arrival as usize + 1).max(allocated);
        allocate(&mut work.arrivals[allocated..needed], queue, listener)?;
        allocated = needed;
        locate(&mut slots[item], &work.arrivals);
        // SAFETY: the caller vouches for the host range, and the entry is arriving or pinned.
        unsafe { work.submit_copy(&work.copies[index], &slots[item], &items[item], queue, listener) }?;
    }
    allocate(&mut work.arrivals[allocated..], queue, listener)?;
    slots.iter_mut().for_each(|slot| locate(slot, &work.arrivals));
    for link in &mut work.links {
        locate(&mut link.pointer, &work.arrivals);
        locate(&mut link.target, &work.arrivals);
        if link.needs_writing && !link.pointer.is_shared() {
            // SAFETY: the pointer lies inside an entry that is arriving or pinned.
            unsafe { queue.write(link.pointer.address, &link.device_value().0.to_ne_bytes(), link.label, *listener) }?;
        }
    }
    Ok(())
}

#[inline]
fn allocate(arrivals: &mut [Arrival], queue: &Queue, listener: &Listener) -> Result<()> {
    for arrival in arrivals {
        let Arrival { range, label, request, .. } = *arrival;
        let address = match request {
            Some(request) => {
                let allocation = queue.take_memory(request, arrival.allocation.take(), label, listener)?;
                arrival.allocation.insert(allocation).address()
            }
            None => DevicePtr(range.start),
        };
        arrival.address = Some(address);
        listener.announce(EventMask::MAPPING, || Operation::Map { device: queue.device(), range, address, label });
    }
    Ok(())
}

/// Fills in the address of a slot whose entry has just been given memory.
#[inline]
fn locate(slot: &mut Slot, arrivals: &[Arrival]) {
    if let Some(Arrival { range, address: Some(address), .. }) = slot.arrival.map(|at| &arrivals[at as usize]) {
        slot.address = address.rebase(range.start, slot.range.start);
    }
}

fn publish(table: &mut Table, work: &mut Work) {
    work.raised.clear();
    for arrival in work.arrivals.drain(..) {
        let entry = &mut table[arrival.entry];
        (entry.state, entry.address) = (State::Ready, arrival.address.expect("every arrival has its address"));
        entry.storage = arrival.allocation.map_or(Storage::None, Storage::Owned);
    }
    for link in &work.links {
        let known = table[link.pointer.entry].attach(link.pointer.range.start);
        known.value = Some(link.device_value());
        match link.when {
            // A pointer that has been given another target starts its count anew.
            Attach::Counted => known.count = if link.needs_writing { 1 } else { known.count.saturating_add(1) },
            _ => known.is_lasting = true,
        }
    }
}

#[cold]
fn roll_back(table: &mut Table, holder: Holder, work: &mut Work) {
    for (id, counter) in work.raised.drain(..) {
        table[id].lower(holder, counter, Release::One);
        // Another thread let go of it meanwhile.
        if table[id].is_abandoned() {
            work.departures.push(table.remove(id));
        }
    }
    for link in work.links.iter().filter(|link| !link.was_attached) {
        table[link.pointer.entry].detach(link.pointer.range.start);
    }
    for Arrival { entry, range, label, address, allocation, .. } in work.arrivals.drain(..) {
        table.remove(entry);
        let is_owned = allocation.is_some();
        match address {
            Some(address) => work.departures.push(Departure { range, address, label, is_owned, allocation }),
            None => work.orphans.extend(allocation),
        }
    }
}

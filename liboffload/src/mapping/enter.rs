//! Maps a batch.

use super::batch::{Batch, LastCall};
use super::direct::Direct;
use super::environment::DataEnvironment;
use super::lookup::Lookup;
use super::plan::{NewRange, Plan, RaisedCounter};
use super::planner::plan_enter;
use super::{self_wait, side_by_side};
use crate::memory::AllocationRequest;
use crate::table::{Effect, LeaseIndex, Ranges, Release, RemovedRange, State, Storage, Table};
use crate::{DevicePtr, Error, EventMask, ListenerRef, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Raises the items' counters, creates and uploads what they ask for, and then attaches pointers.
    ///
    /// Absent items that overlap each other become one range. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is uploaded must be readable until the copy has finished.
    pub unsafe fn enter(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        self.device.expect_same(queue.started_device())?;
        batch.forget_last_call();
        // SAFETY: the caller's promise is the one needed.
        if unsafe { self.enter_directly(batch, queue, &listener) } == Direct::Done {
            return Ok(());
        }
        let (mut table, _permit) = self.lock_when_ready(|table| {
            let permit = self_wait::check_use(table, batch, queue)?;
            plan_enter(&mut table.ranges, self.lease, batch).map(|()| permit)
        })?;
        if batch.is_brief && !queue.works_inline() {
            table.pin_uncounted(batch);
        }
        let Batch { lookups, plan, .. } = batch;
        plan.list_prerequisites(&mut table, queue, lookups);
        if !plan.pointers.is_empty() {
            plan.claim_pointers(&mut table.ranges);
        }
        if plan.new_ranges.is_empty() && plan.copies.is_empty() && plan.written_pointers().next().is_none() {
            if batch.is_brief && queue.works_inline() && plan.pointers.is_empty() {
                table.fill_cache(batch, queue);
            }
            drop(table);
            batch.plan.raised.clear();
            batch.plan.pointers.clear();
            batch.plan.await_prerequisites(queue);
        } else {
            pin_written(&mut table.ranges, lookups, plan);
            drop(table);
            // SAFETY: the caller's promise is the one needed.
            unsafe { self.execute_enter(batch, queue, &listener) }.map_err(|error| *error)?;
        }
        batch.last_call = LastCall::Enter;
        Ok(())
    }

    #[inline]
    unsafe fn execute_enter(
        &self,
        batch: &mut Batch,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        batch.plan.await_prerequisites(queue);
        // SAFETY: the caller vouches for the host ranges.
        let outcome = unsafe { fill_device(batch, queue, listener) };
        let Batch { lookups, plan, pinned_until_exit, .. } = batch;
        let submitted = self.checkpoint(queue);
        let mut table = self.lock();
        // Also after a failure, since some copies may have been queued.
        if let Some(checkpoint) = &submitted {
            let created = plan.new_ranges.iter().map(|new| new.range);
            let changed = created.chain(plan.written_pointers().map(|planned| planned.pointer.range));
            table.in_flight.add(checkpoint, changed.map(|range| (Effect::Changes, range)).chain(plan.copied(lookups)));
        }
        if outcome.is_ok() {
            publish(&mut table, plan);
        } else {
            if pinned_until_exit.table_id == table.id {
                plan.pinned.append(&mut pinned_until_exit.entries);
            }
            roll_back(&mut table, self.lease, queue, plan);
            lookups.clear();
        }
        self.finish_call(table, plan, queue, listener);
        outcome
    }
}

/// Pins the ranges that were there before the batch, and that it is about to write to.
#[inline]
fn pin_written(ranges: &mut Ranges, lookups: &[Lookup], plan: &mut Plan) {
    for index in 0..plan.copies.len() {
        let lookup = &lookups[plan.copies[index].item as usize];
        if !lookup.is_new() {
            plan.pin_for_copy(&mut ranges[lookup.entry], lookup);
        }
    }
    plan.begin_copying(ranges);
    for index in 0..plan.pointers.len() {
        let id = plan.pointers[index].pointer.entry;
        plan.pin(&mut ranges[id], id);
    }
}

/// Allocates, uploads and attaches. Each range is allocated just before its first upload.
///
/// # Safety
/// The host ranges of the planned copies must be readable.
#[inline]
unsafe fn fill_device(batch: &mut Batch, queue: &Queue, listener: &ListenerRef<'_>) -> Result<(), Box<Error>> {
    let _gathering = queue.gather_copies(listener);
    if queue.gathers() && !batch.plan.new_ranges.is_empty() {
        side_by_side::place(batch, queue);
    }
    let Batch { items, lookups, plan, .. } = batch;
    let mut has_memory = true;
    plan.pointers_begun = 0;
    if !plan.new_ranges.is_empty() {
        let mut pool = queue.started_device().memory.pool();
        for new in plan.new_ranges.iter_mut().filter(|new| new.address.0 == 0) {
            new.address = new.placement.and_then(|placement| pool.reuse(placement)).unwrap_or_default();
            has_memory &= new.address.0 != 0;
        }
    }
    let needs_no_events =
        has_memory && !listener.wants(EventMask::MEMORY | EventMask::MAPPING) && !queue.is_recording();
    plan.announced = if needs_no_events { plan.new_ranges.len() } else { 0 };
    plan.drop_repeated_copies(items, lookups);
    for index in 0..plan.copies.len() {
        let copy = plan.copies[index];
        let lookup = &mut lookups[copy.item as usize];
        if lookup.is_new() {
            allocate(plan, lookup.new_index as usize + 1, queue, listener)?;
            locate(lookup, &plan.new_ranges);
        }
        // SAFETY: the caller vouches for the host range, and the entry is new or pinned.
        unsafe { plan.submit_copy(copy, lookup, &items[copy.item as usize], queue, listener) }?;
        if queue.gathers()
            && let Some(&NewRange { address, placement: Some(placement), .. }) =
                plan.new_ranges.get(lookup.new_index as usize)
        {
            queue.note_padding(address, placement.padding());
        }
    }
    allocate(plan, plan.new_ranges.len(), queue, listener)?;
    for lookup in lookups.iter_mut() {
        locate(lookup, &plan.new_ranges);
    }
    for planned in &mut plan.pointers {
        plan.pointers_begun += 1;
        locate(&mut planned.pointer, &plan.new_ranges);
        locate(&mut planned.target, &plan.new_ranges);
        if planned.needs_writing && !planned.pointer.is_shared() {
            // SAFETY: the pointer lies inside an entry that is new or pinned.
            unsafe {
                queue.write(planned.pointer.address, &planned.device_value().0.to_ne_bytes(), planned.label, *listener)
            }?;
        }
    }
    Ok(())
}

/// Gives the first `count` new ranges their memory, and announces them.
#[inline]
fn allocate(plan: &mut Plan, count: usize, queue: &Queue, listener: &ListenerRef<'_>) -> Result<(), Box<Error>> {
    #[inline(never)]
    fn allocate_one(new: &mut NewRange, queue: &Queue, listener: &ListenerRef<'_>) -> Result<(), Box<Error>> {
        let NewRange { range, label, placement, address: pooled, .. } = *new;
        let address = match placement {
            Some(placement) => queue.take_memory(
                AllocationRequest { placement, bytes: range.len(), host: Some(range.start), label },
                pooled,
                listener,
            )?,
            None => DevicePtr(range.start),
        };
        new.address = address;
        listener.announce(EventMask::MAPPING, Some(queue.id()), || Operation::Map {
            device: queue.device(),
            range,
            address,
            label,
        });
        Ok(())
    }
    while plan.announced < count {
        allocate_one(&mut plan.new_ranges[plan.announced], queue, listener)?;
        plan.announced += 1;
    }
    Ok(())
}

/// Fills in the address of a lookup whose entry has just been given memory.
#[inline]
fn locate(lookup: &mut Lookup, new_ranges: &[NewRange]) {
    if let Some(new) = new_ranges.get(lookup.new_index as usize) {
        lookup.address = new.address.rebase(new.range.start, lookup.range.start);
    }
}

#[inline]
fn publish(table: &mut Table, plan: &mut Plan) {
    plan.raised.clear();
    for new in &plan.new_ranges {
        let entry = &mut table.ranges[new.entry];
        (entry.state, entry.address) = (State::Ready, new.address);
        entry.storage = new.placement.map_or(Storage::None, Storage::Owned);
    }
    plan.new_ranges.clear();
    if !plan.pointers.is_empty() {
        plan.publish_pointers(table);
    }
}

#[cold]
fn roll_back(table: &mut Table, lease: LeaseIndex, queue: &Queue, plan: &mut Plan) {
    table.flush_caches();
    plan.give_up_pointers(&mut table.ranges);
    for RaisedCounter { entry: id, generation, counter } in plan.raised.drain(..) {
        let entry = &mut table.ranges[id];
        if entry.generation == generation {
            entry.holds.lower(lease, counter, Release::One);
            // Another thread released it meanwhile.
            if entry.is_removable() {
                entry.state = State::Removing;
                plan.removing.push(id);
            }
        }
    }
    plan.pointers.clear();
    plan.list_prerequisites(table, queue, &[]);
    let ranges = &mut table.ranges;
    plan.remove_unheld(ranges);
    for (index, NewRange { entry, range, label, placement, address }) in plan.new_ranges.drain(..).enumerate() {
        ranges.remove(entry, &mut plan.to_free);
        if index < plan.announced {
            plan.removed.push(RemovedRange { range, address, label, placement, is_pinned: false });
        } else if address.0 != 0 {
            plan.to_free.extend(placement.map(|placement| placement.at(address)));
        }
    }
}

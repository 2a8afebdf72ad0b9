//! A fast path for `enter` and `exit`, for a small batch that copies on the calling thread with nobody listening.
//!
//! It takes the same steps under the same locks, but needs no plan: an item's lookup says all that is to be done with
//! it, and nothing can fail. Any batch that needs more is left to the general path, with the table as it was.

use super::batch::{Batch, LastCall};
use super::environment::DataEnvironment;
use super::item::{IfAbsent, Item, Transfer};
use super::lookup::{Lookup, Presence};
use super::plan::RaisedCounter;
use crate::backend::cpu::copy_bytes;
use crate::memory::Placement;
use crate::sync::ThreadToken;
use crate::table::{Entry, Found, POINTER_BYTES, Ranges, Release, State, Storage, Table};
use crate::{EventMask, HostRange, ListenerRef, Queue};
use host_process::arch::prefetch_address;

/// A set of items is then one word, and little work is wasted on a batch whose last item needs the general path.
const MAX_ITEMS: usize = u32::BITS as usize;

/// Which path a call has taken.
#[derive(PartialEq, Eq)]
#[must_use]
pub(super) enum Direct {
    Done,
    Declined,
}

/// What planning an `enter` has found.
enum Finding {
    AllPresent,
    SomeCreated,
    Unsuitable,
}

#[inline]
fn suits(batch: &Batch, queue: &Queue, listener: &ListenerRef<'_>) -> bool {
    queue.works_inline()
        && !listener.wants(EventMask::MEMORY | EventMask::MAPPING | EventMask::COPY)
        && batch.items.len() <= MAX_ITEMS
        && batch.plan.copier.is_none()
}

/// The miss on the first bytes to copy then overlaps with those of the table's search.
#[inline]
fn prefetch_first(batch: &Batch) {
    if let Some(item) = batch.items.first() {
        prefetch_address(item.range.start);
    }
}

impl DataEnvironment<'_> {
    /// Takes items that are present and need no upload, and absent ones for which the pool has a block.
    ///
    /// # Safety
    /// As for [`Self::enter`]. The queue must be this device's.
    #[inline(never)]
    pub(super) unsafe fn enter_directly(&self, batch: &mut Batch, queue: &Queue, listener: &ListenerRef<'_>) -> Direct {
        if !suits(batch, queue, listener) {
            return Direct::Declined;
        }
        prefetch_first(batch);
        let mut table = self.lock();
        if !table.in_flight.is_empty() {
            return Direct::Declined;
        }
        match self.find_or_create(&mut table.ranges, batch) {
            Finding::Unsuitable => {
                self.undo(&mut table.ranges, batch);
                drop(table);
                queue.return_memory(batch.plan.to_free.drain(..));
                return Direct::Declined;
            }
            Finding::AllPresent if batch.is_brief => table.fill_cache(batch, queue),
            Finding::AllPresent => {}
            Finding::SomeCreated => {
                drop(table);
                let created = |lookup: &Lookup| lookup.presence == Presence::Created;
                for (item, lookup) in batch.items.iter().zip(&batch.lookups) {
                    if created(lookup) && item.upload != Transfer::Never {
                        // SAFETY: the caller vouches for the host range, and the entry is this batch's.
                        unsafe { copy_bytes(lookup.address.0, lookup.range.start, lookup.range.len()) };
                    }
                }
                table = self.lock();
                for lookup in batch.lookups.iter().filter(|lookup| created(lookup)) {
                    table.ranges[lookup.entry].state = State::Ready;
                }
                self.wake_waiters(&table);
            }
        }
        batch.plan.raised.clear();
        batch.last_call = LastCall::Enter;
        Direct::Done
    }

    #[inline(always)]
    fn find_or_create(&self, ranges: &mut Ranges, batch: &mut Batch) -> Finding {
        let Batch { items, attachments, lookups, plan, .. } = batch;
        let (plan_id, lease, mut creator) = (ranges.new_plan_id(), self.lease, None);
        lookups.clear();
        plan.skipped.clear();
        for item in items.iter() {
            let range = item.range;
            match (ranges.find(range), item.counter) {
                (Found::Nowhere(gap), Some(counter)) if item.if_absent == IfAbsent::Create && !range.is_empty() => {
                    let (pool, owner) =
                        creator.get_or_insert_with(|| (self.device.memory.pool(), ThreadToken::current()));
                    let placement = Placement::mirroring(range, item.base, item.alignment.into());
                    let Some(address) = pool.reuse(placement) else { return Finding::Unsuitable };
                    let id =
                        ranges.insert(gap, range, || Entry::new(range, item.label, State::Creating, lease, plan_id));
                    let entry = &mut ranges[id];
                    (entry.address, entry.storage) = (address, Storage::Owned(placement));
                    (entry.base, entry.coverage, entry.owner) = (item.base, item.coverage, *owner);
                    entry.holds.raise(lease, counter);
                    lookups.push(Lookup::found(range, address, id, Presence::Created));
                }
                (Found::Inside(id), _) if ranges[id].state == State::Ready && item.upload != Transfer::Always => {
                    let entry = &mut ranges[id];
                    let address = entry.address.rebase(entry.range.start, range.start);
                    lookups.push(Lookup::found(range, address, id, Presence::Present));
                    if let Some(counter) = item.counter.filter(|&counter| entry.mark_moved(counter, plan_id)) {
                        entry.holds.raise(lease, counter);
                        plan.raised.push(RaisedCounter { entry: id, generation: entry.generation, counter });
                    }
                }
                _ => return Finding::Unsuitable,
            }
        }
        // A pointer that is not mapped itself, as most local ones are not, needs no attaching.
        let mut pointers = attachments.iter().filter_map(|each| HostRange::new(each.pointer, POINTER_BYTES));
        if pointers.any(|pointer| ranges.may_contain(pointer) && matches!(ranges.find(pointer), Found::Inside(_))) {
            return Finding::Unsuitable;
        }
        if creator.is_some() { Finding::SomeCreated } else { Finding::AllPresent }
    }

    /// Leaves the blocks in the plan, last first, so that the pool gives them out in the same order again.
    #[cold]
    fn undo(&self, ranges: &mut Ranges, Batch { lookups, plan, .. }: &mut Batch) {
        for RaisedCounter { entry, counter, .. } in plan.raised.drain(..) {
            ranges[entry].holds.lower(self.lease, counter, Release::One);
        }
        for lookup in lookups.drain(..).rev().filter(|lookup| lookup.presence == Presence::Created) {
            if let Storage::Owned(placement) = ranges[lookup.entry].storage {
                plan.to_free.push(placement.at(lookup.address));
            }
            ranges.remove(lookup.entry, &mut plan.to_free);
        }
    }

    /// Takes items that are present, have no attached pointer, and are downloaded only if their range goes.
    ///
    /// # Safety
    /// As for [`Self::exit`]. The queue must be this device's.
    #[inline(never)]
    pub(super) unsafe fn exit_directly(&self, batch: &mut Batch, queue: &Queue, listener: &ListenerRef<'_>) -> Direct {
        let is_held_otherwise = batch.last_call == LastCall::CachedEnter || !batch.pinned_until_exit.entries.is_empty();
        if !suits(batch, queue, listener) || is_held_otherwise {
            return Direct::Declined;
        }
        prefetch_first(batch);
        let mut table = self.lock();
        if !table.in_flight.is_empty() || find_plain(&table, batch).is_none() {
            return Direct::Declined;
        }
        batch.last_call = LastCall::Other;
        let Batch { items, lookups, plan, .. } = batch;
        let (plan_id, owner, Table { ranges, read_only, .. }) =
            (table.ranges.new_plan_id(), ThreadToken::current(), &mut *table);
        plan.skipped.clear();
        for (item, lookup) in items.iter().zip(&*lookups).rev() {
            let (Some(counter), entry) = (item.counter, &mut ranges[lookup.entry]) else { continue };
            if entry.mark_moved(counter, plan_id) || item.release == Release::All {
                entry.holds.lower(self.lease, counter, item.release);
                if entry.is_removable() {
                    (entry.state, entry.owner) = (State::Removing, owner);
                    plan.removing.push(lookup.entry);
                }
            }
        }
        if plan.removing.is_empty() {
            return Direct::Done;
        }
        // A bit for each item.
        let mut downloads = 0u32;
        for (index, (item, lookup)) in items.iter().zip(&*lookups).enumerate() {
            let is_wanted = item.download != Transfer::Never && ranges[lookup.entry].state == State::Removing;
            if is_wanted && !lookup.range.is_empty() && !lookup.is_shared() && !read_only.contains(lookup.range) {
                downloads |= 1 << index;
            }
        }
        if downloads != 0 {
            drop(table);
            while downloads != 0 {
                let last = downloads.ilog2();
                let lookup = &lookups[last as usize];
                downloads ^= 1 << last;
                // SAFETY: the caller vouches for the host range, and this batch is removing the entry.
                unsafe { copy_bytes(lookup.range.start, lookup.address.0, lookup.range.len()) };
            }
            table = self.lock();
        }
        for &id in &plan.removing {
            table.ranges.remove_and_free(id, &mut plan.to_free);
        }
        plan.removing.clear();
        self.wake_waiters(&table);
        drop(table);
        if !plan.to_free.is_empty() {
            self.device.memory.put(plan.to_free.drain(..));
        }
        Direct::Done
    }
}

/// Looks up the items for an exit. Whatever it has changed when it gives `None`, the general path sets anew.
#[inline(always)]
fn find_plain(Table { ranges, caches, .. }: &Table, Batch { items, lookups, last_call, .. }: &mut Batch) -> Option<()> {
    let describe = |item: &Item, range: HostRange, id, entry: &Entry| {
        let may_be_cached = entry.is_cached && !caches.is_empty();
        let address = entry.address.rebase(entry.range.start, range.start);
        (item.download != Transfer::Always && !entry.has_attached() && !may_be_cached)
            .then(|| Lookup::found(range, address, id, Presence::Present))
    };
    if *last_call == LastCall::Enter {
        for (item, lookup) in items.iter().zip(lookups) {
            let entry = ranges.get_if_contains(lookup.entry, lookup.range).filter(|_| lookup.is_mapped())?;
            *lookup = describe(item, lookup.range, lookup.entry, entry)?;
        }
        return Some(());
    }
    lookups.clear();
    for item in items.iter() {
        let Found::Inside(id) = ranges.find(item.range) else { return None };
        let entry = Some(&ranges[id]).filter(|entry| entry.state == State::Ready)?;
        lookups.push(describe(item, item.range, id, entry)?);
    }
    Some(())
}

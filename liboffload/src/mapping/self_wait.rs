//! Refuses a call from a callback that would block on work behind that callback, before the call changes anything.
//!
//! A blocking queue waits on the calling thread for other queues' work on the same ranges. Each check here costs one
//! test while no queue has such work.

use super::batch::Batch;
use super::lookup::Lookup;
use crate::event::{AnnouncedWaits, is_in_callback};
use crate::table::{Effect, EntryId, InFlight, LeaseIndex, Release, Table};
use crate::{HostRange, Queue, Result};
use rustc_hash::FxHashMap;

/// To be kept until the call has waited, since the call cannot be undone if a cycle closes later. Boxed, as it is rare.
pub(super) type Permit = Option<Box<AnnouncedWaits>>;

/// For `enter` or `update`, which waits for work that changes its items or copies around its pointers.
#[inline]
pub(super) fn check_use(table: &mut Table, batch: &Batch, queue: &Queue) -> Result<Permit> {
    if !may_wait_for_itself(table) {
        return Ok(None);
    }
    let pointers = batch.attachments.iter().filter_map(|each| HostRange::new(each.pointer, size_of::<usize>()));
    let used = batch.items.iter().map(|item| (Effect::Changes, item.range));
    check(&mut table.in_flight, queue, used.chain(pointers.map(|pointer| (Effect::Copies, pointer))))
}

/// For an exit, which also waits for all use of the ranges that it removes.
#[inline]
pub(super) fn check_exit(table: &mut Table, lease: LeaseIndex, batch: &Batch, queue: &Queue) -> Result<Permit> {
    if may_wait_for_itself(table) { check_removals(table, lease, batch, queue) } else { Ok(None) }
}

#[cold]
fn check_removals(table: &mut Table, lease: LeaseIndex, batch: &Batch, queue: &Queue) -> Result<Permit> {
    let Table { ranges, in_flight, .. } = table;
    // A batch lowers each of an entry's counters once, however many items lie in it.
    let mut lowered_by = FxHashMap::<EntryId, [u32; 2]>::default();
    for (item, lookup) in batch.items.iter().zip(&batch.lookups) {
        let Some(counter) = item.counter.filter(|_| lookup.is_mapped()) else { continue };
        let count = ranges[lookup.entry].holds.count(lease, counter);
        let amount = &mut lowered_by.entry(lookup.entry).or_default()[counter as usize];
        *amount = if item.release == Release::All { count } else { count.min(1).max(*amount) };
    }
    let is_removed = |id| {
        let (holds, amounts) = (&ranges[id].holds, lowered_by.get(&id));
        holds.associations() == 0
            && amounts.is_some_and(|amounts| amounts.map(u64::from).iter().sum::<u64>() == holds.total())
    };
    let conflict = |lookup: &Lookup| {
        if lookup.is_mapped() && is_removed(lookup.entry) {
            (Effect::Uses, ranges[lookup.entry].range)
        } else {
            (Effect::Changes, ranges.reach(lookup))
        }
    };
    check(in_flight, queue, batch.lookups.iter().map(conflict))
}

/// For detaching `pointer`, which waits for all use of it.
#[inline]
pub(super) fn check_detach(table: &mut Table, pointer: HostRange, queue: &Queue) -> Result<Permit> {
    if !may_wait_for_itself(table) {
        return Ok(None);
    }
    check(&mut table.in_flight, queue, [(Effect::Uses, pointer)].into_iter())
}

/// For the end of a lease, which waits for all use of the ranges that no other lease holds.
pub(super) fn check_lease_end(table: &mut Table, lease: LeaseIndex, queue: &Queue) -> Result<Permit> {
    if !may_wait_for_itself(table) {
        return Ok(None);
    }
    let Table { ranges, in_flight, .. } = table;
    let removed = ranges.ids().into_iter().map(|id| &ranges[id]).filter(|entry| {
        let own_associations = usize::from(entry.holds.is_associated_by(lease));
        !entry.holds.is_counted_by_others(lease) && entry.holds.associations() == own_associations
    });
    check(in_flight, queue, removed.map(|entry| (Effect::Uses, entry.range)))
}

#[inline]
fn may_wait_for_itself(table: &Table) -> bool {
    !table.in_flight.is_empty() && is_in_callback()
}

#[cold]
fn check(
    in_flight: &mut InFlight,
    queue: &Queue,
    conflicts: impl Iterator<Item = (Effect, HostRange)>,
) -> Result<Permit> {
    let mut prerequisites = Vec::new();
    in_flight.list_prerequisites(queue.identity(), conflicts, &mut prerequisites);
    Ok(Some(Box::new(queue.announce_waits_for(prerequisites)?)))
}

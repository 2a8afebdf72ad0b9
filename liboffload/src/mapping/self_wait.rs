//! Refuses a call from a callback that would block on work behind that callback, before the call changes anything.
//!
//! A blocking queue waits on the calling thread for other queues' work on the same ranges. Each check here costs one
//! test while no queue has such work.

use super::batch::Batch;
use super::item::Item;
use super::lookup::Lookup;
use crate::event::is_in_callback;
use crate::table::{Effect, InFlight, LeaseIndex, Release, Table};
use crate::{HostRange, Queue, Result};

/// For `enter` or `update`, which waits for work that changes its items or copies around its pointers.
#[inline]
pub(super) fn check_use(table: &mut Table, batch: &Batch, queue: &Queue) -> Result<()> {
    if !may_wait_for_itself(table) {
        return Ok(());
    }
    let pointers = batch.attachments.iter().filter_map(|each| HostRange::new(each.pointer, size_of::<usize>()));
    let used = batch.items.iter().map(|item| (Effect::Changes, item.range));
    check(&mut table.in_flight, queue, used.chain(pointers.map(|pointer| (Effect::Copies, pointer))))
}

/// For an exit, which also waits for all use of the ranges that it removes.
#[inline]
pub(super) fn check_exit(table: &mut Table, items: &[Item], lookups: &[Lookup], queue: &Queue) -> Result<()> {
    if !may_wait_for_itself(table) {
        return Ok(());
    }
    let Table { ranges, in_flight, .. } = table;
    let conflict = |(item, lookup): (&Item, &Lookup)| {
        let lowered = (lookup.is_mapped() && item.counter.is_some()).then(|| &ranges[lookup.entry]);
        match lowered.filter(|entry| item.release == Release::All || entry.holds.total() <= 1) {
            Some(removed) => (Effect::Uses, removed.range),
            None => (Effect::Changes, ranges.reach(lookup)),
        }
    };
    check(in_flight, queue, items.iter().zip(lookups).map(conflict))
}

/// For detaching `pointer`, which waits for all use of it.
#[inline]
pub(super) fn check_detach(table: &mut Table, pointer: HostRange, queue: &Queue) -> Result<()> {
    if !may_wait_for_itself(table) {
        return Ok(());
    }
    check(&mut table.in_flight, queue, [(Effect::Uses, pointer)].into_iter())
}

/// For the end of a lease, which waits for all use of the ranges that no other lease holds.
pub(super) fn check_lease_end(table: &mut Table, lease: LeaseIndex, queue: &Queue) -> Result<()> {
    if !may_wait_for_itself(table) {
        return Ok(());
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
fn check(in_flight: &mut InFlight, queue: &Queue, conflicts: impl Iterator<Item = (Effect, HostRange)>) -> Result<()> {
    let mut prerequisites = Vec::new();
    in_flight.list_prerequisites(queue.identity(), conflicts, &mut prerequisites);
    prerequisites.iter().try_for_each(|event| queue.check_wait_for(event))
}

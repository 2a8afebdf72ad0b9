//! Unmaps a batch.

use super::batch::{Batch, LastCall};
use super::direct::Direct;
use super::environment::DataEnvironment;
use super::item::{IfAbsent, Item, Transfer};
use super::lookup::{Lookup, PlanError, Presence};
use super::plan::Plan;
use super::self_wait;
use crate::sync::ThreadToken;
use crate::table::{Checkpoint, Counter, Effect, Entry, LeaseIndex, PlanId, Ranges, Release, State, Table};
use crate::{Error, HostRange, ListenerRef, Queue, Result};

impl DataEnvironment<'_> {
    /// Lowers the items' counters, downloads what they ask for, and releases the ranges that nobody holds any more.
    ///
    /// Straight after [`enter`](Self::enter) on the same batch, it acts on what that call found: an item that was
    /// absent or clipped then stays so. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is downloaded must be writable until the copy has finished, or be a constant of
    /// the executable or a library.
    #[inline(always)]
    pub unsafe fn exit(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        if batch.last_call == LastCall::CachedEnter && queue.works_inline() && batch.end_cached_hold() {
            batch.last_call = LastCall::Other;
            return Ok(());
        }
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.exit_counted(batch, queue, &listener) }.map_err(|error| *error)
    }

    #[inline(never)]
    unsafe fn exit_counted(
        &self,
        batch: &mut Batch,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        self.device.expect_same(queue.started_device())?;
        // SAFETY: the caller's promise is the one needed.
        if unsafe { self.exit_directly(batch, queue, listener) } == Direct::Done {
            return Ok(());
        }
        let mut submitted = self.checkpoint(queue);
        let (mut table, plan_id) = self.lock_when_ready(|table| match batch.last_call {
            LastCall::Enter => find_again(&mut table.ranges, batch),
            LastCall::CachedEnter => {
                table.flush_caches();
                find_again(&mut table.ranges, batch)
            }
            LastCall::Other => batch.find_items(&mut table.ranges),
        })?;
        let _permit = self_wait::check_exit(&mut table, self.lease, batch, queue)?;
        batch.last_call = LastCall::Other;
        let Batch { items, lookups, plan, pinned_until_exit, .. } = batch;
        if !pinned_until_exit.entries.is_empty() && pinned_until_exit.table_id == table.id {
            plan.pinned.append(&mut pinned_until_exit.entries);
        }
        // Before the lock is released, after which any thread may remove the ranges.
        if let Some(checkpoint) = &submitted {
            record_uses(&mut table, checkpoint, lookups, plan);
        }
        self.lower_counters(&mut table, plan_id, items, lookups, plan);
        plan_downloads(&mut table, items, lookups, plan);
        plan.list_prerequisites(&mut table, queue, lookups);

        let mut outcome = Ok(());
        if !plan.copies.is_empty() || !plan.prerequisites.is_empty() {
            plan.begin_copying(&mut table.ranges);
            drop(table);
            plan.await_prerequisites(queue);
            // SAFETY: the caller vouches for the host ranges, and the entries are being removed or are pinned.
            outcome = unsafe { plan.submit_copies(items, lookups, queue, listener) };
            submitted = self.checkpoint(queue);
            table = self.lock();
        }
        if let Some(checkpoint) = &submitted {
            let Table { ranges, in_flight, .. } = &mut *table;
            let removing = plan.removing.iter().map(|&id| (Effect::Changes, ranges[id].range));
            in_flight.add(checkpoint, removing.chain(plan.copied(lookups)));
        }
        plan.remove_unheld(&mut table.ranges);
        self.finish_call(table, plan, queue, listener);
        outcome
    }

    #[inline]
    fn lower_counters(
        &self,
        table: &mut Table,
        mut plan_id: PlanId,
        items: &[Item],
        lookups: &[Lookup],
        plan: &mut Plan,
    ) {
        // Before any counter moves, since a flush overwrites the entries' plan ids.
        if !table.caches.is_empty() && needs_exact_counts(&table.ranges, self.lease, items, lookups) {
            table.flush_caches();
            plan_id = table.ranges.new_plan_id();
        }
        let owner = ThreadToken::current();
        for (item, lookup) in items.iter().zip(lookups).rev() {
            let Some(counter) = item.counter.filter(|_| lookup.is_mapped()) else { continue };
            let entry = &mut table.ranges[lookup.entry];
            if entry.mark_moved(counter, plan_id) || item.release == Release::All {
                entry.holds.lower(self.lease, counter, item.release);
                if entry.is_removable() {
                    (entry.state, entry.owner) = (State::Removing, owner);
                    plan.removing.push(lookup.entry);
                }
            }
        }
    }
}

/// Whether holds in present caches could change what lowering the items' counters does: remove a cached range, or find
/// a counter at zero.
fn needs_exact_counts(ranges: &Ranges, lease: LeaseIndex, items: &[Item], lookups: &[Lookup]) -> bool {
    let is_lowered = |counter| items.iter().any(|item| item.counter == Some(counter));
    let most_lowered = u64::from(is_lowered(Counter::Dynamic)) + u64::from(is_lowered(Counter::Structured));
    items.iter().zip(lookups).filter(|(_, lookup)| lookup.is_mapped()).any(|(item, lookup)| {
        let Entry { is_cached, ref holds, .. } = ranges[lookup.entry];
        is_cached
            && (item.release == Release::All
                || item.counter.is_some_and(|counter| holds.count(lease, counter) == 0)
                || holds.total() <= most_lowered && holds.associations() == 0)
    })
}

/// Checks the lookups that `enter` made, since others may have deleted those ranges or mapped them again.
#[inline(always)]
fn find_again(ranges: &mut Ranges, batch: &mut Batch) -> Result<PlanId, PlanError> {
    #[cold]
    fn search(
        ranges: &Ranges,
        index: usize,
        item: &Item,
        range: HostRange,
        plan_id: PlanId,
        plan: &mut Plan,
    ) -> Result<Lookup, PlanError> {
        ranges.resolve(index, &Item { range, if_absent: IfAbsent::Skip, ..*item }, ranges.find(range), plan_id, plan)
    }
    let plan_id = ranges.new_plan_id();
    batch.plan.skipped.clear();
    for (index, lookup) in batch.lookups.iter_mut().enumerate().filter(|(_, lookup)| lookup.is_mapped()) {
        match ranges.get_if_contains(lookup.entry, lookup.range) {
            Some(entry) => {
                let address = entry.address.rebase(entry.range.start, lookup.range.start);
                *lookup = Lookup::found(lookup.range, address, lookup.entry, Presence::Present);
            }
            None => *lookup = search(ranges, index, &batch.items[index], lookup.range, plan_id, &mut batch.plan)?,
        }
    }
    Ok(plan_id)
}

/// Records that the work queued since `enter` may use all that the batch found or pinned.
#[inline(never)]
fn record_uses(Table { ranges, in_flight, .. }: &mut Table, checkpoint: &Checkpoint, lookups: &[Lookup], plan: &Plan) {
    let found = lookups.iter().filter(|lookup| lookup.presence != Presence::Absent).map(|lookup| ranges.reach(lookup));
    let removed = plan.pinned.iter().filter(|&&id| ranges[id].state == State::Removed).map(|&id| ranges[id].range);
    in_flight.add(checkpoint, found.chain(removed).map(|range| (Effect::Uses, range)));
}

#[inline]
fn plan_downloads(table: &mut Table, items: &[Item], lookups: &[Lookup], plan: &mut Plan) {
    for (index, (item, lookup)) in items.iter().zip(lookups).enumerate().rev() {
        if item.download != Transfer::Never
            && lookup.is_mapped()
            && (table.ranges[lookup.entry].state != State::Ready || item.download == Transfer::Always)
        {
            plan.plan_download(table, index, lookup);
        }
    }
}

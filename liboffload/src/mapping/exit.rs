//! Unmaps a batch, or all that a lease holds.

use super::batch::{LastCall, Slot, Work};
use super::entry::{Stamp, State, Storage};
use super::footprint::Effect;
use super::in_flight::Checkpoint;
use super::table::Table;
use super::{Batch, Counter, DataEnvironment, IfAbsent, Item, Obstacle, Presence, Release, Shared, Transfer};
use crate::sync::ThreadToken;
use crate::{Error, EventMask, HostRange, ListenerRef, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Lowers the items' counters, downloads what they ask for, and releases the ranges that nobody holds any more.
    ///
    /// Straight after [`enter`](Self::enter) on the same batch, it acts on what that call found: an item that was
    /// absent or clipped then still is. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is downloaded must be writable until the copy has finished, or be a constant of
    /// the executable or a library.
    #[inline(always)]
    pub unsafe fn exit(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        if batch.last_call == LastCall::Borrowing && queue.works_inline() && batch.end_borrowing() {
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
        self.device.expect_same(queue.running())?;
        let mut submitted = self.checkpoint(queue);
        let (mut shared, stamp) = self.when_settled(|shared| match batch.last_call {
            LastCall::Entry => find_again(&mut shared.table, batch),
            LastCall::Borrowing => {
                shared.recall();
                find_again(&mut shared.table, batch)
            }
            LastCall::Other => batch.find_items(&mut shared.table),
        })?;
        batch.last_call = LastCall::Other;
        let Batch { items, slots, work, kept, .. } = batch;
        if !kept.entries.is_empty() && kept.table == shared.number {
            work.pinned.append(&mut kept.entries);
        }
        // Before the lock is released, after which any thread may remove the ranges.
        if let Some(checkpoint) = &submitted {
            note_uses(&mut shared, checkpoint, slots, work);
        }
        self.lower_counters(&mut shared, stamp, items, slots, work);
        plan_downloads(&mut shared, items, slots, work);
        work.list_prerequisites(&mut shared, queue, slots);

        let mut outcome = Ok(());
        if !work.copies.is_empty() || !work.prerequisites.is_empty() {
            work.begin_copying(&mut shared.table);
            drop(shared);
            work.await_prerequisites(queue);
            // SAFETY: the caller vouches for the host ranges, and the entries are leaving or pinned.
            outcome = unsafe { work.submit_copies(items, slots, queue, listener) };
            submitted = self.checkpoint(queue);
            shared = self.lock();
        }
        if let Some(checkpoint) = &submitted {
            let Shared { table, in_flight, .. } = &mut *shared;
            let leaving = work.leaving.iter().map(|&id| (Effect::Changes, table[id].range));
            in_flight.add(checkpoint, leaving.chain(work.copied(slots)));
        }
        work.remove_leaving(&mut shared.table);
        self.conclude(shared, work, queue, listener);
        outcome
    }

    #[inline(always)]
    fn lower_counters(&self, shared: &mut Shared, mut stamp: Stamp, items: &[Item], slots: &[Slot], work: &mut Work) {
        // Before any counter moves, since a recall stamps entries too.
        if !shared.loans.is_empty() && might_end_loan(&shared.table, items, slots) {
            shared.recall();
            stamp = shared.table.new_stamp();
        }
        let owner = ThreadToken::current();
        for (item, slot) in items.iter().zip(slots).rev() {
            let Some(counter) = item.counter.filter(|_| slot.is_mapped()) else { continue };
            let entry = &mut shared.table[slot.entry];
            if entry.first_move(counter, stamp) || item.release == Release::All {
                entry.lower(self.holder, counter, item.release);
                if entry.is_abandoned() {
                    (entry.state, entry.owner) = (State::Leaving, owner);
                    work.leaving.push(slot.entry);
                }
            }
        }
    }

    /// Drops the lease's counts and associations, and releases the ranges that nobody else holds.
    pub(crate) fn retire(self, queue: &Queue, listener: &ListenerRef<'_>) {
        let (mut work, mut returned) = (Work::default(), Vec::new());
        let mut shared = self.lock();
        shared.recall();
        for id in shared.table.ids() {
            let entry = &mut shared.table[id];
            entry.lower(self.holder, Counter::Dynamic, Release::All);
            entry.lower(self.holder, Counter::Structured, Release::All);
            if entry.is_abandoned() {
                work.leaving.push(id);
            } else if matches!(entry.storage, Storage::Borrowed(holder, _) if holder == self.holder) {
                returned.push(shared.table.remove(id));
            }
        }
        work.list_prerequisites(&mut shared, queue, &[]);
        work.remove_leaving(&mut shared.table);
        shared.is_taken[usize::from(self.holder.0)] = false;
        self.conclude(shared, &mut work, queue, listener);
        for gone in returned {
            let (device, range, address) = (self.device.id, gone.range, gone.address);
            listener.announce(EventMask::ASSOCIATION, Some(queue.id()), || Operation::Disassociate {
                device,
                range,
                address,
            });
        }
    }
}

/// Whether lowering the items' counters could leave a lent range with none.
fn might_end_loan(table: &Table, items: &[Item], slots: &[Slot]) -> bool {
    let moves =
        [Counter::Dynamic, Counter::Structured].map(|counter| items.iter().any(|item| item.counter == Some(counter)));
    let most = moves.into_iter().map(u64::from).sum();
    items.iter().zip(slots).filter(|(_, slot)| slot.is_mapped()).any(|(item, slot)| {
        let entry = &table[slot.entry];
        let can_go = entry.is_lent && !matches!(entry.storage, Storage::Borrowed(..));
        can_go && (item.release == Release::All || entry.total() <= most)
    })
}

/// Checks the slots of an entered batch, whose ranges others may have deleted or mapped anew since.
#[inline(always)]
fn find_again(table: &mut Table, batch: &mut Batch) -> Result<Stamp, Obstacle> {
    #[cold]
    fn search(
        table: &Table,
        (index, item): (usize, &Item),
        range: HostRange,
        stamp: Stamp,
        work: &mut Work,
    ) -> Result<Slot, Obstacle> {
        table.resolve((index, &Item { range, if_absent: IfAbsent::Skip, ..*item }), table.find(range), stamp, work)
    }
    let stamp = table.new_stamp();
    batch.work.skipped.clear();
    for (index, slot) in batch.slots.iter_mut().enumerate().filter(|(_, slot)| slot.is_mapped()) {
        match table.still_holding(slot.entry, slot.range) {
            Some(entry) => {
                let address = entry.address.rebase(entry.range.start, slot.range.start);
                *slot = Slot::found(slot.range, address, slot.entry, Presence::Present);
            }
            None => *slot = search(table, (index, &batch.items[index]), slot.range, stamp, &mut batch.work)?,
        }
    }
    Ok(stamp)
}

/// Notes that the work which was queued since the entry may use all that the batch found or kept.
#[inline(never)]
fn note_uses(Shared { table, in_flight, .. }: &mut Shared, checkpoint: &Checkpoint, slots: &[Slot], work: &Work) {
    let found = slots.iter().filter(|slot| slot.presence != Presence::Absent).map(|slot| table.reach(slot));
    let kept = work.pinned.iter().filter(|&&id| table[id].state == State::Gone).map(|&id| table[id].range);
    in_flight.add(checkpoint, found.chain(kept).map(|range| (Effect::Uses, range)));
}

#[inline(always)]
fn plan_downloads(shared: &mut Shared, items: &[Item], slots: &[Slot], work: &mut Work) {
    for (index, (item, slot)) in items.iter().zip(slots).enumerate().rev() {
        if item.download != Transfer::Never
            && slot.is_mapped()
            && (shared.table[slot.entry].state != State::Ready || item.download == Transfer::Always)
        {
            work.plan_download(shared, index, slot);
        }
    }
}

impl Work {
    #[inline(always)]
    pub(super) fn remove_leaving(&mut self, table: &mut Table) {
        if !self.leaving.is_empty() {
            self.departures.extend(self.leaving.iter().map(|&id| table.remove(id)));
            self.leaving.clear();
        }
    }
}

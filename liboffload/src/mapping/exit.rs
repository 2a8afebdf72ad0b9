//! Unmaps a batch, or all that a lease holds.

use super::batch::{Direction, LastCall, Slot, Work};
use super::entry::{Stamp, State, Storage};
use super::in_flight::Effect;
use super::table::Table;
use super::{Batch, Counter, DataEnvironment, IfAbsent, Item, Obstacle, Presence, Release, Shared, Transfer};
use crate::sync::ThreadToken;
use crate::{Error, Event, EventMask, HostRange, Listener, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Lowers the items' counters, downloads what they ask for, and releases the ranges that nobody holds any more.
    ///
    /// Straight after [`enter`](Self::enter) on the same batch, it acts on what that call found: an item that was
    /// absent or clipped then still is. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is downloaded must be writable until the copy has finished.
    #[inline(always)]
    pub unsafe fn exit(&self, batch: &mut Batch, queue: &Queue, listener: Listener) -> Result<()> {
        if batch.last_call == LastCall::Borrowing && queue.works_inline() && batch.end_borrowing() {
            batch.last_call = LastCall::Other;
            return Ok(());
        }
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.exit_counted(batch, queue, &listener) }.map_err(|error| *error)
    }

    #[inline(never)]
    unsafe fn exit_counted(&self, batch: &mut Batch, queue: &Queue, listener: &Listener) -> Result<(), Box<Error>> {
        self.device.expect_same(queue.running())?;
        let mut submitted = queue.record();
        let (mut shared, stamp) = self.when_settled(|shared| match batch.last_call {
            LastCall::Entry => find_again(&mut shared.table, batch),
            LastCall::Borrowing => {
                shared.recall();
                find_again(&mut shared.table, batch)
            }
            LastCall::Other => batch.find_items(&mut shared.table),
        })?;
        batch.last_call = LastCall::Other;
        let Batch { items, slots, work, .. } = batch;
        self.lower_counters(&mut shared, stamp, items, slots, work);
        plan_downloads(&mut shared.table, items, slots, work);
        list_prerequisites(&mut shared, queue, slots, work);

        let mut outcome = Ok(());
        if !work.copies.is_empty() || !work.prerequisites.is_empty() {
            drop(shared);
            work.await_prerequisites(queue);
            // SAFETY: the caller vouches for the host ranges, and the entries are leaving or pinned.
            outcome = unsafe { work.submit_copies(items, slots, queue, listener) };
            submitted = queue.record();
            shared = self.lock();
            work.unpin(&mut shared.table);
        }
        shared.in_flight.add_uses(queue, &submitted, slots);
        if work.leaving.is_empty() {
            drop(shared);
        } else {
            remove_leaving(&mut shared, queue, &submitted, work);
            self.announce_settled(shared);
        }
        work.finish(queue, listener);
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
    pub(crate) fn retire(self, queue: &Queue, listener: &Listener) {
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
        list_prerequisites(&mut shared, queue, &[], &mut work);
        remove_leaving(&mut shared, queue, &Event::default(), &mut work);
        shared.is_taken[usize::from(self.holder.0)] = false;
        drop(shared);

        work.await_prerequisites(queue);
        work.finish(queue, listener);
        for gone in returned {
            let (device, range, address) = (self.device.id, gone.range, gone.address);
            listener.announce(EventMask::ASSOCIATION, || Operation::Disassociate { device, range, address });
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
                (slot.address, slot.presence) =
                    (entry.address.rebase(entry.range.start, slot.range.start), Presence::Present);
            }
            None => *slot = search(table, (index, &batch.items[index]), slot.range, stamp, &mut batch.work)?,
        }
    }
    Ok(stamp)
}

#[inline(always)]
fn plan_downloads(table: &mut Table, items: &[Item], slots: &[Slot], work: &mut Work) {
    for (index, (item, slot)) in items.iter().zip(slots).enumerate().rev() {
        if item.download != Transfer::Never && slot.is_mapped() {
            let entry = &mut table[slot.entry];
            if entry.state != State::Ready || item.download == Transfer::Always {
                work.plan_copy(entry, index, slot.range, Direction::ToHost);
                work.pin(entry, slot.entry);
            }
        }
    }
}

#[inline]
fn list_prerequisites(Shared { table, in_flight, .. }: &mut Shared, queue: &Queue, slots: &[Slot], work: &mut Work) {
    if !in_flight.is_empty() {
        let leaving: Vec<HostRange> = work.leaving.iter().map(|&id| table[id].range).collect();
        in_flight.list_prerequisites(queue, slots, &leaving, &mut work.prerequisites);
    }
}

#[inline(always)]
fn remove_leaving(Shared { table, in_flight, .. }: &mut Shared, queue: &Queue, submitted: &Event, work: &mut Work) {
    work.departures.extend(work.leaving.iter().map(|&id| table.remove(id)));
    work.leaving.clear();
    in_flight.add(queue, submitted, Effect::Changes, work.departures.iter().map(|departure| departure.range));
}

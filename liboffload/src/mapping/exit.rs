//! Unmaps a batch, or all that a lease holds.

use super::batch::{Direction, LastCall, Slot, Work};
use super::entry::{Stamp, State, Storage};
use super::in_flight::Effect;
use super::table::Table;
use super::{Batch, Counter, DataEnvironment, IfAbsent, Item, Obstacle, Presence, Release, Shared, Transfer};
use crate::sync::ThreadToken;
use crate::{Event, EventMask, HostRange, Listener, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Lowers the items' counters, downloads what they ask for, and releases the ranges that nobody holds any more.
    ///
    /// Straight after [`enter`](Self::enter) on the same batch, it acts on what that call found: an item that was
    /// absent or clipped then still is. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is downloaded must be writable until the copy has finished.
    #[inline]
    pub unsafe fn exit(&self, batch: &mut Batch, queue: &Queue, listener: Listener) -> Result<()> {
        self.device.expect_same(queue.running())?;
        let mut submitted = queue.record();
        let (mut shared, stamp) = self.when_settled(|shared| match batch.last_call {
            LastCall::Entry => find_again(&mut shared.table, batch),
            LastCall::Other => batch.find_items(&mut shared.table),
        })?;
        batch.last_call = LastCall::Other;
        let Batch { items, slots, work, .. } = batch;
        self.lower_counters(&mut shared.table, stamp, items, slots, work);
        plan_downloads(&shared.table, items, slots, work);
        list_prerequisites(&mut shared, queue, slots, work);

        let mut outcome = Ok(());
        if !work.copies.is_empty() || !work.prerequisites.is_empty() {
            work.pin(&mut shared.table, slots);
            drop(shared);
            work.await_prerequisites(queue);
            // SAFETY: the caller vouches for the host ranges, and the entries are pinned.
            outcome = unsafe { work.submit_copies(items, slots, queue, &listener) };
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
        work.finish(queue, &listener);
        outcome
    }

    #[inline]
    fn lower_counters(&self, table: &mut Table, stamp: Stamp, items: &[Item], slots: &[Slot], work: &mut Work) {
        for (item, slot) in items.iter().zip(slots).rev() {
            let Some(counter) = item.counter.filter(|_| slot.is_mapped()) else { continue };
            let entry = &mut table[slot.entry];
            if entry.first_move(counter, stamp) || item.release == Release::All {
                entry.lower(self.holder, counter, item.release);
                if entry.count(self.holder, counter) == 0 && entry.is_abandoned() {
                    entry.state = State::Leaving { owner: ThreadToken::current() };
                    work.leaving.push(slot.entry);
                }
            }
        }
    }

    /// Drops the lease's counts and associations, and releases the ranges that nobody else holds.
    pub(crate) fn retire(self, queue: &Queue, listener: &Listener) {
        let (mut work, mut returned) = (Work::default(), Vec::new());
        let mut shared = self.lock();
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

/// Checks the slots of an entered batch, whose ranges others may have deleted or mapped anew since.
#[inline]
fn find_again(table: &mut Table, batch: &mut Batch) -> Result<Stamp, Obstacle> {
    let stamp = table.new_stamp();
    batch.work.skipped.clear();
    for (index, slot) in batch.slots.iter_mut().enumerate().filter(|(_, slot)| slot.is_mapped()) {
        *slot = if table.still_holds(slot.entry, slot.range) {
            let entry = &table[slot.entry];
            let address = entry.address.rebase(entry.range.start, slot.range.start);
            Slot { address, arrival: None, presence: Presence::Present, ..*slot }
        } else {
            let item = Item { range: slot.range, if_absent: IfAbsent::Skip, ..batch.items[index] };
            table.resolve((index, &item), table.find(item.range), stamp, &mut batch.work)?
        };
    }
    Ok(stamp)
}

#[inline]
fn plan_downloads(table: &Table, items: &[Item], slots: &[Slot], work: &mut Work) {
    for (index, (item, slot)) in items.iter().zip(slots).enumerate().rev() {
        let is_wanted = match item.download {
            Transfer::Never => false,
            Transfer::OnChange => {
                !work.leaving.is_empty() && slot.is_mapped() && table[slot.entry].state != State::Ready
            }
            Transfer::Always => slot.is_mapped(),
        };
        if is_wanted {
            work.plan_copy(table, index, slot, Direction::ToHost);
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

fn remove_leaving(Shared { table, in_flight, .. }: &mut Shared, queue: &Queue, submitted: &Event, work: &mut Work) {
    work.departures.extend(work.leaving.drain(..).map(|id| table.remove(id)));
    in_flight.add(queue, submitted, Effect::Changes, work.departures.iter().map(|departure| departure.range));
}

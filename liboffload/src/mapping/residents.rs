//! Lets a batch hold ranges that are present already, without the table's lock and without writing to their entries.
//!
//! A batch remembers the settled ranges that it has met, and the table notes that it has lent them. While they are lent,
//! the batch can hold them by writing to its own [`Loan`] alone, so threads share nothing. The counters are only behind:
//! before a lent range could go or change, the table recalls all loans, and raises the counters for those in use.

use super::batch::{LastCall, Slot};
use super::entry::State;
use super::footprint::Effect;
use super::table::EntryId;
use super::{Attach, Batch, Counter, DataEnvironment, Holder, Item, Presence, Release, Shared, Transfer};
use crate::sync::{Mutex, lock};
use crate::{DevicePtr, HostRange, ListenerRef, Queue, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A batch that has met more ranges than this starts afresh.
const MAX_KNOWN: usize = 1024;

/// Locked by its batch, and under the table's lock by a recall.
#[derive(Default)]
pub(super) struct Loan {
    /// The number of the table that has it listed; 0 for none.
    table: u64,
    /// By the start of the item that found it.
    known: FxHashMap<usize, Known>,
    /// Whose counters `held` stands for, while the batch is between its entry and its exit.
    holder: Option<Holder>,
    held: Vec<(EntryId, Counter)>,
}

#[derive(Clone, Copy)]
struct Known {
    /// The end of the mapped range.
    end: usize,
    /// The device address for the key.
    address: DevicePtr,
    entry: EntryId,
}

/// Whether the item does nothing but count, if it is present.
#[inline(always)]
fn only_counts(item: &Item) -> bool {
    (item.upload != Transfer::Always) & (item.download != Transfer::Always) & (item.release == Release::One)
}

impl DataEnvironment<'_> {
    /// Like [`enter`](Self::enter), for a batch whose next call is its [`exit`](Self::exit), as around a kernel.
    ///
    /// If it finds only ranges that it has found before, it takes no lock that another thread wants. Its hold may then
    /// not show in a [`Mapping`](super::Mapping)'s counts, and without the exit it may or may not last. On a queue that
    /// runs beside the host, the memory of every range that it finds lasts until the exit, even if it moves no counter.
    ///
    /// # Safety
    /// As for [`enter`](Self::enter).
    #[inline(always)]
    pub unsafe fn enter_briefly(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        // On any other queue, the exit has to tell the table of unfinished work anyway.
        let may_borrow = queue.works_inline() && std::ptr::eq(self.device, &**queue.running());
        if may_borrow && batch.has_loan && self.borrow(batch) {
            return Ok(());
        }
        batch.is_brief = true;
        // SAFETY: the caller's promise is the one needed.
        let outcome = unsafe { self.enter(batch, queue, listener) };
        batch.is_brief = false;
        outcome
    }

    #[inline]
    fn borrow(&self, batch: &mut Batch) -> bool {
        batch.forget_last_call();
        let Batch { items, attachments, slots, loan, .. } = batch;
        let Loan { table, known, holder, held } = &mut *lock(loan);
        if *table != self.device.mappings.number
            || attachments.iter().any(|attachment| attachment.when != Attach::OnChange)
        {
            batch.has_loan = *table != 0;
            return false;
        }
        slots.clear();
        held.clear();
        for item in items.iter() {
            let range = item.range;
            let Some(&Known { address, entry, .. }) =
                known.get(&range.start).filter(|known| range.end <= known.end && only_counts(item))
            else {
                return false;
            };
            slots.push(Slot::found(range, address, entry, Presence::Present));
            held.extend(item.counter.map(|counter| (entry, counter)));
        }
        *holder = Some(self.holder);
        batch.work.skipped.clear();
        batch.last_call = LastCall::Borrowing;
        true
    }
}

impl Batch {
    /// Ends an uncounted hold. Gives `false` if the table has counted it meanwhile.
    #[inline]
    pub(super) fn end_borrowing(&mut self) -> bool {
        lock(&self.loan).holder.take().is_some()
    }
}

impl Shared {
    /// Pins the ranges that a planned batch has found but does not count. Only its exit can note the work that uses
    /// them, and another thread may remove them before that.
    #[inline(never)]
    pub(super) fn keep_uncounted(&mut self, Batch { items, slots, kept, .. }: &mut Batch) {
        if std::mem::replace(&mut kept.table, self.number) != self.number {
            kept.entries.clear();
        }
        for (item, slot) in items.iter().zip(&*slots) {
            if slot.presence == Presence::Nearby && !slot.is_arriving()
                || slot.presence == Presence::Present && item.counter.is_none()
            {
                self.table[slot.entry].pins += 1;
                kept.entries.push(slot.entry);
            }
        }
    }

    /// Lets a batch that has just found nothing but settled ranges remember them.
    pub(super) fn lend(&mut self, batch: &mut Batch, queue: &Queue) {
        let number = self.number;
        let is_useful =
            batch.slots.len() <= MAX_KNOWN / 2 && batch.slots.iter().all(|slot| slot.presence == Presence::Present);
        if !is_useful || self.is_changing_any(&batch.slots, queue) {
            return;
        }
        let mut loan = lock(&batch.loan);
        if loan.table != number || loan.known.len() + batch.slots.len() > MAX_KNOWN {
            loan.known.clear();
        }
        if std::mem::replace(&mut loan.table, number) != number {
            self.loans.retain(|other| Arc::strong_count(other) > 1 && !Arc::ptr_eq(other, &batch.loan));
            self.loans.push(Arc::clone(&batch.loan));
        }
        for &Slot { range: HostRange { start, .. }, address, entry, .. } in &batch.slots {
            self.table[entry].is_lent = true;
            loan.known.insert(start, Known { end: self.table[entry].range.end, address, entry });
        }
        batch.has_loan = true;
    }

    /// Whether queued work may be changing any part of the slots' entries, which a later item could cover.
    fn is_changing_any(&mut self, slots: &[Slot], queue: &Queue) -> bool {
        let mut changes = Vec::new();
        if !self.in_flight.is_empty() {
            let entries = slots.iter().map(|slot| (Effect::Changes, self.table[slot.entry].range));
            self.in_flight.list_prerequisites(queue, entries, &mut changes);
        }
        changes.iter().any(|change| !change.has_finished())
    }

    /// To be called before entry `id` could go, or is changed on the device.
    #[inline(always)]
    pub(super) fn recall_if_lent(&mut self, id: EntryId) {
        if self.table[id].is_lent {
            self.recall();
            self.table[id].is_lent = false;
        }
    }

    /// Brings every counter up to date. The batches that were holding ranges then exit like any other.
    #[cold]
    pub(super) fn recall(&mut self) {
        for loan in self.loans.drain(..) {
            let mut loan = lock(&loan);
            if loan.table != self.number {
                continue;
            }
            loan.table = 0;
            if let Some(holder) = loan.holder.take() {
                let stamp = self.table.new_stamp();
                for &(id, counter) in &loan.held {
                    let entry = &mut self.table[id];
                    debug_assert!(entry.state == State::Ready);
                    if entry.first_move(counter, stamp) {
                        entry.raise(holder, counter);
                    }
                }
            }
        }
    }
}

pub(super) type SharedLoan = Arc<Mutex<Loan>>;

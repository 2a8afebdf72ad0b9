//! `enter_briefly`, which holds ranges through the batch's [`PresentCache`] and so avoids the table's lock.

use super::batch::{Batch, LastCall};
use super::environment::DataEnvironment;
use super::item::{Attach, Item, Transfer};
use super::lookup::{Lookup, Presence};
use crate::sync::lock;
use crate::table::{CachedRange, Effect, PresentCache, Release, Table};
use crate::{HostRange, ListenerRef, Queue, Result};
use std::sync::Arc;

/// A cache that would have more ranges than this is cleared.
const MAX_CACHED: usize = 1024;

/// Whether the item does nothing but count, if it is present.
#[inline]
fn only_counts(item: &Item) -> bool {
    (item.upload != Transfer::Always) & (item.download != Transfer::Always) & (item.release == Release::One)
}

impl DataEnvironment<'_> {
    /// Like [`enter`](Self::enter), for a batch whose next call is its [`exit`](Self::exit), as around a kernel.
    ///
    /// If it finds only ranges that it has found before, it takes no lock that another thread wants. Its hold may then
    /// not show in a [`Mapping`](super::Mapping)'s counts, and without the exit it may or may not last. On an
    /// asynchronous queue, the memory of every range that it finds lasts until the exit, even if it moves no counter.
    ///
    /// # Safety
    /// As for [`enter`](Self::enter).
    #[inline(always)]
    pub unsafe fn enter_briefly(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        // On any other queue, the exit has to tell the table of unfinished work anyway.
        let may_use_cache = queue.works_inline() && std::ptr::eq(self.device, &**queue.started_device());
        if may_use_cache && batch.may_have_cached && self.hold_cached(batch) {
            return Ok(());
        }
        batch.is_brief = true;
        // SAFETY: the caller's promise is the one needed.
        let outcome = unsafe { self.enter(batch, queue, listener) };
        batch.is_brief = false;
        outcome
    }

    #[inline(always)]
    fn hold_cached(&self, batch: &mut Batch) -> bool {
        batch.forget_last_call();
        let Batch { items, attachments, lookups, cache, .. } = batch;
        let PresentCache { table_id, cached, lease, held } = &mut *lock(cache);
        if *table_id != self.device.table.id || attachments.iter().any(|attachment| attachment.when != Attach::OnChange)
        {
            batch.may_have_cached = *table_id != 0;
            return false;
        }
        // Without an early return each list has a known length, and so is filled with no test for room.
        let mut has_all = true;
        lookups.clear();
        lookups.extend(items.iter().map(|item| {
            match cached.get(&item.range.start).filter(|cached| item.range.end <= cached.end && only_counts(item)) {
                Some(cached) => Lookup::found(item.range, cached.address, cached.entry, Presence::Present),
                None => {
                    has_all = false;
                    Lookup::absent(item.range)
                }
            }
        }));
        if !has_all {
            return false;
        }
        held.clear();
        held.extend(items.iter().zip(&*lookups).map(|(item, lookup)| (lookup.entry, item.counter)));
        *lease = Some(self.lease);
        batch.plan.skipped.clear();
        batch.last_call = LastCall::CachedEnter;
        true
    }
}

impl Batch {
    /// Ends a hold in the cache. Returns `false` if a flush has moved it to the counters meanwhile.
    #[inline]
    pub(super) fn end_cached_hold(&mut self) -> bool {
        lock(&self.cache).lease.take().is_some()
    }
}

impl Table {
    /// Pins the ranges that a planned batch has found but does not count. The work that uses them is recorded as in
    /// flight only at its exit, and another thread may remove them before that.
    #[inline(never)]
    pub(super) fn pin_uncounted(&mut self, Batch { items, lookups, pinned_until_exit, .. }: &mut Batch) {
        if std::mem::replace(&mut pinned_until_exit.table_id, self.id) != self.id {
            pinned_until_exit.entries.clear();
        }
        for (item, lookup) in items.iter().zip(&*lookups) {
            if lookup.presence == Presence::Nearby && !lookup.is_new()
                || lookup.presence == Presence::Present && item.counter.is_none()
            {
                self.ranges[lookup.entry].pins += 1;
                pinned_until_exit.entries.push(lookup.entry);
            }
        }
    }

    /// Adds the batch's ranges to its cache, if all were present and no queued work is changing them.
    pub(super) fn fill_cache(&mut self, batch: &mut Batch, queue: &Queue) {
        let id = self.id;
        let is_useful = batch.lookups.len() <= MAX_CACHED / 2
            && batch.lookups.iter().all(|lookup| lookup.presence == Presence::Present);
        if !is_useful || self.is_changing_any(&batch.lookups, queue) {
            return;
        }
        let mut cache = lock(&batch.cache);
        if cache.table_id != id || cache.cached.len() + batch.lookups.len() > MAX_CACHED {
            cache.cached.clear();
        }
        if std::mem::replace(&mut cache.table_id, id) != id {
            self.caches.retain(|other| Arc::strong_count(other) > 1 && !Arc::ptr_eq(other, &batch.cache));
            self.caches.push(Arc::clone(&batch.cache));
        }
        for &Lookup { range: HostRange { start, .. }, address, entry, .. } in &batch.lookups {
            self.ranges[entry].is_cached = true;
            cache.cached.insert(start, CachedRange { end: self.ranges[entry].range.end, address, entry });
        }
        batch.may_have_cached = true;
    }

    /// Whether queued work may be changing any part of these entries. The whole entry counts, since a later item may be
    /// longer.
    fn is_changing_any(&mut self, lookups: &[Lookup], queue: &Queue) -> bool {
        let mut changes = Vec::new();
        if !self.in_flight.is_empty() {
            let entries = lookups.iter().map(|lookup| (Effect::Changes, self.ranges[lookup.entry].range));
            self.in_flight.list_prerequisites(queue.identity(), entries, &mut changes);
        }
        changes.iter().any(|change| !change.has_finished())
    }
}

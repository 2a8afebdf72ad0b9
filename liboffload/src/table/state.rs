//! A device's table as a whole, and its lock.

use super::counters::{LeaseIndex, MAX_LEASES};
use super::entry::State;
use super::in_flight::InFlight;
use super::present_cache::SharedPresentCache;
use super::ranges::{EntryId, Ranges};
use super::read_only::ReadOnlyMemory;
use crate::sync::{Condvar, Mutex, Rank, lock};
use crate::{DeviceId, Error, Result};
use std::sync::atomic::{AtomicU64, Ordering};

/// The table behind its lock, and what can be used without that.
pub(crate) struct DeviceTable {
    /// Unique in the process, and never 0.
    pub(crate) id: u64,
    pub(crate) state: Mutex<Table>,
    pub(crate) became_ready: Condvar,
    /// For [`Checkpoint`](super::Checkpoint)s.
    pub(crate) next_sequence: crate::sync::AtomicU64,
}

/// All that the lock protects.
pub(crate) struct Table {
    pub(crate) id: u64,
    pub(crate) caches: Vec<SharedPresentCache>,
    pub(crate) ranges: Ranges,
    pub(crate) in_flight: InFlight,
    pub(crate) read_only: ReadOnlyMemory,
    /// Threads that wait for `became_ready`. Counted, since notifying is a system call even when none does.
    pub(crate) waiters: usize,
    /// By [`LeaseIndex`].
    is_lease_live: Vec<bool>,
}

impl DeviceTable {
    pub(crate) fn new(device: DeviceId) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
        let table = Table {
            id,
            caches: Vec::new(),
            ranges: Ranges::new(device),
            in_flight: InFlight::default(),
            read_only: ReadOnlyMemory::new(),
            waiters: 0,
            is_lease_live: Vec::new(),
        };
        Self {
            id,
            state: Mutex::with_rank(Rank::MappingTable, table),
            became_ready: Condvar::new(),
            next_sequence: 0.into(),
        }
    }

    pub(crate) fn add_lease(&self) -> Result<LeaseIndex> {
        let Table { is_lease_live, ranges, .. } = &mut *lock(&self.state);
        let index = is_lease_live.iter().position(|&is_live| !is_live).unwrap_or(is_lease_live.len());
        if index == MAX_LEASES {
            return Err(Error::TooManyLeases { device: ranges.device(), limit: MAX_LEASES });
        }
        is_lease_live.resize(is_lease_live.len().max(index + 1), false);
        is_lease_live[index] = true;
        Ok(LeaseIndex(index as u16))
    }
}

impl Table {
    /// Frees the index for another lease. No range may have a hold under it.
    pub(crate) fn free_lease_index(&mut self, lease: LeaseIndex) {
        self.is_lease_live[usize::from(lease.0)] = false;
    }

    /// Call it before entry `id` could be removed, or is changed on the device.
    #[inline]
    pub(crate) fn flush_if_cached(&mut self, id: EntryId) {
        if self.ranges[id].is_cached {
            self.flush_caches();
            self.ranges[id].is_cached = false;
        }
    }

    /// Empties all present caches, and adds their holds to the counters. Those batches then exit by the plain path.
    #[cold]
    pub(crate) fn flush_caches(&mut self) {
        for cache in self.caches.drain(..) {
            let mut cache = lock(&cache);
            if cache.table_id != self.id {
                continue;
            }
            cache.table_id = 0;
            if let Some(lease) = cache.lease.take() {
                let plan_id = self.ranges.new_plan_id();
                for &(id, counter) in &cache.held {
                    let entry = &mut self.ranges[id];
                    debug_assert!(entry.state == State::Ready);
                    if let Some(counter) = counter.filter(|&counter| entry.mark_moved(counter, plan_id)) {
                        entry.holds.raise(lease, counter);
                    }
                }
            }
        }
    }
}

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

pub(crate) struct DeviceTable {
    /// Tells it from every other table that the process has had.
    pub(crate) id: u64,
    pub(crate) state: Mutex<Table>,
    pub(crate) became_ready: Condvar,
    /// For [`Checkpoint`]s.
    pub(crate) next_sequence: crate::sync::AtomicU64,
}

/// All that the lock protects.
pub(crate) struct Table {
    pub(crate) id: u64,
    pub(crate) caches: Vec<SharedPresentCache>,
    pub(crate) ranges: Ranges,
    pub(crate) in_flight: InFlight,
    pub(crate) read_only: ReadOnlyMemory,
    /// A notification is a system call even when nobody waits.
    pub(crate) waiters: usize,
    pub(crate) is_taken: [bool; MAX_LEASES],
}

impl DeviceTable {
    pub(crate) fn new(device: DeviceId) -> Self {
        let (ranges, in_flight, read_only) = (Ranges::new(device), InFlight::default(), ReadOnlyMemory::new());
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
        let table =
            Table { id, caches: Vec::new(), ranges, in_flight, read_only, waiters: 0, is_taken: [false; MAX_LEASES] };
        Self {
            id,
            state: Mutex::with_rank(Rank::MappingTable, table),
            became_ready: Condvar::new(),
            next_sequence: 0.into(),
        }
    }

    pub(crate) fn add_lease(&self) -> Result<LeaseIndex> {
        let mut table = lock(&self.state);
        let full = Error::TooManyLeases { device: table.ranges.device(), limit: MAX_LEASES };
        let index = table.is_taken.iter().position(|&taken| !taken).ok_or(full)?;
        table.is_taken[index] = true;
        Ok(LeaseIndex(index as u8))
    }
}

impl Table {
    /// To be called before entry `id` could go, or is changed on the device.
    #[inline(always)]
    pub(crate) fn flush_if_cached(&mut self, id: EntryId) {
        if self.ranges[id].is_cached {
            self.flush_caches();
            self.ranges[id].is_cached = false;
        }
    }

    /// Brings every counter up to date. The batches that were holding ranges then exit like any other.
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
                    if entry.mark_moved(counter, plan_id) {
                        entry.raise(lease, counter);
                    }
                }
            }
        }
    }
}

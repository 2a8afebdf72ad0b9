//! A lease's view of the table, and the steps with which each of its calls begins and ends.

use super::lookup::PlanError;
use super::plan::Plan;
use crate::started::StartedDevice;
use crate::sync::{MutexGuard, ThreadToken, lock, wait};
use crate::table::{Checkpoint, LeaseIndex, Table};
use crate::{Error, ListenerRef, Queue, Result};
use std::sync::atomic::Ordering;

/// A device's mapped ranges, seen through one lease's counters.
#[derive(Clone, Copy)]
pub struct DataEnvironment<'lease> {
    pub(super) device: &'lease StartedDevice,
    pub(super) lease: LeaseIndex,
}

impl<'lease> DataEnvironment<'lease> {
    #[inline]
    pub(crate) fn new(device: &'lease StartedDevice, lease: LeaseIndex) -> Self {
        Self { device, lease }
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'lease, Table> {
        lock(&self.device.table.state)
    }

    /// Runs `attempt` under the lock, and again each time that it finds a range which another thread is changing.
    #[inline]
    pub(super) fn lock_when_ready<T>(
        &self,
        mut attempt: impl FnMut(&mut Table) -> Result<T, PlanError>,
    ) -> Result<(MutexGuard<'lease, Table>, T)> {
        let mut table = self.lock();
        loop {
            match attempt(&mut table) {
                Ok(value) => return Ok((table, value)),
                Err(PlanError::Refused(error)) => return Err(*error),
                Err(PlanError::Busy { owner, range }) if owner == ThreadToken::current() => {
                    return Err(Error::MappingInProgress { device: self.device.id, range });
                }
                Err(PlanError::Busy { .. }) => {
                    table.waiters += 1;
                    table = wait(&self.device.table.became_ready, table);
                    table.waiters -= 1;
                }
            }
        }
    }

    /// An event for the work on `queue` so far, unless that is known to have finished. The lock must not be held.
    #[inline]
    pub(super) fn checkpoint(&self, queue: &Queue) -> Option<Checkpoint> {
        if queue.works_inline() {
            return None;
        }
        let sequence = self.device.table.next_sequence.fetch_add(1, Ordering::AcqRel);
        let done = queue.record();
        (!done.is_known_complete()).then(|| Checkpoint { queue: queue.identity(), sequence, done })
    }

    /// Call it once a range that was being created or removed is ready or gone.
    #[inline]
    pub(super) fn wake_waiters(&self, table: &Table) {
        if table.waiters > 0 {
            self.device.table.became_ready.notify_all();
        }
    }

    /// Ends a call whose queued work is recorded as in flight: unpins, unlocks, wakes waiting threads, and releases
    /// memory.
    #[inline(always)]
    pub(super) fn finish_call(
        &self,
        mut table: MutexGuard<'_, Table>,
        plan: &mut Plan,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) {
        plan.unpin(&mut table, queue);
        self.wake_waiters(&table);
        drop(table);
        plan.await_prerequisites(queue);
        plan.finish(queue, listener);
    }
}

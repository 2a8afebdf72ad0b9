//! Drops all that a lease holds.

use super::environment::DataEnvironment;
use super::plan::Plan;
use super::self_wait;
use crate::event::AnnouncedWaits;
use crate::{EventMask, ListenerRef, Operation, Queue, Result};

impl DataEnvironment<'_> {
    /// Fails if `remove_lease` would wait for the callback that this thread is in.
    pub(crate) fn check_remove_lease(self, queue: &Queue) -> Result<Option<Box<AnnouncedWaits>>> {
        self_wait::check_lease_end(&mut self.lock(), self.lease, queue)
    }

    /// Drops the lease's counts and associations, and releases the ranges that no other lease holds.
    pub(crate) fn remove_lease(self, queue: &Queue, listener: &ListenerRef<'_>) {
        let mut plan = Plan::default();
        let mut associations = Vec::new();
        let mut table = self.lock();
        table.flush_caches();
        // If this fails, so does the wait below, unless the caller has a permit.
        let _permit = self_wait::check_lease_end(&mut table, self.lease, queue);
        for id in table.ranges.ids() {
            let entry = &mut table.ranges[id];
            if entry.holds.is_associated_by(self.lease) {
                associations.push((entry.range, entry.address));
            }
            entry.holds.clear(self.lease);
            if entry.is_removable() {
                plan.removing.push(id);
            }
        }
        plan.list_prerequisites(&mut table, queue, &[]);
        plan.remove_unheld(&mut table.ranges);
        // An association's end is reported below, and not as an unmap too. Both lists are in order of address.
        plan.removed.retain(|removed| {
            associations.binary_search_by_key(&removed.range.start, |(range, _)| range.start).is_err()
        });
        table.free_lease_index(self.lease);
        self.finish_call(table, &mut plan, queue, listener);

        let device = self.device.id;
        for (range, address) in associations {
            let describe = || Operation::Disassociate { device, range, address };
            listener.announce(EventMask::ASSOCIATION, Some(queue.id()), describe);
        }
    }
}

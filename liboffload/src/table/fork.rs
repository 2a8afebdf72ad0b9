//! Keeps the table locked across a `fork`, and repairs it in the child.

use super::entry::State;
use super::state::{DeviceTable, Table};
use crate::sync::{MutexGuard, ThreadToken, lock};

pub(crate) struct TableForkGuard<'a>(MutexGuard<'a, Table>);

impl DeviceTable {
    pub(crate) fn lock_for_fork(&self) -> TableForkGuard<'_> {
        let mut table = lock(&self.state);
        // So that the child never locks a cache, whose lock may be held by a thread that the child lacks.
        table.flush_caches();
        TableForkGuard(table)
    }
}

impl TableForkGuard<'_> {
    /// For the child, which has only the forking thread. Drops what the others had begun, and leaks its memory.
    pub(crate) fn forget_other_threads(&mut self) {
        let Table { ranges, in_flight, waiters, .. } = &mut *self.0;
        let survivor = ThreadToken::current();
        ranges.active_copies.retain(|active| active.owner == survivor);
        for id in ranges.ids() {
            ranges[id].forget_claims(survivor);
            if ranges[id].state != State::Ready && ranges[id].owner != survivor {
                ranges.remove(id, &mut Vec::new());
            }
        }
        // An event's destructor could take a lock that one of those threads holds.
        std::mem::forget(std::mem::take(in_flight));
        *waiters = 0;
    }
}

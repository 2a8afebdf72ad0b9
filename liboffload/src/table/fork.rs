//! The table, held still across a `fork`.

use super::entry::State;
use super::state::{DeviceTable, Table};
use crate::sync::{MutexGuard, ThreadToken, lock};

pub(crate) struct TableForkGuard<'a>(MutexGuard<'a, Table>);

impl DeviceTable {
    pub(crate) fn lock_for_fork(&self) -> TableForkGuard<'_> {
        let mut table = lock(&self.state);
        // The child then has no need to look at a loan whose lock a lost thread may hold.
        table.flush_caches();
        TableForkGuard(table)
    }
}

impl TableForkGuard<'_> {
    /// Nobody will finish what those threads had begun, so nobody must wait for it. Its memory is lost.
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
        // An event's destructor could take a lock that a lost thread holds.
        std::mem::forget(std::mem::take(in_flight));
        *waiters = 0;
    }
}

//! The table, held still across a `fork`.

use super::entry::State;
use super::{Mappings, Shared};
use crate::sync::{MutexGuard, ThreadToken, lock};

pub(crate) struct Frozen<'a>(MutexGuard<'a, Shared>);

impl Mappings {
    pub(crate) fn freeze(&self) -> Frozen<'_> {
        let mut shared = lock(&self.shared);
        // The child then has no need to look at a loan whose lock a lost thread may hold.
        shared.recall();
        Frozen(shared)
    }
}

impl Frozen<'_> {
    /// Nobody will finish what those threads had begun, so nobody must wait for it. Its memory is lost.
    pub(crate) fn forget_other_threads(&mut self) {
        let Shared { table, in_flight, waiters, .. } = &mut *self.0;
        let survivor = ThreadToken::current();
        table.copiers.retain(|copier| copier.owner == survivor);
        for id in table.ids() {
            table[id].forget_claims(survivor);
            if table[id].state != State::Ready && table[id].owner != survivor {
                table.remove(id);
            }
        }
        // An event's destructor could take a lock that a lost thread holds.
        std::mem::forget(std::mem::take(in_flight));
        *waiters = 0;
    }
}

//! What a thread is running that libomp has not been told of.

use crate::host::libomp::symbols::Libomp;
use crate::host::libomp::team;
use std::cell::Cell;
use std::num::NonZeroU32;

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It is where libomp takes it to be.
    Ordinary,
    /// It runs a league's only team, outside any parallel region. Those get at most `threads`.
    Initial { threads: NonZeroU32, limit: Limit },
    /// It is the only thread of its league or parallel region, whatever team libomp counts it in.
    Alone,
}

/// Whether a league has a `thread_limit` clause.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Limit {
    Given,
    Absent,
}

thread_local!(static ROLE: Cell<Role> = const { Cell::new(Role::Ordinary) });

impl Role {
    #[inline]
    pub(super) fn current() -> Self {
        ROLE.get()
    }

    #[inline]
    pub(super) fn during(self, work: impl FnOnce()) {
        let outer = ROLE.replace(self);
        work();
        ROLE.set(outer);
    }
}

/// Whether this thread has nobody to share work with or to wait for, though libomp may think so.
#[inline]
pub(super) fn is_alone(libomp: &Libomp) -> bool {
    !matches!(Role::current(), Role::Ordinary) || team::is_pending(libomp)
}

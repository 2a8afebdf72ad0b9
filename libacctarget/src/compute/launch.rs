//! What a kernel is launched with.

use crate::call::{Call, Target};
use crate::clause::Clause;
use crate::plan::{Argument, Plan};
use gcc_abi::frame::HostFunction;
use gcc_abi::names::Operands;
use liboffload::Geometry;
use liboffload::mapping::Presence;

/// A compute construct whose data has been mapped.
pub(super) struct Launch<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) target: Target<'a>,
    pub(super) function: HostFunction,
    /// What the clauses ask for.
    pub(super) geometry: Geometry,
    pub(super) plan: &'a Plan,
    pub(super) clauses: &'a [Clause],
    pub(super) operands: &'a Operands<'a>,
}

impl Launch<'_> {
    /// Each clause, and what the kernel gets for it.
    #[inline]
    pub(super) fn arguments(&self) -> impl Iterator<Item = (&Clause, Argument)> {
        self.clauses.iter().zip(self.plan.arguments.iter().copied())
    }

    /// The device address for `host`, going by one of the plan's items. It is `host` if that item is absent.
    #[inline]
    pub(super) fn translate(&self, item: usize, host: usize) -> usize {
        self.plan.batch.translate(item, host).map_or(host, |address| address.0)
    }

    #[inline]
    pub(super) fn is_present(&self, item: usize) -> bool {
        self.plan.batch.presence(item) != Presence::Absent
    }
}

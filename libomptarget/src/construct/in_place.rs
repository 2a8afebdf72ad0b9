//! Data that gcc's regions on a CPU device reach by name, and so use in the host's memory, whatever they are passed.

use crate::call::Call;
use crate::clause::ClauseList;
use crate::error::Result;
use crate::invocation::Construct;
use crate::loading::gcc_variables;
use crate::warning;
use gcc_abi::declared::{Doubt, Placement, Pointer};
use liboffload::DeviceKind;
use liboffload::mapping::{Batch, IfAbsent};

/// Makes the items for such data map it where it is, since a copy would not be the one that regions use.
#[inline]
pub(super) fn adjust<List: ClauseList>(
    call: &Call,
    construct: Construct,
    clauses: &List,
    batch: &mut Batch,
) -> Result<()> {
    let (on, site) = (call.invocation.on, call.invocation.site);
    if !List::RUNS_HOST_CODE || !matches!(on.device.id().kind(), DeviceKind::Cpu | DeviceKind::Isolated) {
        return Ok(());
    }
    if construct == Construct::Update {
        gcc_variables::catch_up(on, site)?;
    }
    let placement = gcc_variables::placement(on, site.return_address)?;
    if !placement.shares_nothing() {
        share(call, construct, clauses, batch, &placement);
    }
    for item in batch.items().iter().filter(|item| item.if_absent == IfAbsent::Fail && placement.lacks_tables()) {
        if on.lease.data().find(item.range).is_none() && on.device.declared.assume_declared(item.range, on.lease) {
            warning::once(site, construct.name(), Doubt::AssumedDeclared(item.range));
        }
    }
    Ok(())
}

#[inline(never)]
fn share(call: &Call, construct: Construct, clauses: &impl ClauseList, batch: &mut Batch, placement: &Placement) {
    for item in batch.items_mut() {
        let start = item.range.start();
        // `points_at` reads every shared variable, so it is spared for data that is present.
        let is_absent = || call.lease().data().find(item.range).is_none();
        let is_in_place = || match item.if_absent {
            IfAbsent::Fail => placement.is_shared(start),
            IfAbsent::Create => placement.in_place(start).is_some() || is_absent() && placement.points_at(start),
            _ => false,
        };
        if !item.range.is_empty() && is_in_place() {
            item.if_absent = IfAbsent::Share;
        }
    }
    let with_pointers = clauses.iter().filter(|clause| clause.base_pointer.is_some());
    let pointers = with_pointers.map(|clause| Pointer { address: clause.base, section: clause.begin });
    if let Some(doubt) = placement.share_pointees(pointers, batch, call.lease()) {
        warning::once(call.invocation.site, construct.name(), doubt);
    }
}

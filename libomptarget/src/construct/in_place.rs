//! Data that gcc's regions on a CPU device reach by name, and so use in the host's memory, whatever they are passed.

use crate::call::Call;
use crate::clause::{Clause, ClauseList};
use crate::error::Result;
use crate::invocation::Construct;
use crate::loading::gcc_variables;
use crate::warning;
use gcc_abi::declared::{Doubt, Placement};
use liboffload::mapping::{Batch, IfAbsent, Mapping};
use liboffload::{DeviceKind, HostRange};
use smallvec::SmallVec;

/// Makes the items for such data map it where it is, since a copy would not be the one that regions use.
#[inline]
pub(super) fn adjust<List: ClauseList>(
    call: &Call,
    construct: Construct,
    clauses: &List,
    batch: &mut Batch,
) -> Result<()> {
    let (on, site) = (call.invocation.on, call.invocation.site);
    if !List::RUNS_HOST_CODE || on.device.id().kind() != DeviceKind::Cpu {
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
    let is_shared_pointer = |clause: &Clause| clause.base_pointer.is_some() && placement.is_shared(clause.base);
    let pointees =
        SmallVec::<[usize; 16]>::from_iter(clauses.iter().filter(is_shared_pointer).map(|pointer| pointer.begin));
    for item in batch.items_mut() {
        let start = item.range.start();
        let is_in_place = || match item.if_absent {
            IfAbsent::Fail => placement.is_shared(start),
            IfAbsent::Create => {
                placement.in_place(start).is_some() || pointees.contains(&start) || placement.points_at(start)
            }
            _ => false,
        };
        if !item.range.is_empty() && is_in_place() {
            item.if_absent = IfAbsent::Share;
        }
    }
    let is_a_copy = |found: Mapping| found.address.0 != found.range.start();
    if pointees.into_iter().any(|pointee| call.lease().data().find(HostRange::at(pointee)).is_some_and(is_a_copy)) {
        warning::once(call.invocation.site, construct.name(), Doubt::NotAttached);
    }
}

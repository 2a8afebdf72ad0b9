//! `target data`, `target enter data`, `target exit data` and `target update`.

use super::plan::Plan;
use super::strided;
use crate::abi::clauses::{Clause, Clauses, MapType};
use crate::call::Call;
use crate::error::Result;
use crate::invocation::Construct;
use crate::report;
use frontend::plugin::Step;
use liboffload::mapping::Transfer;
use liboffload::{Overlap, Queue};

/// An update is submitted in pieces of about this many items, since a strided one can have millions.
const UPDATE_PIECE: usize = 4096;

// The host ranges of all items are the program's list items, which it keeps valid until the construct has ended.
#[inline(always)]
pub(super) fn run(call: &Call, kind: Construct, clauses: &Clauses<'_>) -> Result<()> {
    match kind {
        Construct::Target | Construct::EnterData => planned(call, clauses, enter),
        Construct::ExitData => planned(call, clauses, exit),
        Construct::Update => planned(call, clauses, update),
    }
}

/// Compiled apart for each kind of construct.
#[inline(never)]
fn planned(
    call: &Call,
    clauses: &Clauses<'_>,
    work: impl FnOnce(&Call, &Queue, &mut Plan, &Clauses<'_>) -> Result<()>,
) -> Result<()> {
    Plan::with(|plan| call.on_queue(|queue| work(call, queue, plan, clauses)))
}

fn enter(call: &Call, queue: &Queue, plan: &mut Plan, clauses: &Clauses<'_>) -> Result<()> {
    plan.add_all(call, Construct::EnterData, clauses)?;
    // SAFETY: see `run`.
    unsafe { call.lease().data().enter(&mut plan.batch, queue, call.listener()) }?;
    plan.announce(call);
    for (index, clause) in clauses.iter().enumerate().filter(|(_, clause)| clause.kind.contains(MapType::RETURNED)) {
        let (Ok(address) | Err(address)) = plan.device_address(index, &clause);
        clauses.set_result(index, address);
    }
    Ok(())
}

fn exit(call: &Call, queue: &Queue, plan: &mut Plan, clauses: &Clauses<'_>) -> Result<()> {
    plan.add_all(call, Construct::ExitData, clauses)?;
    // SAFETY: see `run`.
    unsafe { call.lease().data().exit(&mut plan.batch, queue, call.listener()) }?;
    plan.announce(call);
    // clang's item for a struct spans the members that are named, and may well span more than is mapped.
    let is_mistake = |(item, _): &&(usize, Overlap)| {
        plan.batch.items()[*item].download != Transfer::Never
            || plan.clause_of(*item).is_some_and(|index| clauses.members(index).next().is_none())
    };
    if let Some((_, overlap)) = plan.batch.skipped().iter().find(is_mistake) {
        warn_of_overlap(call, Construct::ExitData, overlap, "It stays mapped, and is not copied back");
    }
    Ok(())
}

#[cold]
fn warn_of_overlap(call: &Call, kind: Construct, overlap: &Overlap, outcome: &str) {
    let error = liboffload::Error::PartlyPresent(Box::new(overlap.clone()));
    report::warn(call.invocation.site, kind.name(), format_args!("{error}. {outcome}"));
}

fn update(call: &Call, queue: &Queue, plan: &mut Plan, clauses: &Clauses<'_>) -> Result<()> {
    let submit = |plan: &mut Plan| -> Result<()> {
        // SAFETY: see `run`.
        unsafe { call.lease().data().update(&mut plan.batch, queue, call.listener()) }?;
        call.tell_plugins(Step::Items(call.lease(), &plan.batch));
        if let Some((_, overlap)) = plan.batch.skipped().first() {
            warn_of_overlap(call, Construct::Update, overlap, "It is not copied");
        }
        plan.clear();
        Ok(())
    };
    for (index, clause) in clauses.iter().enumerate().filter(|(_, clause)| clause.kind.intersects(MapType::MOTION)) {
        if !clause.kind.contains(MapType::STRIDED) {
            plan.planner(call, Construct::Update).add(&clause)?;
            continue;
        }
        for (begin, size) in strided::runs(call, clauses, index)? {
            plan.planner(call, Construct::Update).add(&Clause { begin, size: size as i64, ..clause })?;
            if plan.batch.items().len() >= UPDATE_PIECE {
                submit(plan)?;
            }
        }
    }
    submit(plan)
}

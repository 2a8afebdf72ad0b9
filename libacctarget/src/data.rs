//! The data directives and routines that have no block.

use crate::call::Request;
use crate::clause::Clause;
use crate::error::Result;
use crate::plan::{Phase, Plan};
use crate::prof::{Pair, Reason};
use crate::queues::Waits;

/// Carries out a directive or routine that has no block. Gives the device address of its first item.
pub(crate) fn apply(request: Request, phase: Phase, clauses: &[Clause], waits: Waits<'_>) -> Result<Option<usize>> {
    let pair = match phase {
        Phase::Compute | Phase::Region | Phase::Enter(_) => Pair::EnterData,
        Phase::Exit(_) => Pair::ExitData,
        Phase::Update => Pair::Update,
    };
    let mut plan = Plan::take();
    let was_submitted = request.run(|call| {
        call.context.around(pair, Reason::Explicit, || {
            call.wait(waits)?;
            call.submit(|target| match phase {
                Phase::Exit(counter) => plan.exit(call, target, counter, clauses),
                Phase::Update => plan.update(call, target, clauses),
                _ => plan.enter(call, target, phase, clauses),
            })
        })
    })?;
    let first = clauses.first().map(|clause| clause.address);
    let on_device = || Some(plan.batch.translate(0, first?)?.0);
    let address = if was_submitted.is_some() { on_device() } else { first };
    plan.recycle();
    Ok(address)
}

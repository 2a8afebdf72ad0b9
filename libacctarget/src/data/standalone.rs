//! The data directives and routines that have no block.

use crate::async_value::Waits;
use crate::call::CallRequest;
use crate::clause::ClauseList;
use crate::diagnostics::Result;
use crate::plan::{Phase, Plan};
use crate::prof::{EventPair, Reason};

/// Carries out a directive or routine that has no block. Returns the device address of its first item.
pub(crate) fn apply(
    request: CallRequest,
    phase: Phase,
    list: ClauseList<'_>,
    waits: Waits<'_>,
) -> Result<Option<usize>> {
    let pair = match phase {
        Phase::Compute | Phase::Region | Phase::Enter(_) => EventPair::EnterData,
        Phase::Exit(_) => EventPair::ExitData,
        Phase::Update => EventPair::Update,
    };
    let mut plan = Plan::take();
    let was_submitted = request.run(|call| {
        call.context.around(pair, Reason::Explicit, || {
            call.wait(waits)?;
            call.submit(|target| match phase {
                Phase::Exit(counter) => plan.exit(call, target, counter, list),
                Phase::Update => plan.update(call, target, list),
                _ => plan.enter(call, target, phase, list),
            })
        })
    })?;
    let first = list.clauses.first().map(|clause| clause.address());
    let address = match was_submitted {
        Some(()) => first.and_then(|host| plan.batch.translate(0, host)).map(|address| address.0),
        None => first,
    };
    plan.recycle();
    Ok(address)
}

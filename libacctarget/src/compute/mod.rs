//! Compute constructs: map the data, launch the kernel, and unmap the data.

mod arguments;
mod cpu;
mod gpu;
mod isolated;
mod launch;
mod pointers;
mod pool;
mod returned_pointers;
mod scalars;

pub(crate) use cpu::running_on;

use crate::async_value::Waits;
use crate::call::{Call, CallRequest, Target};
use crate::clause::{Clause, ClauseList, Kind, Motion};
use crate::diagnostics::{Error, Result};
use crate::plan::{Argument, Phase, Plan};
use crate::prof::{EventPair, Reason};
use frontend::plugin::{ProgramEvent, with_program_supervisor};
use gcc_abi::frame::HostFunction;
use launch::Launch;
use liboffload::Geometry;
use liboffload::mapping::Presence;

/// # Safety
/// `function` must be the one that the compiler made for these clauses.
#[inline]
pub(crate) unsafe fn run(
    request: CallRequest,
    function: HostFunction,
    geometry: Geometry,
    list: ClauseList<'_>,
    waits: Waits<'_>,
) -> Result<()> {
    CallRequest { kernel: Some(function as usize), ..request }.run(|call| {
        call.context.around(EventPair::ComputeConstruct, Reason::Explicit, || {
            call.wait(waits)?;
            // SAFETY: the caller vouches for the function.
            match call.submit(|target| unsafe { offload(call, target, function, geometry, list) })? {
                Some(Some(timed)) => timed.finish(),
                Some(None) => {}
                // The device is the host.
                None => {
                    let addresses: Vec<usize> = list.clauses.iter().map(|clause| clause.address()).collect();
                    // SAFETY: as above.
                    unsafe { function(addresses.as_ptr()) };
                }
            }
            Ok(())
        })
    })
}

/// # Safety
/// As for [`run`].
#[inline]
unsafe fn offload(
    call: &Call<'_>,
    target: Target<'_>,
    function: HostFunction,
    geometry: Geometry,
    list @ ClauseList { clauses, operands }: ClauseList<'_>,
) -> Result<Option<gpu::TimedLaunch>> {
    let (mut plan, _gathering) = (Plan::take(), target.queue.gather_copies(&target.listener));
    // gcc passes a `firstprivate` array or struct as `copyin`.
    ProgramEvent::MayUploadPrivateCopies.tell();
    call.context.around(EventPair::EnterData, Reason::Implicit, || plan.enter(call, target, Phase::Compute, list))?;
    let must_wait = call.is_async() && returns_scalars(call, &plan, clauses);
    if must_wait && call.recording.is_some() {
        return Err(Error::RecordedTemporaries);
    }
    with_program_supervisor(|supervisor| {
        if clauses.iter().any(|clause| clause.kind() == Kind::Data(Motion::BOTH.forced())) {
            supervisor.hear(ProgramEvent::ReturnsTemporaries);
        }
    });
    let launch = Launch { call, target, function, geometry, plan: &plan, clauses, operands };
    // SAFETY: the caller vouches for the function.
    let timed = unsafe {
        match &call.session.code {
            Some(code) => gpu::launch(&launch, code),
            None if call.session.is_isolated() => isolated::launch(&launch).map(|()| None),
            None if call.recording.is_some() => cpu::record(&launch).map(|()| None),
            None => cpu::launch(&launch).map(|()| None),
        }
    }?;
    call.context.around(EventPair::ExitData, Reason::Implicit, || plan.leave(call, target))?;
    plan.recycle();
    if must_wait {
        call.context.around(EventPair::Wait, Reason::Implicit, || target.queue.synchronize(target.listener))?;
    }
    Ok(timed)
}

/// Whether the host may use a scalar of the construct's as soon as the call returns.
///
/// A `kernels` construct gets its scalars in temporaries, which gcc reads back at once. gcc also passes as `copy` a scalar
/// that is declared inside a `data` construct, such as a loop's counter. A CPU device gives the kernel a private copy of
/// that. Another device's late copy back would undo the host's changes; libgomp is safe only because it waits for that copy.
fn returns_scalars(call: &Call<'_>, plan: &Plan, clauses: &[Clause]) -> bool {
    let is_queued_elsewhere = !call.session.runs_in_process() && call.recording.is_none();
    let is_returned = |clause: &Clause| {
        clause.kind() == Kind::Data(Motion::BOTH.forced())
            || is_queued_elsewhere && clause.kind() == Kind::Data(Motion::BOTH) && clause.is_scalar()
    };
    let is_created =
        |argument| matches!(argument, Argument::Mapped(item) if plan.batch.presence(item) == Presence::Created);
    clauses.iter().zip(&plan.arguments).any(|(clause, &argument)| is_returned(clause) && is_created(argument))
}

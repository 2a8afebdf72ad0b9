//! The data directives: `data`, `host_data`, `enter data`, `exit data`, `update`, and `declare` in a function.

use crate::call::Request;
use crate::clause::{Clause, Kind, Motion};
use crate::device::Session;
use crate::error::{Error, Result};
use crate::plan::{Argument, Phase, Plan};
use crate::prof::{Construct, Pair, Reason};
use crate::queues::Waits;
use crate::source::Site;
use liboffload::mapping::{Counter, Release};
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

/// A data region that has begun.
struct Region {
    request: Request,
    /// After a shutdown, the region has nothing left to end.
    session: Weak<Session>,
    plan: Box<Plan>,
    outer: Option<Box<Region>>,
}

thread_local! {
    /// Without a destructor, so that it still works while the thread or the process ends.
    static INNERMOST: Cell<ManuallyDrop<Option<Box<Region>>>> = const { Cell::new(ManuallyDrop::new(None)) };
    /// The `declare` items of functions that this thread has entered.
    static DECLARED: RefCell<Vec<(Request, Clause)>> = const { RefCell::new(Vec::new()) };
}

/// `hand_back` gets the index and device address of each `use_device` clause.
pub(crate) fn begin(request: Request, clauses: &[Clause], hand_back: impl Fn(usize, usize)) -> Result<()> {
    let mut plan = Plan::take();
    let session = request.run(|call| {
        call.context.around(Pair::EnterData, Reason::Explicit, || {
            call.submit(|target| {
                plan.enter(call, target, Phase::Region, clauses)?;
                for (index, (clause, argument)) in clauses.iter().zip(&plan.arguments).enumerate() {
                    if let (Kind::UseDevice(_), &Argument::Mapped(item)) = (clause.kind, argument) {
                        plan.batch.translate(item, clause.address).inspect(|address| hand_back(index, address.0));
                    }
                }
                Ok(())
            })
        })?;
        Ok(Arc::downgrade(call.session))
    })?;
    let outer = ManuallyDrop::into_inner(INNERMOST.take());
    INNERMOST.set(ManuallyDrop::new(Some(Box::new(Region { request, session, plan, outer }))));
    Ok(())
}

pub(crate) fn end() -> Result<()> {
    let Region { request, session, mut plan, outer } =
        *ManuallyDrop::into_inner(INNERMOST.take()).ok_or(Error::NoDataRegion)?;
    INNERMOST.set(ManuallyDrop::new(outer));
    if session.strong_count() > 0 {
        request.run(|call| {
            call.context.around(Pair::ExitData, Reason::Explicit, || call.submit(|target| plan.leave(call, target)))
        })?;
    }
    plan.recycle();
    Ok(())
}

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

/// gcc calls this with some clauses when a function begins, and with others when it ends.
pub(crate) fn declare(request: Request, clauses: &[Clause]) -> Result<()> {
    let is_exit = |clause: &Clause| match clause.kind {
        Kind::Data(motion) => motion.download != Motion::NONE.download,
        kind => matches!(kind, Kind::Delete(_)),
    };
    let request = Request { construct: Construct::Declare, ..request };
    if clauses.iter().any(is_exit) {
        let has_ended = |clause: &Clause| clauses.iter().any(|own| own.address == clause.address);
        _ = DECLARED.try_with(|all| all.borrow_mut().retain(|(_, clause)| !has_ended(clause)));
        return apply(request, Phase::Exit(Counter::Structured), clauses, Waits::NONE).map(drop);
    }
    apply(request, Phase::Enter(Counter::Structured), clauses, Waits::NONE)?;
    let held = clauses.iter().filter(|clause| matches!(clause.kind, Kind::Data(_))).map(|&clause| (request, clause));
    _ = DECLARED.try_with(|all| all.borrow_mut().extend(held));
    Ok(())
}

/// gcc emits no exit for a `declare copyin`. So such an item is released here, once a call from `site` shows that its
/// function has returned: by coming from further up the stack, or by being that same `declare` again.
#[inline]
pub(crate) fn release_abandoned(site: Site) -> Result<()> {
    /// A function's stack pointer moves by about this much as it pushes arguments.
    const SLACK: usize = 256;
    let is_over = |(Request { site: declared, .. }, clause): &mut (Request, Clause)| {
        let is_dead_local = (declared.stack_pointer..site.stack_pointer).contains(&clause.address);
        is_dead_local || declared.stack_pointer + SLACK < site.stack_pointer || *declared == site
    };
    let take_one = |all: &RefCell<Vec<(Request, Clause)>>| {
        let mut all = all.borrow_mut();
        let index = all.iter_mut().rposition(is_over)?;
        Some(all.remove(index))
    };
    while let Ok(Some((request, clause))) = DECLARED.try_with(take_one) {
        let release = [Clause { kind: Kind::Delete(Release::One), ..clause }];
        apply(request, Phase::Exit(Counter::Structured), &release, Waits::NONE)?;
    }
    Ok(())
}

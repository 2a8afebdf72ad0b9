//! Compute constructs. On a CPU device, a kernel is the function that gcc outlined for the host, run on device addresses.

use crate::call::{Call, Request, Target};
use crate::clause::{Clause, Kind, Motion};
use crate::downloads::Download;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::gpu;
use crate::plan::{Argument, Phase, Plan};
use crate::prof::{self, Pair, Reason};
use crate::queues::Waits;
use crate::runtime::DeviceType;
use crate::{source, spare_frames};
use liboffload::Geometry;
use liboffload::mapping::Presence;
use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

/// It takes an array with one word for each clause.
pub(crate) type Kernel = unsafe extern "C" fn(arguments: *const usize);

thread_local!(static RUNNING_ON: Cell<DeviceType> = const { Cell::new(DeviceType::HOST) });

/// The type of device whose code this thread is running.
pub(crate) fn running_on() -> DeviceType {
    RUNNING_ON.get()
}

/// # Safety
/// `kernel` must be the one that the compiler made for these clauses.
#[inline]
pub(crate) unsafe fn run(
    request: Request,
    kernel: Kernel,
    geometry: Geometry,
    clauses: &[Clause],
    waits: Waits<'_>,
) -> Result<()> {
    Request { kernel: Some(kernel as usize), ..request }.run(|call| {
        call.context.around(Pair::ComputeConstruct, Reason::Explicit, || {
            call.wait(waits)?;
            // SAFETY: the caller vouches for the kernel.
            if call.submit(|target| unsafe { offload(call, target, kernel, geometry, clauses) })?.is_none() {
                let addresses: Vec<usize> = clauses.iter().map(|clause| clause.address).collect();
                // SAFETY: as above.
                unsafe { kernel(addresses.as_ptr()) };
            }
            Ok(())
        })
    })
}

#[inline]
unsafe fn offload(
    call: &Call<'_>,
    target: Target<'_>,
    kernel: Kernel,
    geometry: Geometry,
    clauses: &[Clause],
) -> Result<()> {
    let mut plan = Plan::take();
    call.context.around(Pair::EnterData, Reason::Implicit, || plan.enter(call, target, Phase::Compute, clauses))?;
    let mut frame = spare_frames::take();
    let must_wait = call.is_async() && returns_temporaries(&plan, clauses);
    if must_wait && call.recording.is_some() {
        return Err(Error::RecordedTemporaries);
    }
    // SAFETY: the caller vouches for the kernel.
    unsafe {
        if let Some(code) = &call.session.code {
            gpu::launch(call, target, (code, kernel as usize), geometry, (&plan, clauses), &mut frame)?;
            spare_frames::keep(frame);
        } else if call.recording.is_some() {
            record_on_cpu(call, target, kernel, geometry, (&plan, clauses), frame)?;
        } else {
            launch_on_cpu(call, target, kernel, geometry, (&plan, clauses), frame)?;
        }
    }
    call.context.around(Pair::ExitData, Reason::Implicit, || plan.leave(call, target))?;
    plan.recycle();
    if must_wait {
        call.context.around(Pair::Wait, Reason::Implicit, || target.queue.synchronize(target.listener))?;
    }
    Ok(())
}

#[inline]
unsafe fn launch_on_cpu(
    call: &Call<'_>,
    target: Target<'_>,
    kernel: Kernel,
    geometry: Geometry,
    (plan, clauses): (&Plan, &[Clause]),
    mut frame: Box<Frame>,
) -> Result<()> {
    frame.fill(call, target, plan, clauses)?;
    let recycle = if call.is_async() { spare_frames::send_back } else { spare_frames::keep };
    let launch = move || {
        // SAFETY: the caller vouches for the kernel, and its data is released only after it in the queue.
        as_device(|| unsafe { frame.run(kernel) });
        recycle(frame);
    };
    // The name is looked up only if a tool wants it.
    target.queue.launch_host("", geometry, launch, target.listener)?;
    if call.is_async() {
        let results = clauses.iter().zip(&plan.arguments).filter(|(clause, argument)| {
            clause.kind == Kind::Data(Motion::BOTH)
                && matches!(**argument, Argument::MappedOrCopied(item) if plan.batch.presence(item) == Presence::Absent)
        });
        call.add_downloads(Download::Scalar, results.filter_map(|(clause, _)| clause.range().ok()));
    }
    Ok(())
}

#[cold]
unsafe fn record_on_cpu(
    call: &Call<'_>,
    target: Target<'_>,
    kernel: Kernel,
    geometry: Geometry,
    (plan, clauses): (&Plan, &[Clause]),
    mut frame: Box<Frame>,
) -> Result<()> {
    frame.fill(call, target, plan, clauses)?;
    let (recorded, frame) = (frame.snapshot(), Mutex::new(frame));
    let launch = move || {
        let frame = &mut *frame.lock().unwrap_or_else(PoisonError::into_inner);
        frame.restore(&recorded);
        // SAFETY: the caller vouches for the kernel, and a replay holds its data.
        as_device(|| unsafe { frame.run(kernel) });
    };
    let name = prof::is_wanted().then(|| source::position(kernel as usize).symbol).flatten().unwrap_or_default();
    Ok(target.queue.launch_host_repeatable(&name.to_string_lossy(), geometry, launch, target.listener)?)
}

#[inline(always)]
fn as_device(kernel: impl FnOnce()) {
    // A kernel may well print.
    let _postponed = frontend::cancel::postpone_if_threaded();
    let outer = RUNNING_ON.replace(DeviceType::CPU);
    kernel();
    RUNNING_ON.set(outer);
}

/// A `kernels` construct gets its scalars in temporaries, which gcc reads back as soon as the call returns.
fn returns_temporaries(plan: &Plan, clauses: &[Clause]) -> bool {
    let is_created =
        |argument| matches!(argument, Argument::Mapped(item) if plan.batch.presence(item) == Presence::Created);
    clauses
        .iter()
        .zip(&plan.arguments)
        .any(|(clause, &argument)| clause.kind == Kind::Data(Motion::BOTH.forced()) && is_created(argument))
}

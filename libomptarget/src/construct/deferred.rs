//! `nowait` constructs that return while a GPU still works, and are finished later by their task.
//!
//! A region's kernel runs on a queue of its own. Its items are mapped before that, and unmapped only once the kernel has
//! finished, each as in a blocking construct. So no other construct has to wait for the kernel in order to use them.
//!
//! A construct's events begin and end on one thread, around all its work. One that anybody listens to therefore waits.

use super::parameters::PrivateCopies;
use super::plan::Plan;
use super::planner;
use super::region::TargetRegion;
use crate::call::Call;
use crate::clause::{ClauseList, MapType};
use crate::device::Lane;
use crate::error::Result;
use crate::host::libomp::unfinished_tasks::{Remainder, RunningTask};
use crate::invocation::{Construct, Invocation};
use crate::stop;
use liboffload::{DevicePtr, Event, Listener};
use std::cell::OnceCell;

/// A data construct that names fewer bytes just waits for its copies, which are then staged and take fewer driver calls.
const QUEUED_COPY_BYTES: i64 = 1 << 20;

/// A construct that has been submitted.
struct InFlight {
    invocation: Invocation,
    construct: Construct,
    /// Its batch has what is still to be unmapped.
    lane: Box<Lane>,
    /// Recorded only if somebody polls.
    end: OnceCell<Event>,
}

/// `None` if the region has not been started, and has to run as a blocking one does.
#[inline(never)]
pub(super) fn target<Region: TargetRegion>(
    invocation: &Invocation,
    region: &Region,
    kernel: &Region::Kernel,
) -> Option<()> {
    start(invocation, Construct::Target, |call, lane| {
        Plan::with(call.device(), |plan| {
            planner::add_all(plan, call, Construct::Target, region.clauses())?;
            if !plan.batch.is_empty() {
                let data = call.lease().data();
                // SAFETY: the list vouches for the host ranges.
                call.on_queue(|queue| Ok(unsafe { data.enter_briefly(&mut plan.batch, queue, Listener::NONE) }?))?;
            }
            let mut privates = PrivateCopies::new(call, &lane.queue);
            privates.collect_parameters(plan, region.clauses())?;
            // Their originals may be the caller's temporaries.
            lane.queue.synchronize(Listener::NONE)?;
            // SAFETY: the kernel is the region's, and its parameters were just collected.
            unsafe { region.launch(call, &lane.queue, kernel, &mut plan.parameters, None) }?;
            std::mem::swap(&mut plan.batch, &mut lane.batch);
            privates.release()
        })
    })
}

/// The same for a data construct, which `run` carries out.
#[inline(never)]
pub(super) fn data(
    invocation: &Invocation,
    construct: Construct,
    clauses: &impl ClauseList,
    run: impl FnOnce(&Call) -> Result<()>,
) -> Option<()> {
    let copied = clauses.iter().filter(|clause| clause.map_type.intersects(MapType::MOTION) && !clause.is_strided);
    if copied.fold(0, |bytes, clause| clause.size.saturating_add(bytes)) < QUEUED_COPY_BYTES {
        return None;
    }
    start(invocation, construct, |call, lane| run(&call.leaving_work_on(&lane.queue)))
}

fn start(
    invocation: &Invocation,
    construct: Construct,
    submit: impl FnOnce(&Call, &mut Lane) -> Result<()>,
) -> Option<()> {
    let device = invocation.on.device;
    // With gcc's kernels, all constructs take turns on the default stream.
    if device.gpu().is_none() || device.ptx().is_some() {
        return None;
    }
    RunningTask::with(|task| {
        let call = Call::if_unobserved(invocation)?;
        let mut lane = device.lanes.take(call.lease())?;
        submit(&call, &mut lane).unwrap_or_else(|error| stop::with_error(invocation.site, construct.name(), error));
        task.end_after(Box::new(InFlight { invocation: *invocation, construct, lane, end: OnceCell::new() }));
        Some(())
    })
}

impl InFlight {
    fn wait_and_unmap(&mut self) -> Result<()> {
        let Lane { queue, batch } = &mut *self.lane;
        // A poll may have found the kernel finished, but only a wait in the driver prints its output. This asks for one.
        // SAFETY: it writes nothing.
        unsafe { queue.fill(DevicePtr(0), 0, 0, Listener::NONE) }?;
        queue.synchronize(Listener::NONE)?;
        if batch.is_empty() {
            return Ok(());
        }
        let data = self.invocation.on.lease.data();
        // SAFETY: the region's list vouched for the host ranges until its end, which is this.
        Call::unobserved(&self.invocation).on_queue(|queue| Ok(unsafe { data.exit(batch, queue, Listener::NONE) }?))
    }
}

impl Remainder for InFlight {
    fn is_ready(&self) -> bool {
        self.end.get_or_init(|| self.lane.queue.record()).is_complete()
    }

    fn finish(mut self: Box<Self>) {
        if let Err(error) = self.wait_and_unmap() {
            stop::with_error(self.invocation.site, self.construct.name(), error);
        }
        self.invocation.on.device.lanes.put(self.lane);
    }
}

//! The `target` construct: map, make the kernel's parameters, launch, unmap.

use super::parameters::PrivateCopies;
use super::plan::{Address, Plan};
use super::planner;
use super::region::TargetRegion;
use super::unused_copies::NewCopies;
use crate::call::Call;
use crate::clause::{ClauseList, MapType};
use crate::error::{Error, Result};
use crate::host::{self, HostRuntime};
use crate::invocation::Construct;
use frontend::plugin::{CallPlugins, Pointer};
use liboffload::{DeviceKind, DevicePtr, Queue};

#[inline(always)]
pub(super) fn run<Region: TargetRegion>(call: &Call, region: &Region, kernel: &Region::Kernel) -> Result<()> {
    call.on_queue(
        #[inline(always)]
        |queue| {
            // A fast path: without list items there is no need for a plan.
            if region.clauses().len() == 0 && call.plugins.is_none() {
                // SAFETY: the kernel is the region's, and has no parameters.
                unsafe { launch(call, queue, region, kernel, &mut Vec::new()) }
            } else {
                run_with_plan(call, queue, region, kernel)
            }
        },
    )
}

#[inline(never)]
fn run_with_plan<Region: TargetRegion>(
    call: &Call,
    queue: &Queue,
    region: &Region,
    kernel: &Region::Kernel,
) -> Result<()> {
    Plan::with(call.device(), |plan| {
        let data = call.lease().data();
        planner::add_all(plan, call, Construct::Target, region.clauses())?;
        let maps_anything = !plan.batch.is_empty();
        if maps_anything {
            // SAFETY: the list vouches for the host ranges.
            unsafe {
                // A plugin may read the reference counts, and a brief hold need not be in those.
                if call.plugins.is_none() {
                    data.enter_briefly(&mut plan.batch, queue, call.listener())
                } else {
                    data.enter(&mut plan.batch, queue, call.listener())
                }
            }?;
            call.device().set_link_pointers(&plan.batch, queue)?;
            plan.report_mappings(call);
        }
        let mut privates = PrivateCopies::new(call, queue);
        privates.collect_parameters(plan, region.clauses())?;
        let is_at_risk = region.maps_private_arrays(kernel) && queue.device().kind() == DeviceKind::Cpu;
        // SAFETY: on a CPU device, a construct's queue does its work at once.
        let new_copies = is_at_risk.then(|| unsafe { NewCopies::note(&plan.batch) });
        // SAFETY: the kernel is the region's, and its parameters were just collected.
        unsafe {
            match call.plugins {
                Some(plugins) => launch_with_plugins(call, plugins, queue, region, kernel, plan),
                None => launch(call, queue, region, kernel, &mut plan.parameters),
            }
        }?;
        if let Some(new_copies) = new_copies {
            // SAFETY: as for `note`.
            unsafe { new_copies.keep_the_hosts_changes(call, &mut plan.batch) };
        }
        if maps_anything {
            // SAFETY: the list vouches for the host ranges.
            unsafe { data.exit(&mut plan.batch, queue, call.listener()) }?;
        }
        privates.release()
    })
}

/// # Safety
/// As for [`TargetRegion::launch`].
#[inline(always)]
unsafe fn launch<Region: TargetRegion>(
    call: &Call,
    queue: &Queue,
    region: &Region,
    kernel: &Region::Kernel,
    parameters: &mut Vec<usize>,
) -> Result<()> {
    // A CPU kernel runs on this thread, and may reach a cancellation point by printing or by sleeping in a barrier.
    let _postponed = if call.device().gpu().is_some() { None } else { frontend::cancel::postpone_if_threaded() };
    // A region with one team may have no `teams` construct, and then its kernel starts no team for itself.
    if !Region::STARTS_AN_INITIAL_THREAD
        && call.device().id().kind() == DeviceKind::Cpu
        && region.requested_teams() == 1
        && let Some(host) = host::if_in_team()
    {
        // SAFETY: the caller's promise is the one needed.
        return unsafe { launch_alone(host, call, queue, region, kernel, parameters) };
    }
    // SAFETY: as above.
    Ok(unsafe { region.launch(call, queue, kernel, parameters, None) }?)
}

/// In the caller's team, a kernel's loop or `single` would be shared with threads that never come, and its tasks could
/// outlive it.
///
/// # Safety
/// As for [`TargetRegion::launch`].
#[inline(never)]
unsafe fn launch_alone<Region: TargetRegion>(
    host: &dyn HostRuntime,
    call: &Call,
    queue: &Queue,
    region: &Region,
    kernel: &Region::Kernel,
    parameters: &mut Vec<usize>,
) -> Result<()> {
    let mut result = Ok(());
    host.run_alone(region.mode(), &mut || {
        // SAFETY: the caller's promise is the one needed.
        if let Err(error) = unsafe { region.launch(call, queue, kernel, parameters, None) } {
            result = Err(error.into());
        }
    });
    result
}

/// Has the supervisor watch the kernel, if there is one and the device allows that.
///
/// # Safety
/// As for [`TargetRegion::launch`], with the plan's parameters.
#[cold]
unsafe fn launch_with_plugins<Region: TargetRegion>(
    call: &Call,
    plugins: &CallPlugins<'_>,
    queue: &Queue,
    region: &Region,
    kernel: &Region::Kernel,
    plan: &mut Plan,
) -> Result<()> {
    let Some(supervisor) = plugins.supervisor().filter(|_| queue.device().kind() == DeviceKind::Isolated) else {
        // SAFETY: the caller's promise is the one needed.
        return unsafe { launch(call, queue, region, kernel, &mut plan.parameters) };
    };
    let pointers = pointer_parameters(plan, region.clauses());
    let outcome = supervisor.watch(plugins.call(), queue.device(), &pointers, &mut |watcher| {
        // SAFETY: as above.
        unsafe { region.launch(call, queue, kernel, &mut plan.parameters, Some(watcher)) }
    });
    outcome.map_err(|error| match error {
        liboffload::Error::IllegalAddress { .. } => Error::StoppedByCheck,
        other => other.into(),
    })
}

fn pointer_parameters(plan: &Plan, clauses: &impl ClauseList) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    for (index, clause) in clauses.iter().enumerate() {
        if clause.map_type & (MapType::PARAMETER | MapType::BY_VALUE | MapType::PRIVATE) == MapType::PARAMETER {
            let address = plan.address_of(index, &clause);
            let section = match address {
                Address::Device(base) => Some(DevicePtr(base).rebase(clause.object(), clause.begin)),
                Address::Host(_) => None,
            };
            let name = clause.label.variable().map(|variable| variable.name);
            pointers.push(Pointer { name, value: address.value(), section });
        }
    }
    pointers
}

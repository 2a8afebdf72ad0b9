//! `target data`, `target enter data`, `target exit data` and `target update`.

use super::dispatch::DeviceClause;
use super::in_place;
use super::plan::{Address, Plan};
use super::planner::{self, Planner};
use crate::call::Call;
use crate::clause::{Clause, ClauseList, MapType, Pointee};
use crate::device::Device;
use crate::error::Result;
use crate::invocation::Construct;
use crate::runtime::Runtime;
use crate::warning;
use frontend::plugin::{ProgramEvent, Step};
use liboffload::mapping::{Presence, Transfer};
use liboffload::{DevicePtr, HostRange, Overlap, Queue};

/// An update is submitted in pieces of about this many items, since a strided one can have millions.
const UPDATE_PIECE: usize = 4096;

#[inline]
pub(super) fn run(call: &Call, construct: Construct, device: DeviceClause, clauses: &impl ClauseList) -> Result<()> {
    match construct {
        Construct::Target | Construct::EnterData => with_plan(call, |queue, plan| enter(call, queue, plan, clauses)),
        Construct::ExitData => with_plan(call, |queue, plan| exit(call, queue, plan, device, clauses)),
        Construct::Update => with_plan(call, |queue, plan| update(call, queue, plan, clauses)),
    }
}

#[inline(never)]
fn with_plan(call: &Call, work: impl FnOnce(&Queue, &mut Plan) -> Result<()>) -> Result<()> {
    Plan::with(call.device(), |plan| {
        // Only an error is kept across the wait: copying the `Result` causes a store-forwarding stall.
        let mut failure = None;
        call.on_queue(
            #[inline(always)]
            |queue| {
                if let Err(error) = work(queue, plan) {
                    failure = Some(Box::new(error));
                }
                Ok(())
            },
        )?;
        failure.map_or(Ok(()), |error| Err(error.with_largest(call.lease())))
    })
}

fn enter(call: &Call, queue: &Queue, plan: &mut Plan, clauses: &impl ClauseList) -> Result<()> {
    planner::add_all(plan, call, Construct::EnterData, clauses)?;
    // SAFETY: the list vouches for the host ranges.
    unsafe { call.lease().data().enter(&mut plan.batch, queue, call.listener()) }?;
    call.device().set_link_pointers(&plan.batch, queue)?;
    plan.report_mappings(call);
    // Not an iterator, whose `next` would be too large to be inlined.
    for index in 0..clauses.len() {
        if clauses.get(index).map_type.contains(MapType::USE_DEVICE) {
            let clause = clauses.get(index);
            // Under shared memory, a host address is a device address too.
            let wants_null = clause.map_type.contains(MapType::NULL_IF_ABSENT) && !call.device().shares_memory();
            let address = match (plan.address_of(index, &clause), clauses.pointee(index)) {
                (Address::Host(_), _) if wants_null => 0,
                (_, Some(Pointee::Certain(host))) => translate(call, host).unwrap_or(host),
                (Address::Host(own), Some(Pointee::IfAbsent(host))) => {
                    translate(call, host).unwrap_or_else(|| keep_with_warning(call, &clause, own))
                }
                (address, _) => address.value(),
            };
            clauses.return_device_address(index, address);
            ProgramEvent::AddressForLibrary(DevicePtr(address)).tell();
        }
    }
    Ok(())
}

fn translate(call: &Call, host: usize) -> Option<usize> {
    call.lease().data().find(HostRange::at(host)).map(|range| range.translate(host).0)
}

#[cold]
fn keep_with_warning(call: &Call, clause: &Clause, address: usize) -> usize {
    if !call.device().shares_memory() {
        let problem = format_args!(
            "{} is neither mapped nor a pointer to mapped data, so it gets no device address; if it is a c_ptr, its value \
             in the region is wrong",
            clause.label
        );
        warning::once(call.invocation.site, Construct::EnterData.name(), problem);
    }
    address
}

fn exit(call: &Call, queue: &Queue, plan: &mut Plan, device: DeviceClause, clauses: &impl ClauseList) -> Result<()> {
    planner::add_all(plan, call, Construct::ExitData, clauses)?;
    // SAFETY: the list vouches for the host ranges.
    unsafe { call.lease().data().exit(&mut plan.batch, queue, call.listener()) }?;
    plan.report_mappings(call);
    // The item for a struct spans the members that are named, and so may span more than is mapped.
    let is_mistake = |item: usize| {
        plan.batch.items()[item].download != Transfer::Never
            || plan.clause_of(item).is_some_and(|index| clauses.members(index).next().is_none())
    };
    if let Some((_, overlap)) = plan.batch.skipped().iter().find(|(item, _)| is_mistake(*item)) {
        warn_of_overlap(call, Construct::ExitData, overlap, "It stays mapped, and is not copied back");
    }
    let is_absent = |item| plan.batch.presence(item) == Presence::Absent;
    if matches!(device, DeviceClause::Absent) && (0..plan.batch.items().len()).any(is_absent) {
        warn_of_other_device(call, plan, clauses);
    }
    Ok(())
}

/// clang and flang look up the default device again at the end of a `target data`. That call cannot be told from a
/// `target exit data`, so it must not be sent to the device that has the data.
#[cold]
fn warn_of_other_device(call: &Call, plan: &Plan, clauses: &impl ClauseList) {
    let here = call.device().number();
    for (index, item) in plan.batch.items().iter().enumerate() {
        // To release what may not be mapped is a common way of cleaning up.
        let moves = plan.clause_of(index).is_some_and(|own| clauses.get(own).map_type.intersects(MapType::MOTION));
        let has_it = |device: &&Device| device.lease().is_some_and(|lease| lease.data().find(item.range).is_some());
        if moves
            && !item.range.is_empty()
            && plan.batch.presence(index) == Presence::Absent
            && let Some(other) = Runtime::get().devices().iter().filter(|other| other.number() != here).find(has_it)
        {
            let problem = format_args!(
                "{} is mapped on device {}, and not on the default device, {here}. It stays there, and is not copied \
                 back; if the default changes inside a target data region, give that a device clause",
                item.label,
                other.number()
            );
            return warning::once(call.invocation.site, Construct::ExitData.name(), problem);
        }
    }
}

fn update(call: &Call, queue: &Queue, plan: &mut Plan, clauses: &impl ClauseList) -> Result<()> {
    let submit = |plan: &mut Plan| -> Result<()> {
        in_place::adjust(call, Construct::Update, clauses, &mut plan.batch)?;
        // SAFETY: the list vouches for the host ranges.
        unsafe { call.lease().data().update(&mut plan.batch, queue, call.listener()) }?;
        call.tell_plugins(Step::Items(call.lease(), &plan.batch));
        if let Some((_, overlap)) = plan.batch.skipped().first() {
            warn_of_overlap(call, Construct::Update, overlap, "It is not copied");
        }
        plan.clear();
        Ok(())
    };
    let warn = |problem| warning::once(call.invocation.site, Construct::Update.name(), problem);
    for index in 0..clauses.len() {
        let clause = clauses.get(index);
        if !clause.map_type.intersects(MapType::MOTION) {
            continue;
        }
        if !clause.is_strided {
            Planner::new(plan, call, Construct::Update, clauses).add(index, &clause)?;
            continue;
        }
        let runs = clauses.strided_runs(index, call.invocation.site, warn)?;
        let size = runs.run_bytes() as i64;
        for [begin] in runs {
            Planner::new(plan, call, Construct::Update, clauses).add(index, &Clause { begin, size, ..clause })?;
            if plan.batch.items().len() >= UPDATE_PIECE {
                submit(plan)?;
            }
        }
    }
    submit(plan)
}

#[cold]
fn warn_of_overlap(call: &Call, construct: Construct, overlap: &Overlap, outcome: &str) {
    let error = liboffload::Error::PartlyPresent(Box::new(overlap.clone()));
    warning::once(call.invocation.site, construct.name(), format_args!("{error}. {outcome}"));
}

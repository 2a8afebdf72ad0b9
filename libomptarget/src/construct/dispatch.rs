//! Which device runs a construct, and what happens when it cannot.

use super::deferred;
use super::region::TargetRegion;
use crate::call::Call;
use crate::clause::ClauseList;
use crate::device::{Device, ReadyDevice};
use crate::error::{Error, Result};
use crate::invocation::{Construct, Invocation, Mode};
use crate::runtime::Runtime;
use crate::settings::Policy;
use crate::site::Site;
use crate::{host, loading, stop, warning};
use frontend::plugin::{self, Step};

/// A construct's `device` clause.
#[derive(Clone, Copy)]
pub(crate) enum DeviceClause {
    /// The default device is meant.
    Absent,
    Number(i64),
}

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Offloaded,
    /// The program is to run the region's host version.
    LeftToHost,
}

/// `target`.
#[inline(always)]
pub(crate) fn target(site: Site, device: DeviceClause, region: &impl TargetRegion) -> Outcome {
    let construct = Construct::Target;
    let Some(on) = ready_device(site, construct, device) else { return Outcome::LeftToHost };
    let kernel = match region.kernel(on.device) {
        Ok(kernel) => kernel,
        Err(error) => return fall_back(site, construct.name(), &error, Some(on.device)),
    };
    let requested_teams = region.requested_teams();
    let invocation = Invocation { site, on, construct: Some(construct), mode: region.mode(), requested_teams };
    if invocation.mode == Mode::Deferred && deferred::target(&invocation, region, kernel).is_some() {
        return Outcome::Offloaded;
    }
    run(
        &invocation,
        construct,
        region.clauses(),
        #[inline(always)]
        |call| super::target::run(call, region, kernel),
    );
    Outcome::Offloaded
}

/// Any construct but `target`.
#[inline(always)]
pub(crate) fn data(site: Site, construct: Construct, mode: Mode, device: DeviceClause, clauses: &impl ClauseList) {
    let Some(on) = ready_device(site, construct, device).filter(|on| takes_data(site, construct, on.device)) else {
        return;
    };
    let invocation = Invocation { site, on, construct: Some(construct), mode, requested_teams: 0 };
    let work = |call: &Call| super::data::run(call, construct, device, clauses);
    if mode == Mode::Blocking || deferred::data(&invocation, construct, clauses, work).is_none() {
        run(&invocation, construct, clauses, work);
    }
}

/// For a construct whose arguments cannot be decoded. The host can take over a `target` region, but no other construct.
#[cold]
pub(crate) fn reject(site: Site, construct: Construct, device: DeviceClause, error: &Error) {
    let Some(on) = ready_device(site, construct, device) else { return };
    if construct == Construct::Target {
        fall_back(site, construct.name(), error, Some(on.device));
    } else if takes_data(site, construct, on.device) {
        stop::with_error(site, construct.name(), error);
    }
}

/// A failure stops the program, since the construct may have been carried out in part.
#[inline(always)]
fn run(
    invocation: &Invocation,
    construct: Construct,
    clauses: &impl ClauseList,
    work: impl FnOnce(&Call) -> Result<()>,
) {
    let result = Call::run(
        invocation,
        #[inline(always)]
        |call| -> Result<()> {
            call.tell_plugins(Step::Begin(&|| clauses.iter().map(|clause| clause.describe()).collect()));
            work(call)?;
            call.tell_plugins(Step::End(call.lease()));
            Ok(())
        },
    );
    if let Err(mut error) = result {
        clauses.name_in(&mut error, invocation.site);
        if let Error::Core(cause) = &error {
            frontend::plugin::refused(frontend::plugin::Language::OpenMp, construct.name(), invocation.site, cause);
        }
        stop::with_error(invocation.site, construct.name(), error);
    }
}

/// `None` if the host is to do the work.
#[inline(always)]
fn ready_device(site: Site, construct: Construct, clause: DeviceClause) -> Option<ReadyDevice> {
    let device = choose_device(site, construct.name(), clause)?;
    match loading::ready(device, site) {
        Ok(on) => Some(on),
        Err(error) => {
            fall_back(site, construct.name(), &error, Some(device));
            None
        }
    }
}

/// If every region will be left to the host, data must stay there too.
#[inline]
fn takes_data(site: Site, construct: Construct, device: &Device) -> bool {
    let Err(error) = device.check_usable() else { return true };
    fall_back(site, construct.name(), &error, Some(device));
    false
}

/// `None` if the host is to do the work. `what` names the construct in messages.
#[inline]
pub(crate) fn choose_device(site: Site, what: &str, clause: DeviceClause) -> Option<&'static Device> {
    let number = match clause {
        DeviceClause::Absent => host::default_device().into(),
        DeviceClause::Number(number) => number,
    };
    let device = usize::try_from(number).ok().and_then(|index| Runtime::get().devices().get(index));
    if device.is_none() {
        check_use_of_host(site, what, number);
    }
    device
}

/// `number` is no device's. That is a mistake, unless it is the host's or there is no device at all.
#[cold]
fn check_use_of_host(site: Site, what: &str, number: i64) {
    let runtime = Runtime::get();
    let error = if runtime.devices().is_empty() { Some(runtime.why_no_device()) } else { runtime.device(number).err() };
    match error {
        Some(Error::NoDevices) if runtime.policy() != Policy::Mandatory => {}
        Some(error) => _ = fall_back(site, what, &error, None),
        None => {}
    }
}

/// Returns only if the host may take over, and will get the right result.
#[cold]
fn fall_back(site: Site, what: &str, error: &Error, device: Option<&Device>) -> Outcome {
    if matches!(error, Error::InvalidDevice | Error::GroupMemory { .. }) {
        stop::with_error(site, what, error);
    }
    if Runtime::get().policy() == Policy::Mandatory {
        stop::as_mandatory(site, what, error);
    }
    if device.and_then(Device::lease).is_some_and(|lease| !lease.data().mappings().is_empty()) {
        let problem = format_args!("{error}. Stopping, since the host would not see the data on the device");
        stop::with_error(site, what, problem);
    }
    plugin::left_to_host(error);
    warning::once(site, what, format_args!("{error}. Using the host instead"));
    Outcome::LeftToHost
}

//! The device constructs: which device runs one, and what happens when it cannot.

mod close;
mod data;
mod launch;
mod mapper;
mod plan;
mod strided;

pub(crate) use mapper::Expansion;

use crate::abi::clauses::{Clauses, Launch, Malformed};
use crate::call::Call;
use crate::device::{Device, ReadyDevice};
use crate::error::{Error, Result};
use crate::invocation::{Construct, Invocation, Mode};
use crate::runtime::Runtime;
use crate::settings::Policy;
use crate::source::Site;
use crate::{libomp, report};
use frontend::plugin::{self, Step};

/// What clang passes for a construct without a `device` clause.
const DEFAULT_DEVICE: i64 = -1;

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Offloaded,
    LeftToHost,
}

#[inline]
fn target_invocation(site: Site, on: ReadyDevice, launch: &Launch<'_>) -> Invocation {
    let requested_teams = launch.geometry().groups[0];
    Invocation { site, on, construct: Some(Construct::Target), mode: launch.mode, requested_teams }
}

#[inline(always)]
pub(crate) fn target(site: Site, device: i64, region: usize, launch: Result<Launch<'_>, Malformed>) -> Outcome {
    let device = choose_device(site, Construct::Target.name(), device);
    on_device(site, Construct::Target, device, |on| {
        let launch = launch.as_ref().map_err(|&malformed| Failure::Unavailable(malformed.into()))?;
        // SAFETY: the program is running the region's code, so it does not unload its library meanwhile.
        let kernel = unsafe { on.device.kernel(region) }.map_err(Failure::Unavailable)?;
        Call::run(&target_invocation(site, on, launch), |call| {
            call.tell_plugins(Step::Begin(&|| describe(&launch.clauses)));
            launch::run(call, kernel, launch).map_err(Failure::Refused)?;
            call.tell_plugins(Step::End(call.lease()));
            Ok(())
        })
    })
}

#[inline(always)]
pub(crate) fn data(kind: Construct, mode: Mode, site: Site, device: i64, clauses: Result<Clauses<'_>, Malformed>) {
    let device = choose_device(site, kind.name(), device);
    on_device(site, kind, device, |on| {
        on.device.check_usable().map_err(Failure::Unavailable)?;
        let clauses = clauses.map_err(|malformed| Failure::Refused(malformed.into()))?;
        Call::run(
            &Invocation { site, on, construct: Some(kind), mode, requested_teams: 0 },
            #[inline(always)]
            |call| {
                call.tell_plugins(Step::Begin(&|| describe(&clauses)));
                data::run(call, kind, &clauses).map_err(Failure::Refused)?;
                call.tell_plugins(Step::End(call.lease()));
                Ok(())
            },
        )
    });
}

fn describe(clauses: &Clauses<'_>) -> Vec<String> {
    clauses.iter().map(|clause| clause.describe()).collect()
}

enum Failure {
    /// The device cannot run this code, though the host can.
    Unavailable(Error),
    /// The construct itself is wrong, or was partly carried out.
    Refused(Error),
}

#[inline(always)]
fn on_device(
    site: Site,
    kind: Construct,
    device: Option<&'static Device>,
    work: impl FnOnce(ReadyDevice) -> Result<(), Failure>,
) -> Outcome {
    let Some(device) = device else { return Outcome::LeftToHost };
    match device.ready(site).map_err(Failure::Unavailable).and_then(work) {
        Ok(()) => return Outcome::Offloaded,
        Err(Failure::Unavailable(error)) => fall_back(site, kind.name(), &error, Some(device)),
        Err(Failure::Refused(error)) => report::stop(site, kind.name(), error),
    }
    Outcome::LeftToHost
}

/// `None` if the host is to do the work. `what` names the construct in messages.
#[inline(always)]
pub(crate) fn choose_device(site: Site, what: &str, number: i64) -> Option<&'static Device> {
    let number = if number == DEFAULT_DEVICE { libomp::default_device().into() } else { number };
    let usual = usize::try_from(number).ok().and_then(|index| Runtime::get().devices().get(index));
    usual.or_else(|| do_without_device(site, what, number))
}

#[cold]
fn do_without_device(site: Site, what: &str, number: i64) -> Option<&'static Device> {
    let runtime = Runtime::get();
    if runtime.devices().is_empty() {
        match runtime.absence() {
            Error::NoDevices if runtime.policy() != Policy::Mandatory => {}
            error => fall_back(site, what, &error, None),
        }
        return None;
    }
    runtime.device(number).inspect_err(|error| fall_back(site, what, error, None)).ok()?
}

/// Returns only if the host may take over, and will get the right result.
#[cold]
fn fall_back(site: Site, what: &str, error: &Error, device: Option<&Device>) {
    if matches!(error, Error::InvalidDevice) {
        report::stop(site, what, error);
    }
    if Runtime::get().policy() == Policy::Mandatory {
        report::stop_as_mandatory(site, what, error);
    }
    if device.and_then(Device::lease).is_some_and(|lease| !lease.data().mappings().is_empty()) {
        report::stop(
            site,
            what,
            format_args!("{error}. Stopping, since the host would not see the data on the device"),
        );
    }
    plugin::left_to_host(error);
    report::warn(site, what, format_args!("{error}. Using the host instead"));
}

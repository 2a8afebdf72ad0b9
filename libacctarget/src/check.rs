//! `offload check`: OpenACC's words for the checker. gcc passes no names, so the fixes have none.

use crate::prof::Construct;
use crate::source::Site;
use checker::{Caller, Checker, Kind};

pub(crate) fn caller(site: &Site, construct: Construct) -> Caller<'_> {
    let construct = match construct {
        Construct::Parallel => "compute construct",
        Construct::Data => "data",
        Construct::EnterData => "enter data",
        Construct::ExitData => "exit data",
        Construct::HostData => "host_data",
        Construct::Declare => "declare",
        Construct::Shutdown => "shutdown",
        Construct::Update => "update",
        Construct::Wait => "wait",
        Construct::Routine => "an OpenACC routine",
    };
    Caller { construct, site, fix }
}

/// The settings make the host the default device.
pub(crate) fn left_to_host() {
    if let Some(checker) = Checker::get() {
        checker.note_left_to_host(
            "OpenACC's device is the host; see ACC_DEVICE_TYPE, OMP_TARGET_OFFLOAD and OFFLOAD_CPU_DEVICES",
        );
    }
}

fn fix(kind: Kind, _: &str) -> String {
    match kind {
        Kind::OverwrittenHostData => "add `update device` after the host's change, or do not download it: use copyin",
        Kind::UnwrittenDownload => "use copy in place of copyout or create, if the host's other values are to stay",
        Kind::DiscardedResults => "use copy, or `update self` before the release, if the host needs them",
        Kind::LeftMapped => "add `exit data delete`, or `exit data copyout` for results",
        // The others are found inside kernels, which are watched only on an isolated device.
        _ => "",
    }
    .to_owned()
}

//! What is known about a construct or routine before it runs.

use crate::device::ReadyDevice;
use crate::site::Site;

/// A device construct. `target data` is an `EnterData` and an `ExitData`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Construct {
    Target,
    EnterData,
    ExitData,
    Update,
}

impl Construct {
    /// What messages call it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::EnterData => "target data entry",
            Self::ExitData => "target data exit",
            Self::Update => "target update",
        }
    }
}

/// Whether a construct has `nowait`, or a routine is `_async`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Blocking,
    Deferred,
}

/// One execution of a construct or routine, on one device.
#[derive(Clone, Copy)]
pub(crate) struct Invocation {
    pub(crate) site: Site,
    pub(crate) on: ReadyDevice,
    /// `None` for a routine.
    pub(crate) construct: Option<Construct>,
    pub(crate) mode: Mode,
    /// The number of teams that a `target` construct asks for. 0 leaves the choice to the runtime.
    pub(crate) requested_teams: u32,
}

impl Invocation {
    /// A blocking routine.
    pub(crate) fn routine(site: Site, on: ReadyDevice) -> Self {
        Self { site, on, construct: None, mode: Mode::Blocking, requested_teams: 0 }
    }
}

//! The C types and constants of gcc's `acc_prof.h`.

use crate::device_type::DeviceType;
use std::ffi::{c_char, c_int};

/// The OpenACC version whose structures these are.
pub(super) const VERSION: c_int = 201_711;

/// `acc_event_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Event(pub(super) c_int);

impl Event {
    pub(super) const RUNTIME_SHUTDOWN: Self = Self(5);
    pub(super) const CREATE: Self = Self(6);
    pub(super) const DELETE: Self = Self(7);
    pub(super) const ALLOCATE: Self = Self(8);
    pub(super) const FREE: Self = Self(9);
    /// `acc_ev_last`.
    pub(super) const COUNT: usize = 26;
}

/// A start event and its end event, by the number of the start. The end has the next number.
#[derive(Clone, Copy)]
pub(crate) enum EventPair {
    DeviceInit = 1,
    DeviceShutdown = 3,
    EnterData = 10,
    ExitData = 12,
    Update = 14,
    ComputeConstruct = 16,
    Launch = 18,
    Upload = 20,
    Download = 22,
    Wait = 24,
}

impl EventPair {
    pub(super) fn start(self) -> Event {
        Event(self as c_int)
    }

    pub(super) fn end(self) -> Event {
        Event(self as c_int + 1)
    }
}

/// `acc_construct_t`. gcc does not say which compute construct a kernel is from.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum Construct {
    Parallel = 0,
    Data = 3,
    EnterData = 4,
    ExitData = 5,
    HostData = 6,
    Declare = 8,
    Shutdown = 10,
    Update = 12,
    Wait = 14,
    Routine = 15,
}

impl Construct {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Parallel => "compute construct",
            Self::Data => "data",
            Self::EnterData => "enter data",
            Self::ExitData => "exit data",
            Self::HostData => "host_data",
            Self::Declare => "declare",
            Self::Shutdown => "shutdown",
            Self::Update => "update",
            Self::Wait => "wait",
            Self::Routine => "an OpenACC routine",
        }
    }

    /// What plugins call the part of it that maps data.
    pub(super) fn entry_name(self) -> &'static str {
        match self {
            Self::Data => "data entry",
            Self::Routine => "enter data",
            other => other.name(),
        }
    }

    /// What they call the part that unmaps data.
    pub(super) fn exit_name(self) -> &'static str {
        match self {
            Self::Data => "data exit",
            Self::HostData => "host_data exit",
            Self::Declare => "declare exit",
            Self::Routine => "exit data",
            other => other.name(),
        }
    }
}

/// Whether the program asked for an event's cause itself.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum Reason {
    Explicit = 0,
    Implicit = 1,
}

#[repr(C)]
pub(crate) struct ProfInfo {
    pub(super) event: Event,
    pub(super) valid_bytes: c_int,
    pub(super) version: c_int,
    pub(super) device_type: DeviceType,
    pub(super) device_number: c_int,
    pub(super) thread: c_int,
    pub(super) async_value: isize,
    pub(super) queue_index: isize,
    pub(super) file: *const c_char,
    pub(super) function: *const c_char,
    /// The construct's first and last, and the function's.
    pub(super) lines: [c_int; 4],
}

/// The union of the three kinds, which start alike. The `fields` of a launch are a name and three sizes, and those of a
/// data event a name, a size and two addresses.
#[repr(C)]
pub(crate) struct EventInfo {
    pub(super) event: Event,
    pub(super) valid_bytes: c_int,
    pub(super) construct: Construct,
    pub(super) reason: Reason,
    pub(super) tool_info: usize,
    pub(super) fields: [usize; 4],
}

#[repr(C)]
pub(crate) struct ApiInfo {
    pub(super) api: c_int,
    pub(super) valid_bytes: c_int,
    pub(super) device_type: DeviceType,
    pub(super) vendor: c_int,
    pub(super) handles: [usize; 3],
}

impl ApiInfo {
    /// `acc_device_api_none`.
    pub(super) const NONE: c_int = 0;
    /// `acc_device_api_cuda`.
    pub(super) const CUDA: c_int = 1;
}

const _: () = assert!(size_of::<ProfInfo>() == 72 && size_of::<EventInfo>() == 56 && size_of::<ApiInfo>() == 40);

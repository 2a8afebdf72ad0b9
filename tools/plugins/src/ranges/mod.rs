//! Named ranges for a vendor's profiler, which by itself sees only the driver's calls.

mod nvtx;
mod roctx;

pub use nvtx::Nvtx;
pub use roctx::Roctx;

use crate::{names, or_stop};
use frontend::settings;
use offload_plugin::{Construct, Location, Operation, OperationKind, Plugin, Setup};
use std::ffi::{CStr, CString};
use std::fmt::Display;

/// A profiler's stack of ranges for each thread.
pub trait Profiler: Sync + Sized + 'static {
    /// What comes before each range's name.
    const PREFIX: &str;

    /// Whether the environment says that such a profiler has started the process.
    fn is_attached() -> bool;

    /// `None` if it wants no ranges. An error says why it cannot have them.
    fn connect() -> Result<Option<Self>, String>;

    /// Opens a range on this thread. `bytes` is 0 unless it moves data.
    fn push(&self, name: &CStr, bytes: usize);

    /// Closes this thread's innermost range.
    fn pop(&self);
}

/// Gives an attached profiler a range for each construct, transfer and launch.
pub struct Ranges<P>(P);

/// The token of a begin that has opened a range.
const OPENED: u64 = 1;

impl<P: Profiler> Ranges<P> {
    fn open(&self, what: impl Display, location: &Location, bytes: usize, token: &mut u64) {
        // What the runtime does by itself, it does at exit, when the profiler may have been destroyed.
        if location.return_address != 0 {
            let name = names::shown(&format!("{}{what} at {}", P::PREFIX, names::place(location)));
            self.0.push(&CString::new(name).unwrap_or_default(), bytes);
            *token = OPENED;
        }
    }

    fn close(&self, token: u64) {
        if token == OPENED {
            self.0.pop();
        }
    }
}

impl<P: Profiler> Plugin for Ranges<P> {
    fn start(setup: &mut Setup) -> Option<Self> {
        if !P::is_attached()
            || or_stop(settings::read("OFFLOAD_RANGES", "on or off", settings::parse_switch)) == Some(false)
        {
            return None;
        }
        let warn = |reason: String| {
            frontend::line(format_args!("warning: the profiler gets no ranges, since {}", names::shown(&reason)));
            None
        };
        setup.only_operations(&Vec::from_iter(OperationKind::ALL.iter().copied().filter(|kind| kind.is_device_work())));
        P::connect().unwrap_or_else(warn).map(Self)
    }

    fn construct_begin(&self, construct: &Construct, token: &mut u64) {
        self.open(format_args!("{} {}", construct.device.language, construct.name), construct.location, 0, token);
    }

    fn construct_end(&self, _: &Construct, token: u64) {
        self.close(token);
    }

    fn operation_begin(&self, operation: &Operation, token: &mut u64) {
        let &Operation { kind, name, location, bytes, .. } = operation;
        match names::subject(kind, name) {
            Some(name) => self.open(format_args!("{kind} {name}"), location, bytes, token),
            None => self.open(kind, location, bytes, token),
        }
    }

    fn operation_end(&self, _: &Operation, token: u64, _: Option<&str>) {
        self.close(token);
    }
}

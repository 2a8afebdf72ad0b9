//! The trait that a plugin implements.

use crate::events::{Construct, Device, Operation};
use crate::setup::Setup;
use std::time::Duration;

/// When a device worked on an operation, in nanoseconds of the host's `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// When it started.
    pub start: u64,
    /// When it finished.
    pub end: u64,
}

impl Times {
    /// How long it worked.
    pub fn duration(self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start))
    }
}

/// Hears the calls of every language.
///
/// Its methods may run on several threads at once, and may call the runtime. A panic in one aborts the process. The
/// last ones may run after their thread's thread-locals are destroyed, so reach those with `try_with`. A token
/// starts as 0, and takes what a begin leaves in it to the later methods.
#[expect(unused_variables, reason = "the names are documentation")]
pub trait Plugin: Sync + Sized + 'static {
    /// Runs before any language initialises a device. After `None` the plugin hears nothing. The result is never dropped.
    fn start(setup: &mut Setup) -> Option<Self>;

    /// The process ends, and every device has been finalised.
    fn finish(&self) {}

    /// A language begins to use a device, before all its other events for that device.
    fn device_initialize(&self, device: &'static Device) {}

    /// It stops using the device. It may initialise it again later.
    fn device_finalize(&self, device: &'static Device) {}

    /// A construct begins. A begin and its end come on the thread that makes the call, and nest.
    fn construct_begin(&self, construct: &Construct, token: &mut u64) {}

    /// It ends.
    fn construct_end(&self, construct: &Construct, token: u64) {}

    /// An operation is about to be submitted.
    fn operation_begin(&self, operation: &Operation, token: &mut u64) {}

    /// It has been submitted, or has failed with `error`.
    fn operation_end(&self, operation: &Operation, token: u64, error: Option<&str>) {}

    /// The device has done [its work](crate::OperationKind::is_device_work). Only a plugin that
    /// [asks](Setup::ask_for_times) is told. It comes on any thread, perhaps before the operation's end, and before any
    /// wait for the work returns.
    fn operation_complete(&self, operation: &Operation, token: u64, times: Times) {}
}

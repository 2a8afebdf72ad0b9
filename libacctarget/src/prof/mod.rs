//! The OpenACC profiling interface.

mod completion;
mod context;
mod registry;
mod tools;
mod types;

pub(crate) use context::Context;
pub(crate) use registry::{Callback, is_wanted, register, unregister};
pub(crate) use tools::{load_tools, lookup};
pub(crate) use types::{Construct, Pair, Reason};

use crate::device::Device;
use crate::source::Site;

/// Raises the last event of all.
pub(crate) fn end(device: &'static Device) {
    if is_wanted() {
        Context::new(Site::default(), device, Construct::Shutdown).announce_runtime_shutdown();
    }
    registry::close();
}

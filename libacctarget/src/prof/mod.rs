//! The OpenACC profiling interface.

mod completion;
mod context;
mod listener;
mod plugins;
mod registry;
mod tools;
mod types;

pub(crate) use context::{Context, DeviceIdentity};
pub(crate) use listener::is_heard;
pub(crate) use plugins::has_plugins;
pub(crate) use registry::{Callback, is_wanted, register, unregister};
pub(crate) use tools::{load_tools, lookup};
pub(crate) use types::{Construct, EventPair, Reason};

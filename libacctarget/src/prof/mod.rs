//! The OpenACC profiling interface.

mod completion;
mod context;
mod launch_geometry;
mod listener;
mod plugins;
mod registry;
mod tools;
mod types;

pub(crate) use context::{Context, DeviceIdentity};
pub(crate) use listener::is_heard;
pub(crate) use plugins::has_plugins;
pub(crate) use registry::{Callback, is_wanted, register, unregister};
pub(crate) use tools::{could_have_tool, load_tools, lookup};
pub(crate) use types::{Construct, EventPair, Reason};

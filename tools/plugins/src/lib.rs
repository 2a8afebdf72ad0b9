//! The plugins that are part of the shared library. Each declines to start unless a setting or a profiler asks for it.
//!
//! They hear the program through [`offload_plugin::Plugin`] alone, as a user's plugin does.

mod log;
mod names;
mod output;
mod ranges;
mod summary;

pub use log::{Log, Topics, UnknownTopic};
pub use ranges::{Nvtx, Profiler, Ranges, Roctx};
pub use summary::Summary;

/// Stops the program at an invalid setting.
fn or_stop<T>(setting: Result<T, impl std::fmt::Display>) -> T {
    setting.unwrap_or_else(|error| frontend::stop::stop(error, || {}))
}

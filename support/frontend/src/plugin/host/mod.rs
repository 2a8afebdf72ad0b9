//! Runs the plugins of `offload-plugin.h`: users' libraries, and those that are [built in](BUILT_IN).
//!
//! A front end keeps a [`Device`] for each of its own, and initialises and finalises it. While the language
//! [is heard](is_heard), it makes a [`Call`] for each construct or routine, which adds the plugins to its listener.

mod call;
mod device;
mod discovery;
mod in_flight;
mod locations;
mod member;
mod names;
mod operation;
mod running;

pub use call::{Call, OpenConstruct};
pub use device::{Device, finish, finish_after_error, load_early, start};
pub use discovery::BUILT_IN;
pub use locations::{Source, location, location_of_call};
pub use names::{forget_names, text, variable};
pub use offload_plugin::{ConstructKind, Language, Location, Mode, Text};
pub use running::is_heard;

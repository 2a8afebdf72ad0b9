//! A plugin of the offload runtime hears OpenMP, OpenACC and the C interface through one set of callbacks.
//!
//! Implement [`Plugin`] in a `cdylib`, name the type in [`export!`], and run it with `offload run --tool LIB`. The types
//! are those of `offload-plugin.h`, so the library works with this runtime and every later one, whichever compiler built
//! either.
//!
//! ```
//! use offload_plugin::{Operation, OperationKind, Plugin, Setup};
//!
//! struct Launches;
//!
//! impl Plugin for Launches {
//!     fn start(setup: &mut Setup) -> Option<Self> {
//!         setup.only_operations(&[OperationKind::Launch]);
//!         Some(Self)
//!     }
//!
//!     fn operation_begin(&self, launch: &Operation, _token: &mut u64) {
//!         eprintln!("{} at {}", launch.name, launch.location);
//!     }
//! }
//!
//! offload_plugin::export!(Launches);
//! ```

mod events;
mod plugin;
mod setup;
mod table;
mod text;

pub use events::{Construct, ConstructKind, Device, Language, Location, Mode, Operation, OperationKind};
pub use plugin::{Plugin, Times};
pub use setup::Setup;
pub use table::{Context, RELEASES_SYMBOL, SYMBOL, Table, VERSION, VersionError, check_version};
pub use text::Text;

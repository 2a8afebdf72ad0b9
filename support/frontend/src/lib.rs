//! What front ends have in common: entry points, the dynamic loader, plugins, settings and fatal errors.
//!
//! It has no language's rules, and no front end learns of another through it.

pub mod abi;
pub mod cancel;
pub mod debug_info;
mod driver_callers;
pub mod driver_exit;
pub mod fortran;
pub mod frees;
pub mod gate;
mod intern;
pub mod labels;
mod library_exit;
pub mod loader;
mod output;
pub mod plugin;
pub mod registry;
pub mod settings;
pub mod shake;
pub mod snapshot;
pub mod stack;
pub mod stop;
pub mod sync;
pub mod system_code;
pub mod tsan;

pub use driver_callers::could_call_driver;
pub use intern::intern;
pub use library_exit::before_destructors;
pub use output::line;
pub use sync::lock;

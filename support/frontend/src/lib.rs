//! What front ends have in common: defining entry points, dealing with the dynamic loader, and reading settings.
//!
//! Nothing here knows a language, and no front end learns of another through it.

pub mod abi;
pub mod cancel;
pub mod debug_info;
pub mod gate;
mod intern;
mod last_call;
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
pub mod tsan;

pub use intern::intern;
pub use last_call::before_destructors;
pub use output::line;
pub use sync::lock;

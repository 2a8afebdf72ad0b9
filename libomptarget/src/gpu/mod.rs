//! What LLVM's device runtime, which clang links into each GPU image, expects of the host.

mod geometry;
mod image;
mod kernel;
mod lifecycle;
mod settings;

pub(crate) use image::{Symbols, prepare_device, set_up_image};
pub(crate) use kernel::Profile;
pub(crate) use lifecycle::{Destructors, finish_at_exit};
pub(crate) use settings::Settings;

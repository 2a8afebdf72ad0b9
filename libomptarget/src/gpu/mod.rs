//! What LLVM's device runtime, which is linked into each GPU image, expects of the host.

pub(crate) mod code_object;
mod constructors;
mod device;
mod environment;
mod geometry;
mod globals;
mod kernel;
mod launch_environment;
mod remote_calls;
mod settings;
mod symbols;

pub(crate) use constructors::Destructors;
pub(crate) use device::Gpu;
pub(crate) use environment::set_up_image;
pub(crate) use kernel::KernelProperties;
pub(crate) use remote_calls::RemoteCalls;
pub(crate) use symbols::Symbols;

//! The OpenMP front end: what programs built by clang call, on top of [`liboffload`].
//!
//! Its interface is the C symbols in `abi`, so there is little to see from Rust. A construct goes from there through
//! `construct`, which applies OpenMP's mapping policy, to the core. Its `Call` is the context of the listener that
//! goes with it, and routes the core's events to OMPT tools and to `LIBOMPTARGET_INFO`.
//!
//! Every call waits for its own work. `nowait` and the `_async` routines run as tasks of libomp.
//!
//! # Lock order
//!
//! No mutex is held across a call to a tool, to libomp or to the dynamic loader. Threads do wait for each other in
//! two places: at a device's gate, while it is initialised and loads images, and for a trace buffer's delivery. The
//! loader's lock is never taken in order to call libomp, which takes it under a lock of its own.

mod abi;
mod call;
mod catalogue;
mod clause;
mod construct;
mod contents;
mod device;
mod device_code;
mod error;
mod exit_watch;
mod gpu;
mod host;
mod info;
mod interop;
mod invocation;
mod omp_tools;
mod ompt;
mod registry;
mod report;
mod roster;
mod routines;
mod runs;
mod runtime;
mod settings;
mod site;

use frontend::{gate, loader, lock};

/// To be called when the shared library is loaded, so that tools start through this front end.
///
/// Nothing else depends on it: all state is set up at its first use.
pub fn on_load() {
    ompt::on_load();
}

/// The plugin that writes what `LIBOMPTARGET_INFO` asks for.
pub fn info_log() -> &'static dyn frontend::plugin::Plugin {
    &info::InfoLog
}

/// Whether a library with OpenMP device code is loaded.
pub fn has_device_code() -> bool {
    !registry::LIBRARIES.addresses().is_empty()
}

/// To be called when the process ends, after the destructors of everything that offloads.
pub fn on_exit() {
    ompt::on_exit();
}

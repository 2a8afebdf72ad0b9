//! The OpenMP front end, on top of [`liboffload`]. Its interface is the C symbols in `abi`, so there is little to see
//! from Rust.
//!
//! Every call waits for its own work. `nowait` and the `_async` routines run as tasks of the host's OpenMP runtime.
//!
//! # Reading order
//!
//! A module uses only those that come before it here.
//!
//! | Modules | Job |
//! |---|---|
//! | `error`, `settings`, `site`, `warning` | Failures, environment variables, places in the program, warnings |
//! | `runs`, `clause`, `group_memory` | Array sections, list items and `dyn_groupprivate`, in no compiler's encoding |
//! | `omp_tools` | The C types of OMPT |
//! | `library` | The libraries that have registered device code |
//! | `gpu` | What LLVM's device runtime expects of the host |
//! | `device`, `runtime` | The devices, and the code that is loaded on each |
//! | `invocation` | One execution of a construct or routine |
//! | `host` | The host's OpenMP runtime: a trait that libomp implements, and libgomp for gcc's code |
//! | `ompt`, `plugin_events`, `info` | Tools, plugins, and the log of `LIBOMPTARGET_INFO` |
//! | `stop`, `call` | Ending the program; the listener that a call passes to the core |
//! | `flang` | The device runtime for flang's CPU images |
//! | `loading` | Initialising devices and loading images |
//! | `construct`, `routines`, `interop` | OpenMP's rules |
//! | `abi` | Entry points, and in `abi/clang` and `abi/gcc` each compiler's encoding |
//!
//! # Lock order
//!
//! No mutex is held across a call to a tool, to the host runtime or to the dynamic loader. Threads do wait for each
//! other in three places: while tools start, at a device's gate while it is initialised and loads images, and for the
//! delivery of a trace buffer. The loader's lock is never taken in order to call libomp, which takes it under a lock of
//! its own.

mod abi;
mod call;
mod clause;
mod construct;
mod device;
mod error;
mod flang;
mod gpu;
mod group_memory;
mod host;
mod info;
mod interop;
mod invocation;
mod library;
mod loading;
mod omp_tools;
mod ompt;
mod plugin_events;
mod routines;
mod runs;
mod runtime;
mod settings;
mod site;
mod stop;
mod warning;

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
    library::LIBRARIES.has_any() || gcc_abi::program::has_openmp_constructs()
}

/// Whether the code that has registered so far requires unified shared memory.
pub fn requires_shared_memory() -> bool {
    runtime::note_gccs_requirements();
    library::requires_shared_memory()
}

/// To be called when the process ends, after the destructors of everything that offloads.
pub fn on_exit() {
    ompt::on_exit();
}

/// Whether an OMPT tool runs, is named or is part of the process.
pub fn could_have_tool() -> bool {
    ompt::has_tools() || ompt::is_tool_named() || ompt::has_resident_tool(host::get().map_or(0, |host| host.address()))
}

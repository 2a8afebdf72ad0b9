//! End-to-end tests: real programs, built as for LLVM's runtime or gcc's, and run through the `offload` command.
//!
//! Each area has a folder with its tests and their programs. What several areas use is in `support`.

mod advice;
mod c_interface;
mod callers;
mod checking;
mod command;
mod consistency;
mod debug_info;
mod declared;
mod flang;
mod gcc_openmp;
mod library;
mod mapping;
mod mixed;
mod names;
mod ompt;
mod openacc;
mod openmp;
mod phases;
mod plugins;
mod recording;
mod robustness;
mod sources;
mod support;
mod viewing;

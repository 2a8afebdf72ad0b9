//! End-to-end tests: real programs, built by clang as for LLVM's runtime, and run through the `offload` command.

mod command;
mod library;
mod mistakes;
mod ompt;
mod openmp;
mod settings;
mod support;

//! End-to-end tests: real programs, built by clang as for LLVM's runtime, and run through the `offload` command.

mod command;
mod library;
mod mistakes;
mod mixed;
mod ompt;
mod openacc;
mod openmp;
mod profiling;
mod settings;
mod support;

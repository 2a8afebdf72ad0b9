//! End-to-end tests: real programs, built by clang as for LLVM's runtime, and run through the `offload` command.

mod advice;
mod advised;
mod c_interface;
mod c_programs;
mod checking;
mod command;
mod consistency;
mod footprint;
mod fortran_table;
mod library;
mod mistakes;
mod mixed;
mod ompt;
mod openacc;
mod openmp;
mod outputs;
mod page;
mod profiling;
mod ranks;
mod recorded;
mod recording;
mod robustness;
mod settings;
mod support;
mod surroundings;
mod viewing;

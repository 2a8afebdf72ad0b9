//! End-to-end tests of real GPU executables, on the doubles of the drivers. `docs/gpu-testing.md` says what they prove.

#[path = "../support/gpu/mod.rs"]
mod gpu_support;
#[path = "../support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the other end-to-end tests use the rest")]
mod support;

mod advice;
mod amd;
mod async_failures;
mod c_interface;
mod consistency;
mod devices;
mod doubles;
mod driver_calls;
mod execution;
mod exit;
mod failures;
mod faults;
mod flang;
mod footprint;
mod function_pointers;
mod gcc_openmp;
mod gcc_tables;
mod in_flight;
mod large_copies;
mod launches;
mod libraries;
mod mistakes;
mod openacc;
mod openmp;
mod peers;
mod pool;
mod rpc;
mod seeds;
mod sharing;
mod steady;
mod tools;
mod waits;

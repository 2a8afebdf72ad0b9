//! End-to-end tests of real GPU executables, on the doubles of the drivers. `docs/gpu-testing.md` says what they prove.

mod advice;
#[path = "../advised.rs"]
mod advised;
mod async_failures;
mod c_interface;
#[path = "../c_programs.rs"]
mod c_programs;
mod consistency;
mod devices;
mod doubles;
mod failures;
#[path = "../generated/mod.rs"]
mod generated;
#[path = "../consistency/generator.rs"]
mod generator;
mod libraries;
mod log;
mod mistakes;
mod openacc;
mod openmp;
mod peers;
mod program;
#[path = "../recorded.rs"]
#[allow(dead_code, reason = "the other end-to-end tests use the rest")]
mod recorded;
mod seeds;
#[path = "../support.rs"]
#[allow(dead_code, reason = "the other end-to-end tests use the rest")]
mod support;
mod tools;

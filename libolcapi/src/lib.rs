//! The C interface to the core: the `ol` functions of LLVM's liboffload, and the `olx` ones of `include/offload.h`.
//!
//! A handle is a number that is never used twice, so a stale or made-up one is refused and harms nothing.

mod abi;
mod devices;
mod error;
mod graphs;
mod info;
mod listener;
mod mapping;
mod memory;
mod programs;
mod queues;
mod registry;

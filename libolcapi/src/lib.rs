//! The C interface to the core: the `ol` functions of LLVM's liboffload, and the `olx` ones of `include/offload.h`.

mod abi;
mod call;
mod devices;
mod error;
mod graphs;
mod handle;
mod info;
mod listener;
mod mapping;
mod memory;
mod programs;
mod published;
mod queues;
mod recent;
mod registry;
mod resources;
mod shutdown;

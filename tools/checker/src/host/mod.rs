//! The host's side: what the program's own code does with mapped data and device addresses.
//!
//! Host pages are watched while an access to them could be wrong: where the device may have newer data, or a queued copy
//! has not been waited for. So are the device's pages whose address the program has.

mod addresses;
mod budget;
mod code;
mod judge;
mod launch;
mod mirrors;
mod mpi;
mod operations;
mod start;
mod state;
mod supervisor;
mod uses;

pub(crate) use launch::Launch;
pub(crate) use state::HostSide;

//! A test double of the CUDA driver and of the HIP runtime: one model of a GPU under both sets of entry points.
//!
//! It follows the vendors' headers and documents. Where they allow two behaviours it takes the one that is harder on
//! the caller, and a call that breaks one of their rules ends the process. `docs/gpu-testing.md` lists the rules and
//! the settings.

mod api;
mod arena;
mod call;
mod context;
mod copy;
mod device;
mod engine;
mod event;
mod exit;
mod graph;
mod image;
mod interpreter;
mod launch;
mod log;
mod memory;
mod module;
mod objects;
mod output;
mod pitched;
mod settings;
mod snapshot;
mod state;
mod status;
mod stream;
mod twin;

//! The OpenACC front end: what programs built by gcc call, on top of [`liboffload`].
//!
//! Its interface is the C and Fortran symbols in `abi`, which is also the only place that knows gcc's encodings. A
//! construct becomes a `Call` on the current device's `Session`; `plan` applies OpenACC's data rules; and the call's
//! listener routes the core's events to the callbacks in `prof`.
//!
//! # Lock order
//!
//! No mutex is held across a call to a tool or a wait for a queue. Threads wait for each other at a device's gate,
//! while it starts or shuts down, and while tools are loaded.

mod abi;
mod call;
mod clause;
mod compute;
mod data;
mod declared;
mod device;
mod downloads;
mod error;
mod exit;
mod fortran;
mod frame;
mod gpu;
mod graphs;
mod kernel_types;
mod local_declares;
mod plan;
mod pointers;
mod prof;
mod queues;
mod regions;
mod routines;
mod runtime;
mod scalars;
mod source;
mod spare_frames;
mod warning;

/// To be called when the process ends, after the destructors of everything that offloads.
pub fn on_exit() {
    runtime::shut_down();
}

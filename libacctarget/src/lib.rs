//! The OpenACC front end: what programs built by gcc call, on top of [`liboffload`].
//!
//! Its interface is the C and Fortran symbols in `abi`. A directive or routine becomes a `Call` on the current device's
//! `Session`. `plan` turns its clauses into the core's items, and the call's listener turns the core's operations into
//! the events of `prof`. What gcc encodes alike for OpenACC and OpenMP is decoded by [`gcc_abi`].
//!
//! Each module uses only those above it in this list:
//!
//! | Module | Job |
//! |---|---|
//! | `device_type`, `settings` | `acc_device_t`, and the environment variables |
//! | `diagnostics` | Errors, warnings, and stopping the program |
//! | `clause`, `async_value` | The arguments of data clauses, and of `async` and `wait` |
//! | `prof` | The profiling interface |
//! | `session` | What a device has between its initialisation and its shutdown |
//! | `device` | The devices, each thread's choice among them, and their start and shutdown |
//! | `call` | One directive or routine on one device |
//! | `plan` | OpenACC's data rules |
//! | `compute`, `data` | Compute constructs, and data constructs and directives |
//! | `routines` | The runtime routines |
//! | `abi` | The entry points |
//!
//! No mutex is held across a call to a tool or a wait for a queue. Threads wait for each other only at gates: while a
//! device starts or shuts down, and while tools or PTX are loaded.

mod abi;
mod async_value;
mod call;
mod clause;
mod compute;
mod data;
mod device;
mod device_type;
mod diagnostics;
mod plan;
mod prof;
mod routines;
mod session;
mod settings;
#[cfg(test)]
mod test_support;

/// To be called when the process ends, after the destructors of everything that offloads.
pub fn on_exit() {
    device::shut_down_at_exit();
}

/// Whether an acc_prof tool is named or is part of the process.
pub fn could_have_tool() -> bool {
    prof::could_have_tool()
}

/// Whether any acc_prof callback is registered.
#[inline]
pub fn has_callbacks() -> bool {
    prof::is_wanted()
}

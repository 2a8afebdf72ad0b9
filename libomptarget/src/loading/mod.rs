//! Initialises devices, and loads and unloads libraries' code on them.

mod abort_report;
mod gcc_loads;
pub(crate) mod gcc_variables;
mod image;
mod imports;
mod ptx;
mod readiness;
mod variables;
mod virtual_tables;

pub(crate) use readiness::{ready, unload};

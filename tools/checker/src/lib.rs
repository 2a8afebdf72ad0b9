//! Finds mistakes in a program's data clauses, for `offload check`.
//!
//! The [`Checker`] is a [plugin](Checker::plugin): it hears the front ends' operations, and watches each kernel on an
//! isolated device and the program's own code between its calls. All work must be finished when its operation ends.

mod absent;
mod before_image;
mod block;
mod bounds;
mod budget;
mod caller;
mod callers;
mod checker;
mod debugger;
mod devices;
mod exhaustive;
mod finding;
mod fixes;
mod host;
mod illegal_access;
mod interpose;
mod lines;
pub mod log;
mod members;
mod memory;
mod order;
mod pages;
mod plugin;
mod range_set;
mod report;
pub mod settings;
mod variables;
mod watch;

pub use caller::{Caller, Fix};
pub use checker::Checker;
pub use devices::{program_uses_c_interface, program_uses_openacc};
pub use finding::{Finding, Frame, Kind, Severity};
pub use frontend::plugin::Pointer;
pub use watch::Watch;

//! The kinds of device. Back ends do the work and nothing else: the core checks, pools and reports.

mod command;
pub(crate) mod completions;
pub(crate) mod cpu;
mod device;
pub(crate) mod gpu;
mod inherited;
pub(crate) mod isolated;
mod module;
mod steps;
mod stream;
mod worker;

pub(crate) use command::{Command, CommandList, solid_parts};
pub(crate) use device::{Backend, Driver, ImageMismatch, Lifetime, Pooling};
pub(crate) use module::{Function, FunctionInfo, Kept, Module};
pub(crate) use stream::{Gather, ReleaseList, Stream, StreamKind, StreamOrder, Task};

//! OpenMP's devices: which there are, and what is loaded on each.

mod code_table;
mod function_pointers;
pub(crate) mod gcc_ptx;
mod indirect_calls;
mod lanes;
mod loaded;
mod search;
mod selection;
mod state;

pub(crate) use function_pointers::FunctionPointers;
pub(crate) use indirect_calls::IndirectCalls;
pub(crate) use lanes::Lane;
pub(crate) use loaded::{LoadedImage, LoadedKernel, LoadedLibrary, TeamKernel, ThreadLimit, Visibility};
pub(crate) use selection::{MAX_DEVICES, Selection};
pub(crate) use state::{Device, ReadyDevice};

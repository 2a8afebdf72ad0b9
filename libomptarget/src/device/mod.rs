//! OpenMP's devices: which there are, and what is loaded on each.

mod code_table;
mod loaded;
mod selection;
mod state;

pub(crate) use loaded::{LoadedImage, LoadedKernel, LoadedLibrary};
pub(crate) use selection::{MAX_DEVICES, Selection};
pub(crate) use state::{Device, ReadyDevice};

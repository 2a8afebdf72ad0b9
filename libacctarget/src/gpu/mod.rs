//! Kernels on an NVIDIA GPU, from the PTX that gcc puts in a program.

mod code;
mod launch;
mod registry;

pub(crate) use code::Code;
pub(crate) use launch::{launch, point_links};
pub(crate) use registry::{KernelEntry, Library, VariableEntry, check_fit, has_code, register, unregister};

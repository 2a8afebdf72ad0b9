//! The PTX that gcc puts in a program for NVIDIA GPUs.
//!
//! An object's constructor registers its PTX, which loads nothing. A front end opens a GPU's [`DeviceCode`], and has it
//! load what is new before each construct. All users of a GPU share that one load, so a declared variable has one copy.

mod images;
mod registration;
mod registry;
mod shared;
mod symbols;

pub use registry::{check_fit, is_registered};
pub use shared::DeviceCode;
pub use symbols::{LoadError, PtxKernel, Symbols};

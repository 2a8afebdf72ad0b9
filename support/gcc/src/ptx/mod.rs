//! The PTX that gcc puts in a program for NVIDIA GPUs.
//!
//! An object's constructor registers its PTX, which loads nothing. A front end opens a GPU's [`DeviceCode`], and has it
//! load what is new before each construct. All users of a GPU share that one load, so a declared variable has one copy.

mod error;
mod gang_reduction;
mod images;
mod indirect;
mod openmp;
mod registration;
mod registry;
mod set_up;
mod shared;
mod symbols;

pub use error::LoadError;
pub use gang_reduction::GangReduction;
pub use openmp::{DeviceSettings, OpenMpDevice, RegionKernel, STACK_BYTES};
pub use registration::on_load;
pub use registry::{check_fit, check_tables, has_openmp_kernels, is_registered};
pub use shared::DeviceCode;
pub use symbols::{PtxKernel, Symbols};

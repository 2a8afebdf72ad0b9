//! The device runtime for flang's CPU images.
//!
//! flang compiles for a CPU as for a GPU. A kernel is the code of one team, which the launch is to run once for each, and
//! it leaves parallel regions and loops to functions that only LLVM's runtime for GPUs has. These do the same on
//! libomp's threads. On an isolated device they run in the helper's copy of this library.

mod image;
mod imports;
mod launch;
mod league;
mod loops;
mod output;
mod parallel;
mod place;
mod reduction;

pub(crate) use image::FlangImage;
pub(crate) use imports::imports;
pub(crate) use launch::Launch;
pub(crate) use loops::{Sharers, run_loop};
pub(crate) use parallel::run_parallel;

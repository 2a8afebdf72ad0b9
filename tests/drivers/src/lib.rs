//! Builds GPU programs without a GPU, and runs them on the doubles of the CUDA and HIP drivers. `docs/gpu-testing.md`
//! says what that proves.

mod build;
pub mod toolkit;

pub use build::{Build, Clang, Cuda};

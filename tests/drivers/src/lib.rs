//! Builds GPU programs without a GPU, and runs them on the doubles of the CUDA and HIP drivers. `docs/gpu-testing.md`
//! says what that proves.

mod build;
mod release;
pub mod toolkit;

pub use build::{Build, Clang, Cuda};
pub use release::Release;

//! Builds GPU programs without a GPU, and runs them on the doubles of the CUDA and HIP drivers. `docs/gpu-testing.md`
//! says what that proves.

mod build;
mod release;
pub mod toolkit;
mod versions;

pub use build::Build;
pub use release::Release;
pub use versions::{Clang, Cuda};

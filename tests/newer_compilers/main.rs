//! End-to-end tests of what only clang 23 or gcc 16 can build. `cargo xtask test-compilers` installs those and runs this.

#[path = "../support/gpu/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests of GPUs use the rest")]
mod gpu_support;
#[path = "../support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the other end-to-end tests use the rest")]
mod support;

mod clang_23;
mod gcc_openmp;
mod openacc;
mod seeds;

//! End-to-end tests of what only clang 23 or gcc 16 can build. `cargo xtask test-compilers` installs those and runs this.

#[path = "../support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the other end-to-end tests use the rest")]
mod support;

mod openacc;

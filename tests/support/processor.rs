//! The processor that the tests build and run programs for.

use std::sync::LazyLock;

/// The `offload` command for aarch64, if `cargo xtask test-aarch64` has made the compilers build for that.
pub(super) static EMULATED_OFFLOAD: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var("OFFLOAD_TEST_AARCH64").ok());

pub(crate) fn is_aarch64() -> bool {
    cfg!(target_arch = "aarch64") || EMULATED_OFFLOAD.is_some()
}

/// What makes clang build device code for the CPU.
pub(crate) fn cpu_target() -> &'static str {
    if is_aarch64() { "-fopenmp-targets=aarch64-unknown-linux-gnu" } else { "-fopenmp-targets=x86_64-pc-linux-gnu" }
}

/// By its path, since clang's own folder has a link of that name to libomp.
pub(crate) fn libgomp() -> &'static str {
    match (is_aarch64(), &*EMULATED_OFFLOAD) {
        (true, Some(_)) => "/usr/aarch64-linux-gnu/lib/libgomp.so.1",
        (true, None) => "/usr/lib/aarch64-linux-gnu/libgomp.so.1",
        (false, _) => "/usr/lib/x86_64-linux-gnu/libgomp.so.1",
    }
}

//! Where `cargo xtask gpu-setup` puts the parts of the vendors' toolkits that need no GPU.

use crate::{Clang, Cuda};
use std::env;
use std::path::PathBuf;

/// Goes up when the contents change, so that a folder that exists is whole and current.
const LAYOUT: u32 = 1;

/// In the user's cache, so that all checkouts share it.
pub fn folder() -> PathBuf {
    let home = || PathBuf::from(env::var_os("HOME").expect("HOME or XDG_CACHE_HOME is set")).join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join(format!("offload-gpu-toolkit-{LAYOUT}"))
}

/// What clang takes for a CUDA installation. That of CUDA 13 has the headers and `lib64/stubs/libcuda.so`.
pub fn cuda(version: Cuda) -> PathBuf {
    folder().join(version.name())
}

/// The headers of Debian's HIP, and `lib/libamdhip64.so`.
pub fn rocm() -> PathBuf {
    folder().join("rocm")
}

/// The device runtime that goes with a version of clang, and for 19 the host libraries to link against.
pub fn device_runtime(version: Clang) -> PathBuf {
    folder().join(version.name())
}

/// A build of LLVM 22's libomptarget and libomp that needs no other part of LLVM.
pub fn portable_peer() -> PathBuf {
    folder().join("peer")
}

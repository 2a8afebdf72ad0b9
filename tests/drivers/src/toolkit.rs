//! Where `cargo xtask gpu-setup` puts the parts of the vendors' toolkits that need no GPU.

use crate::{Clang, Cuda};
use anyhow::{Context, Result};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Goes up when the contents change, so that a folder that exists is whole and current.
const LAYOUT: u32 = 2;

/// In the user's cache, so that all checkouts share it.
pub fn folder() -> PathBuf {
    let home = || PathBuf::from(env::var_os("HOME").expect("HOME or XDG_CACHE_HOME is set")).join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join(format!("offload-gpu-toolkit-{LAYOUT}"))
}

/// What clang takes for a CUDA installation. That of CUDA 13 has the headers and `lib64/stubs/libcuda.so`.
pub fn cuda(version: Cuda) -> PathBuf {
    folder().join(version.name())
}

/// The same installation, but its `ptxas` leaves the PTX in each cubin, for the CUDA double to execute. A flag will not
/// do: none reaches the `ptxas` that clang 22 runs when it links.
pub fn cuda_keeping_ptx(version: Cuda) -> PathBuf {
    let overlay = folder().join(format!("{}-keeping-ptx", version.name()));
    // Another process may make it at the same time.
    if !overlay.exists()
        && let Err(error) = make_overlay(version, &overlay)
    {
        assert!(overlay.exists(), "cannot make {}: {error}; run `cargo xtask gpu-setup`", overlay.display());
    }
    overlay
}

fn make_overlay(version: Cuda, overlay: &Path) -> Result<()> {
    let (draft, name) = (tempfile::tempdir_in(folder())?, version.name());
    fs::create_dir(draft.path().join("bin"))?;
    for part in ["bin/nvlink", "bin/fatbinary", "include", "lib64", "nvvm"] {
        let up = "../".repeat(part.split('/').count());
        symlink(format!("{up}{name}/{part}"), draft.path().join(part))?;
    }
    let ptxas = draft.path().join("bin/ptxas");
    // `-g` keeps the PTX too, and ptxas warns if it gets both.
    let script = format!(
        "#!/bin/sh\ncase \" $* \" in *' -g '*) ;; *) set -- -lineinfo \"$@\" ;; esac\n\
         exec \"${{0%/*}}/../../{name}/bin/ptxas\" \"$@\"\n"
    );
    fs::write(&ptxas, script)?;
    fs::set_permissions(ptxas, fs::Permissions::from_mode(0o755))?;
    fs::rename(&draft, overlay).context("renaming the draft")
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

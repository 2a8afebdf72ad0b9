//! The packages, and the test of each way to install.

mod archives;
mod glibc;
mod installs;
mod tree;

pub(crate) use installs::test as test_installs;

use crate::command::{cargo, execute};
use crate::workspace::{build_offload, scratch, target_folder};
use anyhow::Result;
use glibc::OldGlibc;
use std::path::Path;

pub(crate) fn run() -> Result<()> {
    // A folder of its own, since Cargo does not know which C library it has linked against.
    let folder = scratch("package")?;
    let mut build = cargo();
    build.args(["build", "--release", "--package=offload", "--target-dir"]).arg(&folder);
    execute(OldGlibc::install()?.link_with(&mut build)?)?;
    let built = archives::build(&folder.join("release/offload"), &target_folder()?.join("dist"))?;
    for path in built.deb.iter().chain([&built.tarball]) {
        println!("{}", path.display());
    }
    Ok(())
}

/// Builds for this machine's own C library, and puts a package's files in `prefix`.
pub(crate) fn install(prefix: &Path) -> Result<()> {
    tree::lay_out(&build_offload()?, prefix)
}

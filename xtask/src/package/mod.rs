//! The packages, and the test of each way to install.

mod archives;
mod installs;
mod tree;

pub(crate) use installs::test as test_installs;

use crate::workspace::{build_offload, target_folder};
use anyhow::Result;

pub(crate) fn run() -> Result<()> {
    let built = archives::build(&build_offload()?, &target_folder()?.join("dist"))?;
    println!("{}\n{}", built.deb.display(), built.tarball.display());
    Ok(())
}

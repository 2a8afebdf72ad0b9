//! The chores that test the GPU back ends on a machine without a GPU.

use crate::packages;
use anyhow::Result;

const PACKAGES: &[&str] = &["gcc-12-offload-nvptx", "libamdhip64-5"];

#[derive(clap::Subcommand)]
pub(crate) enum Task {
    /// Install what builds and runs GPU programs without a GPU
    GpuSetup,
}

impl Task {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::GpuSetup => before_tests(),
        }
    }
}

pub(crate) fn before_tests() -> Result<()> {
    packages::install(&[PACKAGES])
}

pub(crate) fn after_tests(_arguments: &[String]) -> Result<()> {
    Ok(())
}

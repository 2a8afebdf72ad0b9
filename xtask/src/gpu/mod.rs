//! The tasks that test the GPU back ends on a machine without a GPU.

mod bundle;
mod setup;

pub(crate) use setup::install as install_toolkit;

use crate::command::{cargo, execute};
use anyhow::Result;
use drivers::{Build, Clang, Cuda, Release, toolkit};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub(crate) enum Task {
    /// Install what builds and runs GPU programs without a GPU
    GpuSetup,
    /// Build a GPU program whose kernels a double can run: with its PTX for NVIDIA, with a twin for AMD
    GpuBuild {
        target: Target,
        source: PathBuf,
        output: PathBuf,
        /// More arguments for the compiler
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    /// Pack what validates and benchmarks this runtime on an NVIDIA machine, and try it on a double
    Bundle {
        /// Only for sm_90, and with an unoptimised command, which is enough to test the bundle itself
        #[arg(long)]
        quick: bool,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Target {
    Sm90,
    Sm90Cuda12,
    Sm90Clang19,
    Gfx90a,
    Gfx90aClang19,
    Nvptx,
    NvptxOpenmp,
}

impl From<Target> for Build {
    fn from(target: Target) -> Self {
        match target {
            Target::Sm90 => Self::Sm90(Clang::V22, Cuda::V13),
            Target::Sm90Cuda12 => Self::Sm90(Clang::V22, Cuda::V12),
            Target::Sm90Clang19 => Self::Sm90(Clang::V19, Cuda::V13),
            Target::Gfx90a => Self::Gfx90a(Clang::V22),
            Target::Gfx90aClang19 => Self::Gfx90a(Clang::V19),
            Target::Nvptx => Self::Nvptx,
            Target::NvptxOpenmp => Self::NvptxOpenMp,
        }
    }
}

impl Task {
    pub(crate) fn run(self) -> Result<()> {
        setup::install()?;
        match self {
            Self::GpuSetup => {
                println!("toolkit: {}", toolkit::folder().display());
                for release in Release::ALL {
                    println!("double: {}", release.library().display());
                }
            }
            Self::GpuBuild { target, source, output, flags } => {
                Build::from(target).program(&source, &flags, &output)?;
                Build::from(target).twin(&source, &flags, &output)?;
            }
            Self::Bundle { quick } => bundle::make(if quick { bundle::Extent::Quick } else { bundle::Extent::Full })?,
        }
        Ok(())
    }
}

/// Lints and runs `tests/bindings`, which compares the driver function table with the vendors' headers.
pub(crate) fn test_bindings() -> Result<()> {
    let with_toolkit = |verb| {
        let mut cargo = cargo();
        cargo.args([verb, "--package", "bindings", "--features", "sdk", "--all-targets"]);
        cargo.env("CUDA_LIBRARY_PATH", toolkit::cuda(Cuda::V13)).env("HIP_PATH", toolkit::rocm());
        cargo
    };
    execute(with_toolkit("clippy").args(["--", "--deny", "warnings"]))?;
    execute(&mut with_toolkit("test"))
}

/// Where a linter finds the vendors' headers.
pub(crate) fn header_flags() -> Result<[String; 2]> {
    setup::install()?;
    Ok([toolkit::cuda(Cuda::V13), toolkit::rocm()].map(|folder| format!("-isystem{}/include", folder.display())))
}

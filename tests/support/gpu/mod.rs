//! What the GPU tests share. Only the test targets `gpu` and `newer_compilers` have this module.

mod log;
mod program;

pub(crate) use program::{GFX90A, Program, SM_90, Session, Steady};

use crate::support::Binary;
use crate::support::c_interface::kernels;
use drivers::{Build, Cuda, toolkit};
use std::path::Path;
use std::process::Command;

/// The status of a process that a double ends.
pub(crate) const BROKEN_RULE: i32 = 86;
pub(crate) const TWO_GPUS: [(&str, &str); 2] = [("DOUBLE_CUDA", "sm_90,sm_90"), ("DOUBLE_HIP", "gfx90a,gfx90a")];
/// For AMD's drivers before ROCm 6.3.
pub(crate) const VERSION_5: [&str; 1] = ["-mcode-object-version=5"];
/// Two multiprocessors, for programs whose grids fill the GPU and would take long to interpret.
pub(crate) const SMALL_GPU: [(&str, &str); 1] = [("DOUBLE_ATTRIBUTES", "16=2")];
pub(crate) const LIMITS: [(&str, &str); 2] =
    [("LIBOMPTARGET_STACK_SIZE", "16384"), ("LIBOMPTARGET_HEAP_SIZE", "67108864")];

/// `where.c`, with code for the CPU devices too.
pub(crate) fn with_cpu_code(build: Build) -> Program {
    let gpu = if build == SM_90 { "nvptx64-nvidia-cuda" } else { "amdgcn-amd-amdhsa" };
    let targets = format!("-fopenmp-targets={gpu},x86_64-pc-linux-gnu");
    Program::with_flags(
        build,
        "gpu/where.c",
        &[&targets, "-Xopenmp-target=x86_64-pc-linux-gnu", "--no-offload-arch=all"],
    )
}

/// The conformance suite's kernels, for sm_90.
pub(crate) fn cubin(cuda: Cuda) -> Binary {
    assemble(cuda, &kernels("ptx"))
}

pub(crate) fn assemble(cuda: Cuda, ptx: &Path) -> Binary {
    Binary::from(Command::new(toolkit::cuda_keeping_ptx(cuda).join("bin/ptxas")).arg("-arch=sm_90").arg(ptx))
}

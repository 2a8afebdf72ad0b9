//! Builds the programs that use the core's C interface, and the kernels that they load.

use crate::support::{Binary, Clang, LIBDIR, LLVM_LIBRARIES, repository, source};
use std::path::PathBuf;
use std::process::Command;

/// The parts of `llvm_api.c`.
pub(crate) const PARTS: [&str; 5] = ["properties", "arguments", "allocations", "queues", "programs"];

pub(crate) fn for_llvm() -> Binary {
    with_llvms_header("c_interface/llvm_api.c")
}

/// It is linked to LLVM's library too.
pub(crate) fn with_llvms_header(name: &str) -> Binary {
    let mut compiler = Clang::V22.plain(&source(name));
    Binary::from(compiler.args(["-I/usr/lib/llvm-22/include/offload", "-L", LLVM_LIBRARIES, "-lLLVMOffload"]))
}

pub(crate) fn for_offload() -> Binary {
    with_own_header("c_interface/extensions.c")
}

pub(crate) fn with_own_header(name: &str) -> Binary {
    let mut compiler = Clang::V22.plain(&source(name));
    Binary::from(compiler.arg("-I").arg(LIBDIR.join("include")).arg("-L").arg(&*LIBDIR).arg("-loffload"))
}

pub(crate) fn kernels(extension: &str) -> PathBuf {
    repository(&format!("liboffload/tests/conformance/kernels.{extension}"))
}

/// For a CPU device, or as the twin of an AMD GPU's.
pub(crate) fn host_kernels() -> Binary {
    Binary::from(Command::new("gcc").args(["-shared", "-fPIC"]).arg(kernels("c")))
}

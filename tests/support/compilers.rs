//! The compilers' command lines.

use super::paths::{LLVM_LIBRARIES, repository, shared_headers};
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clang {
    V19,
    V22,
}

impl Clang {
    /// The bare compiler, on a source that may be C or C++.
    pub(crate) fn plain(self, file: &Path) -> Command {
        let driver = if file.extension() == Some("cpp".as_ref()) { "clang++" } else { "clang" };
        let mut command = Command::new(format!("{driver}-{}", if self == Self::V19 { 19 } else { 22 }));
        // Debian's valgrind cannot read clang's DWARF 5.
        command
            .arg(file)
            .args(["-gdwarf-4", "-O1", "-I"])
            .arg(shared_headers())
            .arg("-I")
            .arg(repository("libomptarget/include"));
        // Debian can install only one version's `omp.h`.
        command.arg("-idirafter").arg(format!("{LLVM_LIBRARIES}/clang/22/include"));
        command
    }
}

/// gcc, g++ or gfortran, as the source needs.
pub(crate) fn gnu(file: &Path) -> Command {
    let mut command = Command::new(match file.extension().and_then(OsStr::to_str) {
        Some("cpp") => "g++",
        Some("f90") => "gfortran",
        _ => "gcc",
    });
    command.arg(file).args(["-g", "-O1", "-I"]).arg(shared_headers());
    command
}

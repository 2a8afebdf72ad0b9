//! The compilers' command lines.

use super::command::run;
use super::paths::{LLVM_LIBRARIES, repository, shared_headers};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clang {
    V19,
    V22,
    /// From conda-forge, installed in `OFFLOAD_TEST_CLANG_23`.
    #[allow(dead_code, reason = "only the tests of newer compilers use it")]
    V23,
}

impl Clang {
    /// The bare compiler, on a source that may be C or C++.
    pub(crate) fn plain(self, file: &Path) -> Command {
        let driver = if file.extension() == Some("cpp".as_ref()) { "clang++" } else { "clang" };
        let mut command = match self {
            Self::V19 => Command::new(format!("{driver}-19")),
            Self::V22 => Command::new(format!("{driver}-22")),
            Self::V23 => clang_23(driver),
        };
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

/// conda-forge has no offload linker and no libomptarget of 23, so Debian's of 22 link its code.
fn clang_23(driver: &str) -> Command {
    let prefix = std::env::var_os("OFFLOAD_TEST_CLANG_23").map(PathBuf::from);
    let prefix = prefix.expect("OFFLOAD_TEST_CLANG_23 is not set; run `cargo xtask test-compilers`");
    let mut command = Command::new(prefix.join("bin").join(driver));
    command.env("PATH", format!("{}:{LLVM_LIBRARIES}/../bin", std::env::var("PATH").unwrap()));
    // Not with `-L`, which would come before the folder that `offload flags` names.
    command.env("LIBRARY_PATH", LLVM_LIBRARIES);
    command.args(["--no-default-config", "--target=x86_64-pc-linux-gnu", "--gcc-toolchain=/usr"]);
    command.args(["--start-no-unused-arguments", "--ld-path=/usr/bin/ld"]);
    command.args(["--end-no-unused-arguments", "-idirafter"]).arg(prefix.join("include"));
    command
}

/// gcc, g++ or gfortran, as the source needs. They are Debian's, or those installed in `OFFLOAD_TEST_GCC`.
pub(crate) fn gnu(file: &Path) -> Command {
    let mut command = gnu_driver(match file.extension().and_then(OsStr::to_str) {
        Some("cpp") => "g++",
        Some("f90" | "f") => "gfortran",
        _ => "gcc",
    });
    command.arg(file).args(["-g", "-O1", "-I"]).arg(shared_headers());
    command
}

fn gnu_driver(name: &str) -> Command {
    let folder = std::env::var_os("OFFLOAD_TEST_GCC").map(|prefix| Path::new(&prefix).join("bin"));
    Command::new(folder.unwrap_or_default().join(name))
}

/// The major version of [`gnu`]'s compilers.
#[allow(dead_code, reason = "not every test program uses it")]
pub(crate) fn gcc_version() -> u32 {
    static VERSION: LazyLock<u32> = LazyLock::new(|| {
        let version = run(gnu_driver("gcc").arg("-dumpversion")).success().stdout;
        version.trim().split('.').next().unwrap().parse().unwrap()
    });
    *VERSION
}

#[allow(dead_code, reason = "not every test program uses it")]
pub(crate) fn flang(file: &Path) -> Command {
    let mut command = Command::new("flang-22");
    command.arg(file).args(["-g", "-O1"]);
    command
}

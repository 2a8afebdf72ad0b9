//! The Debian 12 packages that the tasks need.

use crate::command::{execute, output};
use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The compiler, and LLVM's runtime to link against and to compare with.
pub(crate) const CLANG_22: &[&str] =
    &["clang-22", "clang-tools-22", "lld-22", "llvm-22", "libomp-22-dev", "liboffload-22-dev"];
/// The oldest compiler supported. Its `libomp-19-dev` conflicts with 22's, so the tests give it 22's headers.
pub(crate) const CLANG_19: &[&str] = &["clang-19", "clang-tools-19", "lld-19", "llvm-19", "libomp5-19"];
pub(crate) const FLANG: &[&str] = &["flang-22"];
/// The compilers for OpenACC and for gcc's OpenMP, whose headers and libraries clang needs too.
pub(crate) const GCC: &[&str] = &["gcc", "g++", "gfortran"];
/// What the tests of traces run and read them with.
pub(crate) const TRACE_VIEWERS: &[&str] = &[
    "chromium",
    "fonts-dejavu-core",
    "libmpich-dev",
    "libopen-trace-format2-10",
    "libopenmpi-dev",
    "openmpi-bin",
    "otf2-tools",
];
/// An interpreter to host an offloading library, a debugger, and what finds faults in memory use.
pub(crate) const HOSTS: &[&str] = &["gdb", "python3", "valgrind"];
/// What Debian shrinks debug information with.
pub(crate) const DWZ: &[&str] = &["dwz"];
/// clang's; gcc comes with its own.
pub(crate) const SANITIZERS: &[&str] = &["libclang-rt-22-dev"];
pub(crate) const MPI_HEADERS: &[&str] = &["libopenmpi-dev"];
pub(crate) const FUZZER: &[&str] = &["clang-22", "g++", "libclang-rt-22-dev"];
pub(crate) const LINTERS: &[&str] = &["clang-format-22", "clang-tidy-22", "flake8", "mypy", "shellcheck"];

/// The packages whose program has another name, or that have none to look for.
const SIGNS: [(&str, &str); 19] = [
    ("binutils", "strip"),
    ("clang-tools-19", ""),
    ("clang-tools-22", ""),
    ("dpkg-dev", "dpkg-shlibdeps"),
    ("fonts-dejavu-core", ""),
    ("gcc-12-offload-nvptx", ""),
    ("libmpich-dev", "mpiexec.hydra"),
    ("libopenmpi-dev", "mpicc"),
    ("lld-19", ""),
    ("lld-22", ""),
    ("llvm-19", ""),
    ("llvm-22", ""),
    ("lmod", ""),
    ("man-db", "man"),
    ("openmpi-bin", "mpirun"),
    ("otf2-tools", "otf2-print"),
    ("pkgconf", "pkg-config"),
    ("python3-pip", "pip3"),
    ("qemu-user-static", "qemu-aarch64-static"),
];

pub(crate) fn is_debian() -> bool {
    fs::read_to_string("/etc/os-release").is_ok_and(|text| text.lines().any(|line| line == "ID=debian"))
}

/// The program that stands for a package. A library has none.
fn program_of(package: &str) -> Option<&str> {
    let known = SIGNS.iter().find(|(name, _)| *name == package).map(|&(_, program)| program);
    known.or((!package.starts_with("lib")).then_some(package)).filter(|program| !program.is_empty())
}

/// Installs nothing, and fails unless the packages' programs are in `path`.
fn require(packages: &[&str], path: &OsStr) -> Result<()> {
    let is_missing = |program: &&str| !env::split_paths(path).any(|folder| folder.join(program).is_file());
    let missing = Vec::from_iter(packages.iter().filter_map(|package| program_of(package)).filter(is_missing));
    ensure!(
        missing.is_empty(),
        "this is not Debian, so nothing is installed for you. These programs are not in PATH: {}. A link to one of \
         another name will do. All that is needed is the equivalent of Debian's {}",
        missing.join(", "),
        packages.join(" ")
    );
    Ok(())
}

pub(crate) fn install(groups: &[&[&str]]) -> Result<()> {
    if !is_debian() {
        return require(&groups.concat(), &env::var_os("PATH").unwrap_or_default());
    }
    let mut missing = Vec::new();
    for &package in groups.iter().copied().flatten() {
        let query = Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}", package]).output();
        let status = query.context("cannot start dpkg-query")?;
        if status.stdout != b"installed" {
            missing.push(package);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    execute(apt_get()?.arg("update"))?;
    execute(apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

/// Leaves a Node.js from elsewhere alone, since its package conflicts with Debian's.
pub(crate) fn install_node() -> Result<()> {
    if Command::new("npm").arg("--version").output().is_ok() { Ok(()) } else { install(&[&["npm"]]) }
}

pub(crate) fn apt_get() -> Result<Command> {
    let is_root = fs::metadata("/proc/self")?.uid() == 0;
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--option", "Acquire::Retries=3"]);
    Ok(command)
}

/// Unpacks this machine's packages into `root`, and installs nothing.
pub(crate) fn unpack(packages: &[&str], root: &Path) -> Result<()> {
    ensure!(is_debian(), "{} can be fetched only on Debian", packages.join(" and "));
    let downloads = tempfile::tempdir()?;
    let download = || execute(Command::new("apt-get").args(["-qq", "download"]).args(packages).current_dir(&downloads));
    // A machine that had all the packages may have no package lists.
    download().or_else(|_| execute(apt_get()?.arg("update")).and_then(|()| download()))?;
    extract_all(downloads.path(), root)
}

/// The same for another processor's packages, and all that they depend on.
pub(crate) fn unpack_with_dependencies(architecture: &str, packages: &[&str], root: &Path) -> Result<()> {
    let state = tempfile::tempdir()?;
    for folder in ["lists/partial", "archives/partial"] {
        fs::create_dir_all(state.path().join(folder))?;
    }
    let apt_get = || {
        let (mut command, state) = (Command::new("apt-get"), state.path().display());
        command.args(["-qq", "-oAcquire::Retries=3", "-oDebug::NoLocking=1", "-oDir::State::status=/dev/null"]);
        command.args(["Architecture", "Architectures"].map(|name| format!("-oAPT::{name}={architecture}")));
        command.args([format!("-oDir::State::Lists={state}/lists"), format!("-oDir::Cache={state}")]);
        command
    };
    execute(apt_get().arg("update"))?;
    execute(apt_get().args(["install", "--download-only", "--no-install-recommends"]).args(packages))?;
    extract_all(&state.path().join("archives"), root)
}

fn extract_all(downloads: &Path, root: &Path) -> Result<()> {
    fs::create_dir_all(root)?;
    for file in downloads.read_dir()? {
        let path = file?.path();
        if path.extension() == Some("deb".as_ref()) {
            output(Command::new("dpkg-deb").arg("--extract").arg(path).arg(root))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn off_debian_the_missing_programs_are_named_and_present_ones_are_enough() {
        let folder = tempfile::tempdir().unwrap();
        let check = || require(&[CLANG_22, &["otf2-tools"]].concat(), folder.path().as_os_str());
        assert!(check().unwrap_err().to_string().contains("not in PATH: clang-22, otf2-print."));
        for program in ["clang-22", "otf2-print"] {
            fs::write(folder.path().join(program), "").unwrap();
        }
        check().unwrap();
    }
}

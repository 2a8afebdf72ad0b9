//! Checks the format of every source, and lints it: Rust, shell, C, C++, Fortran and JavaScript.

use crate::{cargo, packages, run as execute};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

const FOLDERS: [&str; 7] = [
    "examples",
    "libacctarget/include",
    "liboffload/tests",
    "libolcapi/include",
    "libomptarget/include",
    "tests",
    "xtask/src",
];
const PAGE: &str = "tools/analysis/page";
const INCLUDES: [&str; 6] = [
    "-isystem/usr/lib/x86_64-linux-gnu/openmpi/include",
    "-idirafter/usr/lib/llvm-22/include/offload",
    "-Ilibolcapi/include",
    "-Ilibomptarget/include",
    "-Ilibacctarget/include",
    "-Itests/support",
];

pub(crate) fn run() -> Result<()> {
    packages::install(&[packages::CLANG_22, packages::GCC, packages::LINTERS, packages::MPI_HEADERS])?;
    execute(cargo().args(["fmt", "--all", "--check"]))?;
    execute(cargo().args(["clippy", "--workspace", "--all-targets", "--", "--deny", "warnings"]))?;
    execute(
        cargo()
            .args(["doc", "--no-deps", "--package", "liboffload", "--package", "offload-trace"])
            .args(["--package", "offload-listeners"])
            .env("RUSTDOCFLAGS", "--deny warnings"),
    )?;
    page()?;
    execute(Command::new("shellcheck").arg(".ci/run").args(sources(&["sh"])?))?;
    execute(Command::new("flake8").arg("--max-line-length=120").args(sources(&["py"])?))?;
    execute(Command::new("clang-format-22").args(["--dry-run", "--Werror"]).args(sources(&["c", "cpp", "h"])?))?;

    let is_openacc = |source: &PathBuf| std::fs::read_to_string(source).is_ok_and(|text| text.contains("#pragma acc"));
    let (openacc, others): (Vec<_>, Vec<_>) = sources(&["c", "cpp"])?.into_iter().partition(is_openacc);
    // clang's own OpenACC is not gcc's, so it reads these without their directives, and with gcc's headers.
    let openacc_flags = ["-D_OPENACC", "-Wno-source-uses-openacc", "-Wno-source-uses-openmp", "-Wno-unused"];
    for (sources, flags) in [(openacc, &openacc_flags[..]), (others, &["-fopenmp", "-fopenmp-version=52"])] {
        let mut tidy = Command::new("clang-tidy-22");
        tidy.arg("--quiet").args(sources).args(["--", "-Wall", "-idirafter/usr/lib/gcc/x86_64-linux-gnu/12/include"]);
        execute(tidy.args(INCLUDES).args(crate::gpu::header_flags()?).args(flags))?;
    }

    let mut gfortran = Command::new("gfortran");
    gfortran.args(["-fsyntax-only", "-fopenacc", "-Wall", "-Werror", "-J"]).arg(crate::scratch("")?);
    execute(gfortran.args(INCLUDES).args(sources(&["f90"])?))
}

fn page() -> Result<()> {
    if Command::new("npm").arg("--version").output().is_err() {
        packages::install(&[packages::NPM])?;
    }
    execute(Command::new("npm").args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(PAGE))?;
    execute(Command::new("npm").args(["run", "--silent", "lint"]).current_dir(PAGE))
}

fn sources(extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), Vec::from(FOLDERS.map(PathBuf::from)));
    let is_wanted =
        |path: &Path| path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known));
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            match entry?.path() {
                path if path.is_dir() => folders.push(path),
                path if is_wanted(&path) => found.push(path),
                _ => {}
            }
        }
    }
    found.sort();
    Ok(found)
}

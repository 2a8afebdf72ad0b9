//! Checks the format of every source, and lints it: Rust, shell, C, C++, Fortran and JavaScript.

use crate::apt;
use crate::command::{cargo, execute};
use crate::gpu;
use crate::workspace::{crates, scratch, sources};
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

const PAGE: &str = "tools/analysis/page";
const SYSTEM_INCLUDES: [&str; 2] =
    ["-isystem/usr/lib/x86_64-linux-gnu/openmpi/include", "-idirafter/usr/lib/llvm-22/include/offload"];

pub(crate) fn run() -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::GCC, apt::LINTERS, apt::MPI_HEADERS])?;
    execute(cargo().args(["fmt", "--all", "--check"]))?;
    execute(cargo().args(["clippy", "--workspace", "--all-targets", "--", "--deny", "warnings"]))?;
    execute(cargo().args(["clippy", "--workspace", "--test=newer_compilers", "--", "--deny", "warnings"]))?;
    execute(cargo().args(["doc", "--workspace", "--lib", "--no-deps"]).env("RUSTDOCFLAGS", "--deny warnings"))?;
    page()?;
    execute(Command::new("shellcheck").arg(".ci/run").args(sources(&["sh"])?))?;
    execute(Command::new("flake8").arg("--max-line-length=120").args(sources(&["py"])?))?;
    // Spack is not here to be imported.
    let mut mypy = Command::new("mypy");
    mypy.args(["--disallow-untyped-defs", "--ignore-missing-imports", "--cache-dir=/dev/null"]);
    execute(mypy.args(sources(&["py"])?.iter().filter(|source| !source.starts_with("tests"))))?;
    execute(Command::new("clang-format-22").args(["--dry-run", "--Werror"]).args(sources(&["c", "cpp", "h"])?))?;

    let includes = include_flags()?;
    let is_openacc = |source: &PathBuf| std::fs::read_to_string(source).is_ok_and(|text| text.contains("#pragma acc"));
    let (openacc, others): (Vec<_>, Vec<_>) = for_debians_compilers(&["c", "cpp"])?.into_iter().partition(is_openacc);
    // clang's own OpenACC is not gcc's, so it reads these without their directives, and with gcc's headers.
    let openacc_flags = ["-D_OPENACC", "-Wno-source-uses-openacc", "-Wno-source-uses-openmp", "-Wno-unused"];
    for (sources, flags) in [(openacc, &openacc_flags[..]), (others, &["-fopenmp", "-fopenmp-version=52"])] {
        let mut tidy = Command::new("clang-tidy-22");
        tidy.arg("--quiet").args(sources).args(["--", "-Wall", "-idirafter/usr/lib/gcc/x86_64-linux-gnu/12/include"]);
        execute(tidy.args(&includes).args(gpu::header_flags()?).args(flags))?;
    }

    let mut gfortran = Command::new("gfortran");
    gfortran.args(["-fsyntax-only", "-fopenacc", "-fopenmp", "-Wall", "-Werror", "-J"]).arg(scratch("")?);
    execute(gfortran.args(&includes).args(for_debians_compilers(&["f90"])?))
}

/// The others use directives that the linters cannot parse.
fn for_debians_compilers(extensions: &[&str]) -> Result<Vec<PathBuf>> {
    // The second has both languages' directives on one loop, and is built for one at a time.
    const OTHERS: [&str; 2] = ["tests/newer_compilers", "tests/names/arrays.f90"];
    Ok(sources(extensions)?
        .into_iter()
        .filter(|source| !OTHERS.iter().any(|other| source.starts_with(other)))
        .collect())
}

fn page() -> Result<()> {
    apt::install_node()?;
    execute(Command::new("npm").args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(PAGE))?;
    execute(Command::new("npm").args(["run", "--silent", "lint"]).current_dir(PAGE))?;
    let mut eslint = Command::new(format!("{PAGE}/node_modules/.bin/eslint"));
    execute(eslint.args(["--max-warnings=0", &format!("--config={PAGE}/eslint.config.js")]).args(sources(&["mjs"])?))
}

/// For the system's headers, each crate's, and the tests'.
fn include_flags() -> Result<Vec<String>> {
    let of_crates = crates()?.into_iter().map(|each| each.folder.join("include")).filter(|folder| folder.is_dir());
    let own = of_crates.chain(["tests/support".into()]).map(|folder| format!("-I{}", folder.display()));
    Ok(SYSTEM_INCLUDES.map(String::from).into_iter().chain(own).collect())
}

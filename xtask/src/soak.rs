//! The model checks, and the long forms of the tests of threads, faults, lifetimes and generated programs.

use crate::cargo;
use anyhow::Result;
use std::process::Command;

const LONG: &str = "OFFLOAD_TEST_LONG";
const LIBRARIES: [&str; 6] = ["--package", "liboffload", "--package", "libomptarget", "--package", "libacctarget"];
/// The tests whose programs run under valgrind too. The others count allocations, fork by the hundred or use other tools.
const UNDER_VALGRIND: [&str; 6] =
    ["mixed::", "ompt::", "openacc::", "openmp::", "settings::", "--skip=fortran_table::"];
const GENERATED: [&str; 8] = ["test", "--package", "offload", "--test", "end_to_end", "--test", "gpu", "seeds::"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    Quick,
    Long,
}

/// The checker replaces every lock in the libraries, so they are built apart for it.
pub(crate) fn check_models(length: Length) -> Result<()> {
    let folder = crate::target_folder()?.join("model");
    let with_checker = |verb| {
        let mut cargo = cargo();
        cargo.arg(verb).args(LIBRARIES).arg("--target-dir").arg(&folder).env("RUSTFLAGS", "--cfg shuttle");
        cargo.env("SHUTTLE_SILENCE_WARNINGS", "1").envs((length == Length::Long).then_some((LONG, "1")));
        cargo
    };
    crate::run(with_checker("clippy").args(["--lib", "--profile", "test", "--", "--deny", "warnings"]))?;
    crate::run(with_checker("test").args(["--lib", "model::"]))
}

pub(crate) fn run() -> Result<()> {
    let end_to_end = || -> Command {
        let mut cargo = cargo();
        cargo.args(["test", "--package", "offload", "--test", "end_to_end", "--"]);
        cargo
    };
    crate::prepare_tests()?;
    crate::run(cargo().arg("test").args(LIBRARIES).args(["--lib", "fuzz::"]).env("PROPTEST_CASES", "200000"))?;
    check_models(Length::Long)?;
    crate::run(cargo().args(GENERATED).env("OFFLOAD_TEST_SEEDS", "2000"))?;
    crate::run(end_to_end().args(UNDER_VALGRIND).env("OFFLOAD_TEST_VALGRIND", "1"))?;
    crate::run(end_to_end().args(["robustness::", "--show-output"]).env(LONG, "1"))
}

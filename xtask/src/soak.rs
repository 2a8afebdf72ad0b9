//! The model checks, and the long forms of the tests of threads, faults, lifetimes and generated programs.

use crate::command::{cargo, execute};
use crate::models::{self, LONG, Length};
use crate::test;
use anyhow::Result;
use std::process::Command;

/// The tests whose programs run under valgrind too. The others count allocations, fork by the hundred or use other tools.
const UNDER_VALGRIND: [&str; 6] =
    ["mixed::", "ompt::", "openacc::", "openmp::", "settings::", "--skip=fortran_table::"];
const GENERATED: [&str; 8] = ["test", "--package", "offload", "--test", "end_to_end", "--test", "gpu", "seeds::"];

pub(crate) fn run() -> Result<()> {
    let end_to_end = || -> Command {
        let mut cargo = cargo();
        cargo.args(["test", "--package", "offload", "--test", "end_to_end", "--"]);
        cargo
    };
    test::install_tools()?;
    execute(cargo().args(["test", "--workspace", "--lib", "fuzz::"]).env("PROPTEST_CASES", "200000"))?;
    models::check(Length::Long)?;
    execute(cargo().args(GENERATED).env("OFFLOAD_TEST_SEEDS", "2000"))?;
    execute(end_to_end().args(UNDER_VALGRIND).env("OFFLOAD_TEST_VALGRIND", "1"))?;
    execute(end_to_end().args(["robustness::", "--show-output"]).env(LONG, "1"))
}

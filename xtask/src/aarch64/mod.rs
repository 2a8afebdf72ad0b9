//! Builds for aarch64 on an x86-64 machine, and runs the tests there under QEMU.

mod toolchain;

use crate::command::{cargo, execute, test_executable};
use crate::test;
use anyhow::Result;
use std::path::Path;
use std::process::Command;
use toolchain::{TARGET, Toolchain};

/// Each line is a filter for the tests' names, or with `!` one for those to leave out.
const SELECTION: &str = include_str!("tests.txt");

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The size of a page in KiB [default: both]
    #[arg(long, value_parser = ["4", "64"])]
    pages: Option<String>,
    /// Run only the tests whose names have one of these
    filters: Vec<String>,
}

pub(crate) fn test(options: &Options) -> Result<()> {
    test::install_compilers()?;
    let toolchain = Toolchain::install()?;
    execute(test::with_assertions(&mut toolchain.cargo()).args(["build", "--package=offload", "--target", TARGET]))?;
    if options.filters.is_empty() {
        execute(&mut toolchain.clippy())?;
        let mut units = toolchain.cargo();
        units.args(["test", "--package=host-process", "--lib", "--target", TARGET]);
        execute(emulated(&toolchain, "4", &test_executable(&mut units)?)?.arg("arch::"))?;
    }
    let tests =
        test_executable(test::with_assertions(&mut cargo()).args(["test", "--workspace", "--test=end_to_end"]))?;
    for pages in ["4", "64"].into_iter().filter(|pages| options.pages.as_ref().is_none_or(|only| only == pages)) {
        let mut command = emulated(&toolchain, pages, &tests)?;
        if options.filters.is_empty() {
            command.args(selection(pages));
        }
        execute(command.args(&options.filters))?;
    }
    Ok(())
}

/// A line that ends in a page size holds only for that.
fn selection(pages: &str) -> impl Iterator<Item = String> {
    SELECTION.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        let mut words = line.split_whitespace();
        let filter = words.next().filter(|_| words.next().is_none_or(|only| only == pages))?;
        Some(filter.replace('!', "--skip="))
    })
}

/// Runs `program` where Linux starts QEMU for any aarch64 executable.
fn emulated(toolchain: &Toolchain, pages: &str, program: &Path) -> Result<Command> {
    let mut command = Command::new("unshare");
    command.args(["--user", "--map-root-user", "--mount", "xtask/src/aarch64/emulate.sh"]).arg(program);
    command.env("QEMU_LD_PREFIX", toolchain.root()).env("QEMU_PAGESIZE", (pages.parse::<u32>()? << 10).to_string());
    command.env("OFFLOAD_TEST_AARCH64", toolchain.offload()).env("PATH", toolchain.path()?);
    Ok(command)
}

//! Runs the tests.

use crate::apt;
use crate::command::{cargo, execute};
use crate::{conda, gpu, perfetto};
use anyhow::Result;
use std::process::Command;

/// With `arguments` for `cargo test`, it runs only that.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    install_tools()?;
    execute(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(arguments))?;
    if arguments.is_empty() {
        gpu::test_bindings()?;
    }
    Ok(())
}

pub(crate) fn install_compilers() -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::SANITIZERS, apt::CLANG_19, apt::FLANG, apt::GCC])
}

pub(crate) fn install_tools() -> Result<()> {
    install_compilers()?;
    apt::install(&[apt::DWZ, apt::HOSTS, apt::TRACE_VIEWERS])?;
    perfetto::install()?;
    match gpu::install_toolkit() {
        Err(error) if !apt::is_debian() => eprintln!("warning: the tests that build for GPUs will fail: {error:#}"),
        outcome => outcome?,
    }
    Ok(())
}

/// Runs the tests that need clang 23 or gcc 16, and those of gcc's code again with gcc 16.
pub(crate) fn run_with_newer_compilers() -> Result<()> {
    const AREAS_OF_GCC: [&str; 5] = ["debug_info::", "declared::", "gcc_openmp", "names::", "openacc"];
    let prefixes =
        [("OFFLOAD_TEST_CLANG_23", conda::CLANG_23.install()?), ("OFFLOAD_TEST_GCC", conda::GCC_16.install()?)];
    install_tools()?;
    // The whole workspace, so that Cargo picks the same features as in `run`, and builds nothing again.
    let tests = |target| {
        let mut tests = cargo();
        tests.args(["test", "--workspace", "--test", target, "--"]).envs(prefixes.clone());
        tests
    };
    execute(&mut tests("newer_compilers"))?;
    execute(tests("end_to_end").args(AREAS_OF_GCC))
}

/// The library that programs load is otherwise built without debug assertions, and so checks no lock order.
pub(crate) fn with_assertions(cargo: &mut Command) -> &mut Command {
    // Optimised only a little, which builds far sooner.
    cargo.envs([
        ("CARGO_PROFILE_RUNTIME_DEBUG_ASSERTIONS", "true"),
        ("CARGO_PROFILE_RUNTIME_OPT_LEVEL", "1"),
        ("CARGO_PROFILE_RUNTIME_LTO", "off"),
        ("CARGO_PROFILE_RUNTIME_CODEGEN_UNITS", "8"),
    ])
}

pub(crate) fn run_with_assertions() -> Result<()> {
    // Between them they take every lock. `test-aarch64` runs the languages' own tests on such a library.
    const END_TO_END: &str = "c_interface:: callers:: checking::bounds checking::gcc checking::host checking::isolated \
        checking::twins declared:: flang:: mixed:: names:: phases:: robustness:: --skip=robustness::faults";
    const GPU: &str = "async_failures:: c_interface:: exit:: faults:: function_pointers:: gcc_openmp:: in_flight:: \
        large_copies:: libraries:: openacc:: pool:: rpc:: sharing:: tools::";
    install_tools()?;
    for (target, filters) in [("--test=end_to_end", END_TO_END), ("--test=gpu", GPU)] {
        let mut tests = cargo();
        execute(with_assertions(&mut tests).args(["test", "--workspace", target, "--"]).args(filters.split(' ')))?;
    }
    Ok(())
}

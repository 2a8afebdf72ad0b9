//! Runs all tests.

use crate::apt;
use crate::command::{cargo, execute};
use crate::{gpu, models, package};
use anyhow::Result;

/// With `arguments` for `cargo test`, it runs only that.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    install_tools()?;
    execute(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(arguments))?;
    if arguments.is_empty() {
        models::check(models::Length::Quick)?;
        package::test_installs()?;
        gpu::test_bindings()?;
    }
    Ok(())
}

pub(crate) fn install_tools() -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::SANITIZERS, apt::CLANG_19, apt::GCC, apt::HOSTS, apt::TRACE_VIEWERS])?;
    gpu::install_toolkit()
}

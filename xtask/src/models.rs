//! Checks concurrent code under many thread schedules, with Shuttle.

use crate::command::{cargo, execute};
use crate::workspace::{crates, target_folder};
use anyhow::Result;

/// The variable that makes tests take their long form.
pub(crate) const LONG: &str = "OFFLOAD_TEST_LONG";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    Quick,
    Long,
}

/// Shuttle replaces every lock, so the crates that use it are built in a target folder of their own.
pub(crate) fn check(length: Length) -> Result<()> {
    let users = crates()?.into_iter().filter(|each| each.dependencies.iter().any(|name| name == "shuttle"));
    let packages = Vec::from_iter(users.map(|each| format!("--package={}", each.name)));
    let folder = target_folder()?.join("model");
    let with_shuttle = |verb| {
        let mut cargo = cargo();
        cargo.arg(verb).args(&packages).arg("--target-dir").arg(&folder).env("RUSTFLAGS", "--cfg shuttle");
        cargo.env("SHUTTLE_SILENCE_WARNINGS", "1").envs((length == Length::Long).then_some((LONG, "1")));
        cargo
    };
    execute(with_shuttle("clippy").args(["--lib", "--profile", "test", "--", "--deny", "warnings"]))?;
    execute(with_shuttle("test").args(["--lib", "model::"]))
}

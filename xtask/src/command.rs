//! Runs other programs.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Shows the command, and runs it.
pub(crate) fn execute(command: &mut Command) -> Result<()> {
    let words: Vec<_> =
        [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ").replace(&format!("{}/", std::env::current_dir()?.display()), "");
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed with {status}");
    Ok(())
}

/// What the command prints, without trailing white space.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot ask {command:?}"))?;
    ensure!(output.status.success(), "{command:?} gave no answer, and ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

/// Builds the one test program that a `cargo test` command names, and gives its path.
pub(crate) fn test_executable(cargo_test: &mut Command) -> Result<PathBuf> {
    let messages = output(cargo_test.args(["--no-run", "--message-format=json-render-diagnostics"]))?;
    let executable = |line| {
        let message = serde_json::from_str::<Value>(line).ok().filter(|message| message["profile"]["test"] == true)?;
        Some(message["executable"].as_str()?.into())
    };
    messages.lines().find_map(executable).with_context(|| format!("{cargo_test:?} built no test program"))
}

/// Writes an executable shell script.
pub(crate) fn write_script(path: &Path, body: &str) -> Result<()> {
    fs::write(path, format!("#!/bin/sh\n{body}\n"))?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o755))?)
}

/// `PATH` with `folder` in front.
pub(crate) fn path_from(folder: PathBuf) -> Result<OsString> {
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([folder].into_iter().chain(env::split_paths(&rest)))?)
}

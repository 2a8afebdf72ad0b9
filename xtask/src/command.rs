//! Runs other programs.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Stdio};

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

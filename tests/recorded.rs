//! Records a program, and asks the other commands about its trace.

use crate::support::{Output, offload, run, scratch};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A folder with room for one run's traces, which is deleted when this is dropped.
pub(crate) struct Recording(TempDir);

impl Recording {
    pub(crate) fn new() -> Self {
        Self(scratch())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The trace that commands use when none is named.
    pub(crate) fn trace(&self) -> PathBuf {
        self.path("offload.trace")
    }

    pub(crate) fn files(&self) -> Vec<String> {
        let mut names = Vec::from_iter(
            self.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()),
        );
        names.sort();
        names
    }

    /// `offload`, in this folder.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = offload();
        command.args(arguments).current_dir(&self.0);
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        run(&mut self.command(arguments))
    }

    pub(crate) fn record(&self, options: &[&str], program: &Path) -> Command {
        let mut command = self.command(&["record"]);
        command.args(options).arg("--").arg(program).env("OMP_TARGET_OFFLOAD", "mandatory");
        command
    }

    #[track_caller]
    pub(crate) fn report(&self) -> Value {
        serde_json::from_str(&self.run(&["report", "--json"]).success().stdout).unwrap()
    }

    /// The trace is whole and breaks no rule. Gives its report.
    #[track_caller]
    pub(crate) fn consistent(&self) -> Value {
        let verdict = self.run(&["verify"]).success();
        assert!(verdict.stdout.starts_with("No violations") && verdict.stderr.is_empty(), "{verdict:?}");
        self.report()
    }
}

pub(crate) fn rows<'a>(report: &'a Value, list: &str) -> &'a [Value] {
    report[list].as_array().unwrap()
}

/// How many kernels a report has, on all devices.
pub(crate) fn kernels(report: &Value) -> u64 {
    rows(report, "kernels").iter().map(|kernel| kernel["calls"].as_u64().unwrap()).sum()
}

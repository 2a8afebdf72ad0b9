//! Records a program, and asks the other commands about its trace.

use super::{Binary, LIBDIR, OFFLOAD, Output, isolated, offload, run, scratch, source};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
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

    /// The same for a trace with pauses, which are all that `verify` warns of.
    #[track_caller]
    pub(crate) fn consistent_but_paused(&self) -> Value {
        let verdict = self.run(&["verify"]).success().says(&["only the net changes to device memory are checked"]);
        assert!(verdict.stdout.starts_with("No violations") && verdict.stderr.lines().count() == 1, "{verdict:?}");
        self.report()
    }

    /// Like [`Self::record`], with pauses that begin and end at random in the middle of the program's operations.
    pub(crate) fn record_with_pauses(&self, options: &[&str], program: &Path) -> Command {
        static TOGGLER: LazyLock<Binary> = LazyLock::new(|| {
            Binary::tool(&source("support/toggler.c"), &["-I", LIBDIR.join("include").to_str().unwrap()])
        });
        self.record(&[options, &["--tool", TOGGLER.name()]].concat(), program)
    }
}

pub(crate) fn rows<'a>(report: &'a Value, list: &str) -> &'a [Value] {
    report[list].as_array().unwrap()
}

/// How many kernels a report has, on all devices.
pub(crate) fn kernels(report: &Value) -> u64 {
    rows(report, "kernels").iter().map(|kernel| kernel["calls"].as_u64().unwrap()).sum()
}

/// How much memory all devices hold at the end.
pub(crate) fn final_memory(report: &Value) -> u64 {
    rows(report, "devices").iter().map(|device| device["final_memory_bytes"].as_u64().unwrap()).sum()
}

/// A shell's line in the recording's folder, in which `$0` is the command and `$1` the program.
pub(crate) fn shell(recording: &Recording, line: &str, program: &Binary) -> Output {
    run(isolated("sh").args(["-c", line, *OFFLOAD, program.name()]).current_dir(recording.path("")))
}

pub(crate) fn chrome(recording: &Recording) -> Vec<Value> {
    let text = recording.run(&["export", "--format", "chrome", "-o", "-"]).success().stdout;
    rows(&serde_json::from_str(&text).unwrap(), "traceEvents").to_vec()
}

/// What `otf2-print` shows, which must be without complaint.
pub(crate) fn otf2(recording: &Recording) -> String {
    recording.run(&["export", "--format", "otf2", "-o", "archive"]).success();
    let output =
        run(isolated("otf2-print").args(["-A", "--warnings-as-errors"]).arg(recording.path("archive/traces.otf2")));
    assert_eq!(output.stderr, "");
    output.success().stdout
}

//! How much of a run was checked, so that an unchecked run is not mistaken for a correct one.

use super::ranks::Ranks;
use crate::run;
use checker::log::{Entry, Line};
use offload_trace::Ending;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Coverage {
    pub(super) watched: u64,
    pub(super) unwatched: u64,
    /// Why work ran on the host.
    left_to_host: Vec<String>,
    /// Why the host's own accesses were not checked.
    host_unwatched: BTreeSet<String>,
    has_device_code: bool,
    /// Processes that offloaded, and did not get to their exit handlers.
    unfinished: u64,
    /// The ranks that left a record, by the size of their job. Only for jobs that the checked program started.
    pub(super) jobs: BTreeMap<u32, Ranks>,
}

/// A part of the run that was not checked.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Gap {
    pub(super) cause: Cause,
    pub(super) note: String,
    /// Those that had it, if each rank was checked by itself.
    pub(super) ranks: Ranks,
}

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Cause {
    /// Work that was meant for a device ran on the host. A program with no such work does not count.
    LeftToHost,
    /// A rank's file was not among those to merge.
    MissingFiles,
    CutShort,
    Failed,
    /// A rank left no record, which may be because it offloaded nothing.
    SilentRanks,
    Unwatched,
    HostUnwatched,
    Debugged,
    NoKernel,
}

impl Cause {
    /// For the summary's last line.
    pub(super) fn verdict(self, kernels: u64) -> &'static str {
        match self {
            Self::LeftToHost if kernels == 0 => "nothing was checked",
            Self::LeftToHost => "part of the run was not checked",
            Self::MissingFiles | Self::SilentRanks => "ranks are missing",
            Self::CutShort => "the run was cut short",
            Self::Failed => "the program failed",
            Self::Unwatched | Self::HostUnwatched | Self::Debugged => "not all checks were made",
            Self::NoKernel => "no kernel was checked",
        }
    }
}

impl Gap {
    pub(super) fn new(cause: Cause, note: String) -> Self {
        Self { cause, note, ranks: Ranks::default() }
    }
}

impl Coverage {
    pub(super) fn add_process(&mut self, lines: &[(Line, u64)]) {
        for (line, count) in lines {
            match line {
                Line::Entry(Entry::WatchedKernel) => self.watched += count,
                Line::Entry(Entry::UnwatchedKernel) => self.unwatched += count,
                Line::LeftToHost(reason) if !self.left_to_host.contains(reason) => {
                    self.left_to_host.push(reason.clone());
                }
                Line::HostUnwatched(reason) => _ = self.host_unwatched.insert(reason.clone()),
                Line::DeviceCode => self.has_device_code = true,
                _ => {}
            }
        }
        // Both are noted by exit handlers.
        let has_exited = lines.iter().any(|(line, _)| matches!(line, Line::Exit | Line::DeviceCode));
        self.unfinished += u64::from(!has_exited);
    }

    pub(super) fn gaps(&self, program: &run::Options, ending: Ending) -> Vec<Gap> {
        let mut found = Vec::new();
        let mut add = |cause, note| found.push(Gap::new(cause, note));
        for reason in &self.left_to_host {
            add(Cause::LeftToHost, format!("work ran on the host, where it is not checked: {reason}"));
        }
        match ending {
            Ending::Killed(signal) => add(Cause::CutShort, format!("the program was killed by signal {signal}")),
            Ending::Exited(0) if self.unfinished > 0 => {
                let whose = if self.unfinished == 1 { "a process" } else { "several processes" };
                add(Cause::CutShort, format!("{whose} of the run died, left by _exit or exec, or did not end with it"));
            }
            Ending::Exited(0) => {}
            Ending::Exited(status) => add(Cause::Failed, format!("the program ended with status {status}")),
        }
        for (count, silent) in self.jobs.iter().filter_map(|(&count, ranks)| Some((count, ranks.others(count)?))) {
            let note = format!(
                "{silent} of {count} left no record. Unless that is for want of offloading, check ranks on other \
                nodes with `mpirun ... offload check --json FILE -- PROGRAM`"
            );
            add(Cause::SilentRanks, note);
        }
        for reason in &self.host_unwatched {
            add(
                Cause::HostUnwatched,
                format!("the host's own accesses were not checked, apart from what it sends with MPI, since {reason}"),
            );
        }
        if self.unwatched > 0 {
            let kernels = counted(self.unwatched, "kernel");
            let note =
                format!("{kernels} ran in the program's own process, where only copies and releases are checked");
            add(Cause::Unwatched, note);
        } else if self.watched == 0 && self.left_to_host.is_empty() {
            let reason = if self.has_device_code {
                "the program has device code, but this run reached no kernel, or left it to the host or to libgomp"
                    .to_owned()
            } else {
                program.why_nothing_offloaded()
            };
            add(Cause::NoKernel, format!("no kernel ran on a device: {reason}"));
        }
        found
    }
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

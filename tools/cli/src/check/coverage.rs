//! How much of a run was checked, so that an unchecked run is not mistaken for a correct one.

use crate::run;
use checker::log::{Entry, Line};
use offload_trace::Ending;

#[derive(Default)]
pub(super) struct Coverage {
    pub(super) watched: u64,
    pub(super) unwatched: u64,
    /// Why work ran on the host.
    left_to_host: Vec<String>,
    has_device_code: bool,
    /// Processes that offloaded, and did not get to their exit handlers.
    unfinished: u64,
}

/// A part of the run that was not checked.
pub(super) struct Gap {
    /// For the summary's last line.
    pub(super) verdict: &'static str,
    pub(super) note: String,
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
                Line::DeviceCode => self.has_device_code = true,
                _ => {}
            }
        }
        // Both are noted by exit handlers.
        let has_exited = lines.iter().any(|(line, _)| matches!(line, Line::Exit | Line::DeviceCode));
        self.unfinished += u64::from(!has_exited);
    }

    pub(super) fn kernels(&self) -> u64 {
        self.watched + self.unwatched
    }

    /// Whether work that was meant for a device ran on the host. A program with no such work does not count.
    pub(super) fn is_unchecked(&self) -> bool {
        !self.left_to_host.is_empty()
    }

    /// The worst comes first.
    pub(super) fn gaps(&self, program: &run::Options, ending: Ending) -> Vec<Gap> {
        const CUT_SHORT: &str = "the run was cut short";
        let mut found = Vec::new();
        let mut add = |verdict, note| found.push(Gap { verdict, note });
        for reason in &self.left_to_host {
            let verdict = if self.kernels() == 0 { "nothing was checked" } else { "part of the run was not checked" };
            add(verdict, format!("work ran on the host, where it is not checked: {reason}"));
        }
        match ending {
            Ending::Killed(signal) => add(CUT_SHORT, format!("the program was killed by signal {signal}")),
            Ending::Exited(0) if self.unfinished > 0 => {
                let whose = if self.unfinished == 1 { "a process" } else { "several processes" };
                add(CUT_SHORT, format!("{whose} of the run died, left by _exit or exec, or did not end with it"));
            }
            Ending::Exited(0) => {}
            Ending::Exited(status) => add("the program failed", format!("the program ended with status {status}")),
        }
        if self.unwatched > 0 {
            let kernels = counted(self.unwatched, "kernel");
            let note =
                format!("{kernels} ran in the program's own process, where only copies and releases are checked");
            add("not all checks were made", note);
        } else if self.watched == 0 && self.left_to_host.is_empty() {
            let reason = if self.has_device_code {
                "the program has device code, but this run reached no kernel, or left it to the host or to libgomp"
                    .to_owned()
            } else {
                program.why_nothing_offloaded()
            };
            add("no kernel was checked", format!("no kernel ran on a device: {reason}"));
        }
        found
    }
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! Stops for gdb at a finding, under `offload check --gdb`. The command knows the suppressions, so it chooses which.

use crate::caller::Origin;
use crate::callers;
use crate::checker::Checker;
use crate::finding::Problem;
use crate::log::Line;
use frontend::sync::{Mutex, race_to_fill};
use frontend::system_code::is_system_library;
use frontend::{loader, lock, stack};
use host_process::debugger::{self, AT_FINDING, AT_KERNEL, Instruction};
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_HELPER_STOPPED: AtomicBool = AtomicBool::new(false);

fn folder() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    race_to_fill(&FOLDER, || debugger::folder(AT_FINDING), |_| {}).as_deref()
}

/// Whether a helper may be under gdb, which would take the traps of its single steps for its own.
pub(crate) fn may_trace_helper() -> bool {
    static AT_FIRST_KERNEL: OnceLock<bool> = OnceLock::new();
    IS_HELPER_STOPPED.load(Ordering::Relaxed)
        || *race_to_fill(&AT_FIRST_KERNEL, || debugger::folder(AT_KERNEL).is_some(), |_| {})
}

impl Checker {
    /// For a finding that the program's own thread is at. No lock may be held.
    pub(crate) fn stop_if_chosen(&self, line: &Line) {
        if let Some(folder) = folder().filter(|folder| is_chosen(folder, line)) {
            self.stop_in_program(folder);
        }
    }

    /// The one place where the program's own process waits for a debugger, which would take the host watch's signals.
    fn stop_in_program(&self, folder: &Path) {
        page_watch::stop();
        let is_own = |&address: &usize| loader::object_at(address).is_some_and(|object| !is_system_library(&object));
        let innermost = stack::return_addresses().into_iter().find(is_own);
        debugger::stop(folder, innermost.map_or(Instruction::Unknown, Instruction::OnStack));
    }

    /// Whether the helper is to stop at the access that is being judged, which has brought the kernel to these problems.
    pub(crate) fn stops_kernel<'a>(&self, origin: &Origin, problems: impl Iterator<Item = &'a Problem>) -> bool {
        let Some(folder) = folder().filter(|_| !IS_HELPER_STOPPED.load(Ordering::Relaxed)) else { return false };
        let line = |problem: &Problem| Line::Called(origin.finding(problem.clone()), callers::of_this_thread());
        let mut wanted = problems.filter(|problem| self.wants(problem.kind));
        let stops = wanted.any(|problem| is_chosen(folder, &line(problem)));
        IS_HELPER_STOPPED.fetch_or(stops, Ordering::Relaxed);
        stops
    }
}

/// The command is asked once about each.
fn is_chosen(folder: &Path, line: &Line) -> bool {
    static ASKED: Mutex<Option<FxHashSet<String>>> = Mutex::new(None);
    let is_new = lock(&ASKED).get_or_insert_default().insert(line.key());
    is_new && debugger::ask(folder, &format!("1\t{}", line.encode()))
}

//! Starts and stops the watch over the host's pages, and says why if there is none.

use super::{budget, code, judge, mpi};
use crate::checker::Checker;
use crate::finding::Kind;
use crate::interpose;
use crate::log::Line;
use frontend::loader::{self, Scope, patch};
use frontend::lock;
use host_process::fork::{Generation, Handlers};
use std::sync::OnceLock;

const KINDS: [Kind; 3] = [Kind::StaleHostRead, Kind::UnwaitedTransfer, Kind::DevicePointerOnHost];

/// The outcome of the process's one attempt.
pub(super) struct Watching(Result<Generation, String>);

static WATCHING: OnceLock<Watching> = OnceLock::new();

impl Watching {
    pub(super) fn wants(kind: Kind) -> bool {
        Checker::get().is_some_and(|checker| checker.wants(kind))
    }

    /// It must come before the program starts a thread, so a program with offloading code gets it as it is loaded.
    fn start_early() {
        if code::OFFLOADING_IMPORTS.iter().any(|prefix| patch::is_imported(prefix)) {
            Self::start();
            // A window may be made before anything is mapped.
            interpose::install::<mpi::Messages>();
        }
    }

    fn start() -> &'static Self {
        frontend::sync::race_to_fill(&WATCHING, || Self(Self::try_to_start()), |_| {})
    }

    fn try_to_start() -> Result<Generation, String> {
        if !KINDS.into_iter().any(Self::wants) {
            return Err(String::new());
        }
        if Scope::GLOBAL.defines(c"__sanitizer_print_stack_trace") {
            return Err("the program has a sanitizer".into());
        }
        if loader::has_library("libxpmem") || std::path::Path::new("/dev/xpmem").exists() {
            return Err("other processes may reach this one's memory through XPMEM".into());
        }
        code::learn();
        if crate::exhaustive::is_for_all() {
            budget::lift();
        }
        // SAFETY: there is no sanitizer, and the judge knows where it must not allocate or lock.
        unsafe { page_watch::start(judge::judge) }.map_err(|refusal| refusal.to_string())?;
        // From the runtime's handler before a fork to the one after, the judge could not get its lock.
        extern "C" fn before() {
            page_watch::enter();
        }
        extern "C" fn after() {
            page_watch::leave();
        }
        Handlers { before: Some(before), in_parent: Some(after), in_child: None }.register();
        Ok(Generation::current())
    }

    /// There is something to watch.
    pub(super) fn require(checker: &Checker) {
        let reason = match &Self::start().0 {
            _ if page_watch::is_running() => return,
            Err(reason) => reason,
            Ok(process) if !process.is_current() => "the process is a forked child",
            Ok(_) => "the program called for asynchronous I/O, seccomp or a raw clone, or was stopped for gdb",
        };
        if !reason.is_empty() {
            lock(&checker.log).count(Line::HostUnwatched(reason.to_owned()));
        }
    }
}

impl Checker {
    /// To be called as the runtime is loaded.
    pub fn follow_program(&'static self) {
        frontend::plugin::set_program_supervisor(self);
        Watching::start_early();
    }

    /// Ends the checks of the host's accesses.
    pub(crate) fn stop_watching_host(&self) {
        page_watch::stop();
        self.report_doubts();
    }
}

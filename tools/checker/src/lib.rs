//! Finds mistakes in a program's data clauses, for `offload check`.
//!
//! A front end shows the [`Checker`] the operations that its listener hears of, and has it watch each kernel on an
//! isolated device. All work must be finished when its operation ends. Nothing here knows a language: the front end
//! words the fix.

mod block;
mod finding;
mod fixes;
mod ledger;
mod lines;
pub mod log;
mod pages;
mod plugin;
mod spans;
mod stray;
mod watch;

pub use finding::{Finding, Kind, Severity};
pub use frontend::plugin::Pointer;
pub use plugin::program_uses_openacc;
pub use watch::Watch;

use finding::Problem;
use frontend::lock;
use frontend::sync::Mutex;
use host_process::fork::Generation;
use ledger::Ledger;
use liboffload::{DeviceKind, DevicePtr, EventMask, Operation};
use log::{Entry, Log};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

/// Words the change that mends a finding about the variable or section of that name.
pub type Fix = fn(Kind, &str) -> String;

/// The construct or routine on whose behalf something is done.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// What it is called.
    pub construct: &'static str,
    /// Where it is. It is formatted under no lock.
    pub site: &'a dyn Display,
    /// Its language's fixes.
    pub fix: Fix,
}

/// A [`Caller`], kept.
struct Origin {
    construct: &'static str,
    site: String,
    fix: Fix,
}

impl Caller<'_> {
    fn keep(self) -> Arc<Origin> {
        Arc::new(Origin { construct: self.construct, site: self.site.to_string(), fix: self.fix })
    }
}

/// What is known of all device memory in the process.
pub struct Checker {
    ledger: Mutex<Ledger>,
    log: Mutex<Log>,
    lines: lines::Lines,
    process: Generation,
}

impl Checker {
    /// The operations that it must be shown.
    pub const EVENTS: EventMask =
        EventMask::MEMORY.union(EventMask::COPY).union(EventMask::FILL).union(EventMask::LAUNCH);

    /// `None` unless the program runs under `offload check`.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        static CHECKER: OnceLock<Option<Box<Checker>>> = OnceLock::new();
        frontend::sync::race_to_fill(&CHECKER, Self::from_environment, |_| {}).as_deref()
    }

    fn from_environment() -> Option<Box<Self>> {
        let folder = std::env::var_os(log::FOLDER_SETTING).filter(|folder| !folder.is_empty())?;
        let (log, (ledger, lines)) = (Mutex::new(Log::new(folder.into())), Default::default());
        Some(Box::new(Self { ledger, log, lines, process: Generation::current() }))
    }

    /// An operation is about to be done.
    ///
    /// # Safety
    /// The operation must be one that the core is announcing, on a queue that does its work at once.
    pub unsafe fn begin(&self, caller: Caller<'_>, operation: &Operation<'_>) {
        let problems = match *operation {
            Operation::Copy { to, from, bytes, .. } => lock(&self.ledger).before_copy(to, from, bytes),
            Operation::Release { address, .. } => {
                let origin = caller.keep();
                lock(&self.ledger).release(address.0, origin)
            }
            Operation::Fill { to, bytes, .. } => return lock(&self.ledger).overwrite(to.0, bytes),
            Operation::Launch { device, .. } if device.kind() != DeviceKind::Isolated => {
                lock(&self.ledger).note_unwatched_kernel();
                return lock(&self.log).count(&Entry::UnwatchedKernel);
            }
            _ => return,
        };
        problems.into_iter().for_each(|problem| self.report(&caller.keep(), problem));
    }

    /// The operation has been done.
    ///
    /// # Safety
    /// As for [`Self::begin`], and it must have succeeded.
    pub unsafe fn end(&self, caller: Caller<'_>, operation: &Operation<'_>) {
        match *operation {
            Operation::Allocate { device, bytes, host, address: Some(address), label, .. }
                if matches!(device.kind(), DeviceKind::Cpu | DeviceKind::Isolated) =>
            {
                let name = label.variable().map(|variable| variable.name);
                // SAFETY: the memory is in this process, and the ledger drops the block when it is released.
                let block =
                    unsafe { block::Block::new(device, address.0..address.0 + bytes, host, name, caller.keep()) };
                lock(&self.ledger).add(block);
            }
            Operation::Copy { to, from, bytes, .. } => lock(&self.ledger).after_copy(to, from, bytes),
            _ => {}
        }
    }

    /// Names the blocks that have no name after the parts that lie in them.
    pub fn name_parts(&self, parts: &[(DevicePtr, String)]) {
        lock(&self.ledger).name_parts(parts);
    }

    /// Tells the user why a check is not made.
    pub fn note(&self, text: &str) {
        lock(&self.log).count(&Entry::Note(text.to_owned()));
    }

    /// Work that is meant for a device runs on the host, for this reason. The run then does not pass as checked.
    pub fn note_left_to_host(&self, reason: impl Display) {
        let entry = Entry::LeftToHost(reason.to_string());
        lock(&self.log).count(&entry);
    }

    /// The process has code for a device. So if it runs no kernel, that is not for want of the right build.
    pub fn note_device_code(&self) {
        lock(&self.log).count(&Entry::DeviceCode);
    }

    /// To be called when the process ends, before the front ends release what is still mapped.
    pub fn finish(&self) {
        // A forked child has its parent's mappings.
        if self.process.is_current() {
            let left = lock(&self.ledger).take_mapped();
            left.into_iter().for_each(|(origin, problem)| self.report(&origin, problem));
        }
        let mut log = lock(&self.log);
        if log.has_begun() {
            log.count(&Entry::Exit);
        }
    }

    fn report(&self, origin: &Origin, problem: Problem) {
        let entry = Entry::Finding(problem.found_at(origin));
        lock(&self.log).count(&entry);
    }
}

//! The process's one checker, and what it does at each operation.

use crate::block::Block;
use crate::caller::Caller;
use crate::lines::Lines;
use crate::log::{self, Entry, Line, Log};
use crate::memory::DeviceMemory;
use frontend::lock;
use frontend::sync::Mutex;
use host_process::fork::Generation;
use liboffload::{DeviceKind, DevicePtr, EventMask, Operation};
use std::fmt::Display;
use std::sync::OnceLock;

/// What is known of all device memory in the process.
pub struct Checker {
    pub(crate) memory: Mutex<DeviceMemory>,
    pub(crate) log: Mutex<Log>,
    pub(crate) lines: Lines,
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
        let log = Mutex::new(Log::new(folder.into()));
        Some(Box::new(Self { memory: Mutex::default(), log, lines: Lines::default(), process: Generation::current() }))
    }

    /// An operation is about to be done.
    ///
    /// # Safety
    /// The operation must be one that the core is announcing, on a queue that does its work at once.
    pub unsafe fn begin(&self, caller: Caller<'_>, operation: &Operation<'_>) {
        self.check_host_bounds(caller, operation);
        self.begin_on_host(caller, operation);
        let problems = match *operation {
            Operation::Copy { to, from, bytes, .. } => lock(&self.memory).before_copy(to, from, bytes),
            Operation::Release { address, .. } => {
                let origin = caller.to_origin();
                lock(&self.memory).release(address.0, origin)
            }
            Operation::Fill { to, bytes, .. } => return lock(&self.memory).overwrite(to.0, bytes),
            Operation::Launch { device, .. } if device.kind() != DeviceKind::Isolated => {
                lock(&self.memory).note_unwatched_kernel();
                return lock(&self.log).count(Entry::UnwatchedKernel);
            }
            _ => return,
        };
        for problem in problems {
            self.report(&caller.to_origin(), problem);
        }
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
                // SAFETY: the memory is in this process, and the memory drops the block when it is released.
                let block = unsafe { Block::new(device, address.0..address.0 + bytes, host, name, caller.to_origin()) };
                lock(&self.memory).add(block);
            }
            Operation::Copy { to, from, bytes, .. } => lock(&self.memory).after_copy(to, from, bytes),
            _ => {}
        }
    }

    /// Names the blocks that have no name after the parts that lie in them.
    pub fn name_parts(&self, parts: &[(DevicePtr, String)]) {
        lock(&self.memory).name_parts(parts);
    }

    /// Tells the user why a check is not made.
    pub fn note(&self, text: &str) {
        lock(&self.log).count(Entry::Note(text.to_owned()));
    }

    /// Work that is meant for a device runs on the host, for this reason. The run then does not pass as checked.
    pub fn note_left_to_host(&self, reason: impl Display) {
        let line = Line::LeftToHost(reason.to_string());
        lock(&self.log).count(line);
    }

    /// The process has code for a device. So if it runs no kernel, that is not for want of the right build.
    pub fn note_device_code(&self) {
        lock(&self.log).count(Line::DeviceCode);
    }

    /// To be called when the process ends, before the front ends release what is still mapped.
    pub fn finish(&self) {
        self.stop_watching_host();
        // A forked child has its parent's mappings.
        if self.process.is_current() {
            let left = lock(&self.memory).take_mapped();
            for (origin, problem) in left {
                self.report_called(origin.finding(problem), Vec::new());
            }
        }
        if lock(&self.log).has_begun() {
            self.note_unmatched_choices();
            lock(&self.log).count(Line::Exit);
        }
    }
}

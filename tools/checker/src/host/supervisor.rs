//! Follows the program into and out of the runtime, and through its waits.

use super::mpi;
use super::start::Watching;
use super::state::Exposure;
use crate::checker::Checker;
use crate::interpose;
use crate::memory::DeviceMemory;
use crate::order::{self, QueueName};
use frontend::lock;
use frontend::plugin::{ProgramEvent, ProgramSupervisor};
use page_watch::{Coverage, Memory};
use std::cell::Cell;

/// What the front end has said of a thread's current call.
#[derive(Clone, Copy, Default)]
pub(super) struct CallFacts {
    /// `None` if the host waits for its work.
    pub(super) queue: Option<QueueName>,
    pub(super) has_programs_buffer: bool,
    pub(super) returns_temporaries: bool,
    pub(super) may_upload_private_copies: bool,
    /// Whether it has done anything that can change what is watched.
    has_worked: bool,
}

thread_local! {
    /// How many entry points the thread is in.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static CALL: Cell<CallFacts> = Cell::default();
    static HAS_DEPENDENCES: Cell<bool> = const { Cell::new(false) };
}

fn note(change: impl FnOnce(&mut CallFacts)) {
    let mut call = CALL.get();
    change(&mut call);
    CALL.set(call);
}

/// For an operation that the call is about to do.
pub(super) fn current_call() -> CallFacts {
    note(|call| call.has_worked = true);
    CALL.get()
}

/// Whether the thread has begun a task with dependences, and that has not called the runtime yet.
pub(super) fn is_in_dependent_task() -> bool {
    HAS_DEPENDENCES.get()
}

impl ProgramSupervisor for Checker {
    fn enter(&self) {
        page_watch::enter();
        DEPTH.set(DEPTH.get() + 1);
        self.catch_up();
    }

    fn leave(&self) {
        DEPTH.set(DEPTH.get() - 1);
        let has_worked = DEPTH.get() == 0 && CALL.take().has_worked;
        if has_worked {
            self.report_doubts();
            self.watch_host();
        }
        if page_watch::leave() == Coverage::Partial && has_worked {
            page_watch::enter();
            self.note_sampled(
                "constructs after which some host pages could not be watched, as those in a system call's use",
            );
            page_watch::leave();
        }
    }

    fn hear(&self, event: ProgramEvent<'_>) {
        let named = |device| move |number| QueueName::Numbered { device, number };
        match event {
            ProgramEvent::Queue { device, queue } => note(|call| call.queue = queue.map(named(device))),
            ProgramEvent::Wait { device, queues, waiter } => {
                let host = &mut lock(&self.memory).host;
                let is_devices =
                    |name: &QueueName| matches!(name, QueueName::Numbered { device: own, .. } if *own == device);
                let queues = match queues {
                    Some(numbers) => Vec::from_iter(numbers.iter().copied().map(named(device))),
                    None => host.timeline.names().filter(is_devices).collect(),
                };
                host.timeline.wait(waiter.map(named(device)), queues);
                host.after_wait();
            }
            ProgramEvent::Dependences => HAS_DEPENDENCES.set(true),
            ProgramEvent::BlockingTask => {
                note(|call| call.queue = None);
                if HAS_DEPENDENCES.replace(false) {
                    self.wait_for_tasks();
                }
            }
            ProgramEvent::DeferredTask => self.begin_task(),
            ProgramEvent::ProgramsBuffer => note(|call| call.has_programs_buffer = true),
            ProgramEvent::ReturnsTemporaries => note(|call| call.returns_temporaries = true),
            ProgramEvent::MayUploadPrivateCopies => note(|call| call.may_upload_private_copies = true),
            ProgramEvent::DeviceAddress(address) => self.expose(address.0, Exposure::Guarded),
            ProgramEvent::AddressForLibrary(address) => self.expose(address.0, Exposure::Lent),
            _ => {}
        }
    }
}

impl Checker {
    fn begin_task(&self) {
        // The call that made this task may have come too early to be heard.
        let has_dependences = HAS_DEPENDENCES.replace(false) | order::hear_task_waits();
        if !order::are_tasks_followed() {
            self.note_sampled("nowait constructs in parallel regions, for which a missing wait is not looked for");
            // It may depend on one that is followed.
            self.wait_for_tasks();
            return note(|call| call.queue = None);
        }
        let lone = || lock(&self.memory).host.timeline.lone_task();
        let queue = if has_dependences { QueueName::DependentTasks } else { lone() };
        note(|call| call.queue = Some(queue));
    }

    pub(crate) fn wait_for_tasks(&self) {
        let host = &mut lock(&self.memory).host;
        if !host.timeline.is_idle() {
            let tasks =
                Vec::from_iter(host.timeline.names().filter(|name| !matches!(name, QueueName::Numbered { .. })));
            host.timeline.wait(None, tasks);
            host.after_wait();
        }
    }

    fn expose(&self, address: usize, exposure: Exposure) {
        note(|call| call.has_worked = true);
        let mut memory = lock(&self.memory);
        let reached = memory.hand_out(address);
        let DeviceMemory { blocks, host, .. } = &mut *memory;
        for block in reached.iter().filter_map(|start| blocks.get(start)) {
            host.expose(block, exposure, &block.info.origin);
        }
    }

    /// Starts to watch what the call has made suspect.
    pub(super) fn watch_host(&self) {
        let (wanted, has_exposed) = {
            let host = &mut lock(&self.memory).host;
            (std::mem::take(&mut host.to_watch), !host.exposed.is_empty())
        };
        let mut ranges = wanted.within(0..usize::MAX).peekable();
        if ranges.peek().is_some() || has_exposed {
            Watching::require(self);
            interpose::install::<mpi::Messages>();
        }
        ranges.for_each(|range| page_watch::watch(range, Memory::Program));
        super::budget::refill();
    }
}

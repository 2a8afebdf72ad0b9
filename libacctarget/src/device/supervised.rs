//! Tells a supervisor of the order that the program asks for, which it cannot see in work that is done at once.

use super::Device;
use crate::async_value::{Async, Waits};
use frontend::plugin::{ProgramEvent, with_program_supervisor};
use std::ffi::c_int;

/// A bad number gets its error elsewhere.
fn number(queue: Async) -> Option<c_int> {
    Some(queue.resolve().ok()??.0)
}

impl Device {
    /// `queue` is resolved.
    #[inline]
    pub(crate) fn tell_queue(&self, queue: Option<Async>) {
        ProgramEvent::Queue { device: self.identity.number, queue: queue.map(|queue| queue.0) }.tell();
    }

    #[inline]
    pub(crate) fn tell_wait(&self, waits: Waits<'_>, waiter: Async) {
        with_program_supervisor(|supervisor| {
            let queues = match waits {
                Waits::These(queues) => Some(Vec::from_iter(queues.iter().copied().filter_map(number))),
                Waits::All => None,
            };
            supervisor.hear(ProgramEvent::Wait {
                device: self.identity.number,
                queues: queues.as_deref(),
                waiter: number(waiter),
            });
        });
    }
}

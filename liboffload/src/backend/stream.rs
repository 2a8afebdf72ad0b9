//! What a back end must provide for a queue.

use super::command::{Command, CommandList};
use crate::listener::Completion;
use crate::{DevicePtr, Event, Result};
use offload_isolated::protocol::Watcher;
use std::sync::Arc;

/// Host code that a stream runs in its turn.
pub(crate) type Task = Box<dyn FnOnce() + Send>;

/// Releases that a stream defers by number.
pub(crate) trait ReleaseList: Send + Sync {
    fn release_oldest(&self, count: usize);
}

/// A stream that holds small copies, to make them together.
pub(crate) trait Gather: Sync {
    /// Until the matching `end`, the caller gives the driver no work of its own.
    fn begin(&self);

    fn end(&self);

    /// If the latest command is a held upload to `address`, it may overwrite this many bytes before that too.
    fn note_padding(&self, address: DevicePtr, bytes: u8);
}

/// The two kinds of stream that every back end has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StreamKind {
    /// Its owner is about to wait for it, so the work may be done on the owner's thread.
    Blocking,
    /// Its owner goes on with other things, so no submission may block.
    Concurrent,
}

/// How a GPU's stream is ordered with the work that the program itself gives the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StreamOrder {
    Independent,
    /// See [`Lease::order_with_default_stream`](crate::Lease::order_with_default_stream).
    WithDefaultStream,
}

/// Runs work in order. Dropping it waits for the work.
pub(crate) trait Stream: Send + Sync {
    /// What `command` borrows is valid only during this call. Delivers `completion` once the command has run.
    ///
    /// # Safety
    /// The addresses in `command` must be valid until then, and a launch must be sound.
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()>;

    /// Waits for earlier work, and then for the launch. `None` if the device cannot watch a kernel.
    ///
    /// # Safety
    /// As for `submit`.
    unsafe fn watch(&self, _: &Command<'_>, _: Option<Completion>, _: &mut Watcher<'_>) -> Option<Result<()>> {
        None
    }

    /// Like `submit` for each command, with nobody listening. The list lives until it has finished.
    unsafe fn submit_list(&self, list: &Arc<CommandList>) -> Result<()> {
        // SAFETY: the caller vouches for the commands.
        list.commands.iter().try_for_each(|command| unsafe { self.submit(command, None) })
    }

    /// Whether it does all work on the submitting thread, so that a step need not be boxed.
    fn works_inline(&self) -> bool {
        false
    }

    /// Whether it is known, without asking the device, to have finished all its work.
    fn is_idle(&self) -> bool;

    fn then(&self, step: Task);

    /// Like `then`, but later work need not wait for `release`, which may be put off until the stream is next used.
    fn defer_release(&self, release: Task) {
        self.then(release);
    }

    /// The same for the oldest `count` of a list, which a stream can defer without allocating.
    fn defer_listed(&self, list: Arc<dyn ReleaseList>, count: usize) {
        self.defer_release(Box::new(move || list.release_oldest(count)));
    }

    fn gather(&self) -> Option<&dyn Gather> {
        None
    }

    /// Delivers `completion` with the moment at which the work so far has finished.
    fn time_end(&self, completion: Completion) {
        self.then(Box::new(|| completion.deliver_now()));
    }

    fn record(&self) -> Event;

    /// See [`Queue::record_unless_busy`](crate::Queue::record_unless_busy).
    fn record_unless_busy(&self) -> Option<Event> {
        Some(self.record())
    }

    /// Whether `wait_for` would wait for this event on the calling thread.
    fn blocks_submitter(&self, event: &Event) -> bool;

    /// If the event fails, so does the stream.
    fn wait_for(&self, event: Event);

    /// Fails at once in a callback that the work depends on.
    fn synchronize(&self) -> Result<()>;

    /// The driver's handle, on which the program may put work of its own from now on.
    fn native(&self) -> Option<usize> {
        None
    }
}

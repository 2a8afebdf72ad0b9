//! The isolated device's stream, which works on the caller's thread or on one of its own.

use super::device::Isolated;
use crate::backend::inherited::InheritedFailures;
use crate::backend::worker::Worker;
use crate::backend::{Command, Stream, Task};
use crate::failure::Failure;
use crate::listener::Completion;
use crate::{Event, Result};
use offload_isolated::protocol::Watcher;
use std::sync::Arc;

pub(super) struct IsolatedStream {
    /// Declared first, so that its work ends before the device can stop.
    pub(super) worker: Option<Worker>,
    pub(super) device: Arc<Isolated>,
    /// Used only without a worker.
    pub(super) inherited: InheritedFailures,
}

impl Stream for IsolatedStream {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        let Some(worker) = &self.worker else {
            // SAFETY: the caller vouches for the command.
            return unsafe { self.device.execute(command, completion, None) };
        };
        let (command, device) = (command.to_owned(), Arc::clone(&self.device));
        // SAFETY: the caller vouches for the command until it has run.
        worker.then_try(move || unsafe { device.execute(&command, completion, None) }.err().map(Failure::new));
        Ok(())
    }

    unsafe fn watch(
        &self,
        launch: &Command<'_>,
        completion: Option<Completion>,
        by: &mut Watcher<'_>,
    ) -> Option<Result<()>> {
        // SAFETY: the caller vouches for the launch.
        Some(self.synchronize().and_then(|()| unsafe { self.device.execute(launch, completion, Some(by)) }))
    }

    fn is_idle(&self) -> bool {
        self.worker.as_ref().is_none_or(Worker::is_idle)
    }

    fn then(&self, step: Task) {
        match &self.worker {
            Some(worker) => worker.then(step),
            None => step(),
        }
    }

    fn record(&self) -> Event {
        self.worker.as_ref().map_or_else(|| self.inherited.record(), Worker::record)
    }

    fn blocks_submitter(&self, _: &Event) -> bool {
        self.worker.is_none()
    }

    fn wait_for(&self, event: Event) {
        match &self.worker {
            Some(worker) => worker.wait_for(event),
            None => self.inherited.wait_for(&event),
        }
    }

    fn synchronize(&self) -> Result<()> {
        self.worker.as_ref().map_or_else(|| self.inherited.report(), Worker::synchronize)
    }
}

//! The isolated device's stream, which works on the caller's thread or on one of its own.

use super::Isolated;
use super::watch::Watcher;
use crate::backend::worker::Worker;
use crate::backend::{Command, Stream};
use crate::listener::Receipt;
use crate::sync::{Mutex, lock};
use crate::{Error, Event, Result};
use std::sync::Arc;

pub(super) struct IsolatedStream {
    /// Declared first, so that its work ends before the device can stop.
    pub(super) worker: Option<Worker>,
    pub(super) device: Arc<Isolated>,
    /// The first failure of the worker's that nobody has heard of.
    pub(super) failure: Arc<Mutex<Option<Error>>>,
}

impl Stream for IsolatedStream {
    unsafe fn submit(&self, command: &Command<'_>, receipt: Option<Receipt>) -> Result<()> {
        let Some(worker) = &self.worker else {
            // SAFETY: the caller vouches for the command.
            return unsafe { self.device.execute(command, receipt, None) };
        };
        let (command, device, failure) = (command.detached(), Arc::clone(&self.device), Arc::clone(&self.failure));
        worker.then(Box::new(move || {
            // SAFETY: the caller vouches for the command until it has run.
            if let Err(error) = unsafe { device.execute(&command, receipt, None) } {
                lock(&failure).get_or_insert(error);
            }
        }));
        Ok(())
    }

    unsafe fn watch(&self, launch: &Command<'_>, receipt: Option<Receipt>, by: &mut Watcher<'_>) -> Option<Result<()>> {
        // SAFETY: the caller vouches for the launch.
        Some(self.synchronize().and_then(|()| unsafe { self.device.execute(launch, receipt, Some(by)) }))
    }

    fn is_idle(&self) -> bool {
        self.worker.as_ref().is_none_or(Worker::is_idle)
    }

    fn then(&self, step: Box<dyn FnOnce() + Send>) {
        match &self.worker {
            Some(worker) => worker.then(step),
            None => step(),
        }
    }

    fn record(&self) -> Event {
        self.worker.as_ref().map(Worker::record).unwrap_or_default()
    }

    fn wait_for(&self, event: Event) {
        self.then(Box::new(move || event.wait()));
    }

    fn synchronize(&self) -> Result<()> {
        let Some(worker) = self.worker.as_ref().filter(|worker| !worker.is_current()) else { return Ok(()) };
        worker.record().wait();
        lock(&self.failure).take().map_or(Ok(()), Err)
    }
}

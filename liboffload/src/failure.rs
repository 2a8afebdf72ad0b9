//! Failures of queued work, which has no caller to return them to.
//!
//! A failure stays on its queue until `synchronize` gives it to somebody. Every event recorded in between keeps it for
//! good, and a queue that waits for such an event fails too.

use crate::sync::{Mutex, Rank, lock_quietly};
use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// One failure, shared by all the queues and events that it has reached.
pub(crate) struct Failure {
    error: Error,
    is_reported: AtomicBool,
}

impl Failure {
    pub(crate) fn new(error: Error) -> Arc<Self> {
        Arc::new(Self { error, is_reported: false.into() })
    }

    /// The error, for a caller of the public interface.
    pub(crate) fn report(&self) -> Error {
        self.is_reported.store(true, Ordering::Relaxed);
        self.error.clone()
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.is_reported.load(Ordering::Relaxed)
    }
}

/// The earliest failure between two failed calls of `synchronize`, and its position in the queue's work.
type Earliest = Arc<Mutex<Option<(u64, Arc<Failure>)>>>;

/// Says which failures an event can see. `None` is the log's first epoch, which spares a healthy queue the lock.
pub(crate) struct Epoch(Option<Earliest>);

/// The failures of a stream that numbers its work.
pub(crate) struct FailureLog {
    has_ever_failed: AtomicBool,
    first: Earliest,
    current: Mutex<Earliest>,
}

impl Default for FailureLog {
    fn default() -> Self {
        let first = Earliest::default();
        Self { has_ever_failed: false.into(), current: Mutex::with_rank(Rank::FailureLog, Arc::clone(&first)), first }
    }
}

impl FailureLog {
    #[inline]
    fn has_ever_failed(&self) -> bool {
        self.has_ever_failed.load(Ordering::Acquire)
    }

    /// It must come before the work at `position` is seen to have finished.
    #[cold]
    pub(crate) fn add(&self, position: u64, failure: Arc<Failure>) {
        let current = lock_quietly(&self.current);
        let mut earliest = lock_quietly(&current);
        if earliest.as_ref().is_none_or(|&(known, _)| position < known) {
            *earliest = Some((position, failure));
        }
        self.has_ever_failed.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn epoch(&self) -> Epoch {
        Epoch(self.has_ever_failed().then(|| Arc::clone(&lock_quietly(&self.current))))
    }

    /// What an event sees that was recorded in `epoch`, after the work at `position`.
    #[inline]
    pub(crate) fn up_to(&self, position: u64, epoch: &Epoch) -> Option<Arc<Failure>> {
        let earliest = self.has_ever_failed().then(|| lock_quietly(epoch.0.as_ref().unwrap_or(&self.first)).clone())?;
        earliest.filter(|&(at, _)| at <= position).map(|(_, failure)| failure)
    }

    /// What an event sees that is recorded now, on a stream that has finished all its work.
    #[inline]
    pub(crate) fn latest(&self) -> Option<Arc<Failure>> {
        self.up_to(u64::MAX, &self.epoch())
    }

    /// Runs `wait`, and unless that fails, takes the failure off the stream. Threads that wait together all get it.
    #[inline]
    pub(crate) fn report_after(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let epoch = self.epoch();
        wait()?;
        let Some(failure) = self.up_to(u64::MAX, &epoch) else { return Ok(()) };
        let mut current = lock_quietly(&self.current);
        if Arc::ptr_eq(&current, epoch.0.as_ref().unwrap_or(&self.first)) {
            *current = Earliest::default();
        }
        Err(failure.report())
    }
}

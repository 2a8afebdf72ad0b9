//! Failures of queued work, which has no caller to return them to.
//!
//! A failure stays on its queue until `synchronize` gives it to somebody. Every event recorded in between keeps it for
//! good, and a queue that waits for such an event fails too.

use crate::backend::Signal;
use crate::sync::{Mutex, QuietGuard, Rank, ThreadToken, lock_quietly};
use crate::{Error, Event, Result};
use rustc_hash::FxHashMap;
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

/// The signal of work that has already failed.
struct Failed(Arc<Failure>);

impl Signal for Failed {
    fn is_complete(&self) -> bool {
        true
    }

    fn wait(&self) {}

    fn failure(&self) -> Option<Arc<Failure>> {
        Some(Arc::clone(&self.0))
    }
}

fn complete_event(failure: Option<Arc<Failure>>) -> Event {
    failure.map_or_else(Event::default, |failure| Event::pending(Arc::new(Failed(failure))))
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

    /// An event for a stream that has finished all its work.
    #[inline]
    pub(crate) fn idle_event(&self) -> Event {
        complete_event(self.up_to(u64::MAX, &self.epoch()))
    }

    /// Runs `wait`, and takes the failure off the stream. Threads that wait together all get it.
    #[inline]
    pub(crate) fn report_after(&self, wait: impl FnOnce()) -> Result<()> {
        let epoch = self.epoch();
        wait();
        let Some(failure) = self.up_to(u64::MAX, &epoch) else { return Ok(()) };
        let mut current = lock_quietly(&self.current);
        if Arc::ptr_eq(&current, epoch.0.as_ref().unwrap_or(&self.first)) {
            *current = Earliest::default();
        }
        Err(failure.report())
    }
}

/// The failures of events that a blocking stream has waited for. Threads may share such a stream, so each has its own.
#[derive(Default)]
pub(crate) struct Inherited {
    has_ever_failed: AtomicBool,
    by_thread: Mutex<FxHashMap<ThreadToken, Arc<Failure>>>,
}

impl Inherited {
    pub(crate) fn wait_for(&self, event: &Event) {
        event.wait();
        if let Some(failure) = event.failure() {
            lock_quietly(&self.by_thread).entry(ThreadToken::current()).or_insert(failure);
            self.has_ever_failed.store(true, Ordering::Relaxed);
        }
    }

    #[inline]
    fn by_thread(&self) -> Option<QuietGuard<'_, FxHashMap<ThreadToken, Arc<Failure>>>> {
        self.has_ever_failed.load(Ordering::Relaxed).then(|| lock_quietly(&self.by_thread))
    }

    pub(crate) fn record(&self) -> Event {
        complete_event(self.by_thread().and_then(|all| all.get(&ThreadToken::current()).cloned()))
    }

    pub(crate) fn report(&self) -> Result<()> {
        let own = self.by_thread().and_then(|mut all| all.remove(&ThreadToken::current()));
        own.map_or(Ok(()), |failure| Err(failure.report()))
    }
}

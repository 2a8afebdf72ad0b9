//! The failures that a blocking stream takes over from the events that it waits for.

use crate::failure::Failure;
use crate::sync::{Mutex, QuietGuard, ThreadToken, lock_quietly};
use crate::{Event, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Threads may share such a stream, so each has its own failure.
#[derive(Default)]
pub(super) struct InheritedFailures {
    has_ever_failed: AtomicBool,
    by_thread: Mutex<FxHashMap<ThreadToken, Arc<Failure>>>,
}

impl InheritedFailures {
    pub(super) fn wait_for(&self, event: &Event) {
        event.wait_unchecked();
        if let Some(failure) = event.failure() {
            lock_quietly(&self.by_thread).entry(ThreadToken::current()).or_insert(failure);
            self.has_ever_failed.store(true, Ordering::Relaxed);
        }
    }

    #[inline]
    fn by_thread(&self) -> Option<QuietGuard<'_, FxHashMap<ThreadToken, Arc<Failure>>>> {
        self.has_ever_failed.load(Ordering::Relaxed).then(|| lock_quietly(&self.by_thread))
    }

    pub(super) fn record(&self) -> Event {
        Event::complete(self.by_thread().and_then(|all| all.get(&ThreadToken::current()).cloned()))
    }

    pub(super) fn report(&self) -> Result<()> {
        let own = self.by_thread().and_then(|mut all| all.remove(&ThreadToken::current()));
        own.map_or(Ok(()), |failure| Err(failure.report()))
    }
}

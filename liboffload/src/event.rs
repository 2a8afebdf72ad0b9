//! Points in a queue's work that others can wait for.

use crate::Result;
use crate::backend::Signal;
use crate::failure::Failure;
use std::sync::Arc;

/// Completes when everything that was on a queue at [`Queue::record`](crate::Queue::record) has finished.
///
/// The default event is complete.
#[derive(Clone, Default)]
pub struct Event(Option<Arc<dyn Signal>>);

impl Event {
    pub(crate) fn pending(signal: Arc<dyn Signal>) -> Self {
        Self(Some(signal))
    }

    pub(crate) fn signal(&self) -> Option<&dyn Signal> {
        self.0.as_deref()
    }

    /// Like [`Self::is_complete`], but never asks the device.
    #[inline]
    pub(crate) fn is_known_complete(&self) -> bool {
        self.0.as_ref().is_none_or(|signal| signal.is_known_complete())
    }

    #[inline]
    pub(crate) fn failure(&self) -> Option<Arc<Failure>> {
        self.0.as_ref()?.failure()
    }

    /// Fails if work before the event is known to have failed, unless [`Queue::synchronize`](crate::Queue::synchronize)
    /// had reported that when the event was recorded. Failed work counts as finished.
    ///
    /// Once the event is complete, the answer never changes.
    pub fn outcome(&self) -> Result<()> {
        self.failure().map_or(Ok(()), |failure| Err(failure.report()))
    }

    /// Whether [`Self::outcome`] would give a failure that no event or queue has given to anybody yet.
    #[inline]
    pub fn has_unreported_failure(&self) -> bool {
        self.failure().is_some_and(|failure| !failure.is_reported())
    }

    /// Whether the work has finished.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.0.as_ref().is_none_or(|signal| signal.is_complete())
    }

    /// Blocks until the work has finished.
    pub fn wait(&self) {
        if let Some(signal) = &self.0 {
            signal.wait();
        }
    }
}

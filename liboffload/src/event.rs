//! Points in a queue's work that others can wait for.

use crate::Result;
use crate::backend::Signal;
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

    /// Fails if the queue's work is known to have failed. Such work counts as finished.
    pub fn outcome(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |signal| signal.outcome())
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

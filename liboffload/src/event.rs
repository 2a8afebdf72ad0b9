//! Points in a queue's work that others can wait for.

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

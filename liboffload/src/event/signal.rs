//! A back end's side of an event.

use crate::DeviceId;
use crate::failure::Failure;
use crate::sync::Mutex;
use std::any::Any;
use std::sync::Arc;

/// What an [`Event`](super::Event) points to. The methods that it shares with that mean the same.
pub(crate) trait Signal: Any + Send + Sync {
    fn has_finished(&self) -> bool {
        self.is_complete()
    }

    fn is_complete(&self) -> bool;

    fn is_known_complete(&self) -> bool {
        self.is_complete()
    }

    /// Blocks until it is complete, with no check for a deadlock.
    fn wait(&self);

    fn failure(&self) -> Option<Arc<Failure>> {
        None
    }

    /// The runner that has yet to get to it, and its position in that runner's work.
    fn pending_on(&self) -> Option<(&Arc<Runner>, u64)> {
        None
    }

    /// The signals that must complete before it can, oldest first.
    fn prerequisites(&self) -> Vec<Arc<dyn Signal>> {
        Vec::new()
    }
}

/// Stands for whichever thread runs a queue's callbacks, one at a time: its completions and host functions.
///
/// While a callback runs, no signal that is pending on its runner can complete.
pub(crate) struct Runner {
    pub(super) device: DeviceId,
    /// What the running callback is blocked on, or has announced that it will be.
    pub(super) awaited: Mutex<Vec<Arc<dyn Signal>>>,
}

impl Runner {
    pub(crate) fn new(device: DeviceId) -> Arc<Self> {
        Arc::new(Self { device, awaited: Mutex::default() })
    }
}

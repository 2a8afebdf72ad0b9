//! Allocations that wait for one stream to pass their release.

use super::{Allocation, Memory};
use crate::backend::ReleaseList;
use crate::sync::{Mutex, lock};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;

/// How many go to the pool at a time, since its lock cannot be taken under the list's.
const HANDFUL: usize = 16;

/// It keeps its memory, so that a release allocates none.
pub(crate) struct PendingReleases {
    memory: Arc<Memory>,
    waiting: Mutex<VecDeque<Allocation>>,
}

impl PendingReleases {
    pub(crate) fn new(memory: &Arc<Memory>) -> Arc<Self> {
        Arc::new(Self { memory: Arc::clone(memory), waiting: Mutex::default() })
    }

    /// Returns how many they were. The work that uses them must be on the stream already. Any deferral that follows
    /// then comes after it, so it does not matter in which order threads defer their counts.
    pub(crate) fn add(&self, allocations: impl IntoIterator<Item = Allocation>) -> usize {
        let mut waiting = lock(&self.waiting);
        let before = waiting.len();
        waiting.extend(allocations);
        waiting.len() - before
    }
}

impl ReleaseList for PendingReleases {
    fn release_oldest(&self, mut count: usize) {
        while count > 0 {
            let some = SmallVec::<[_; HANDFUL]>::from_iter(lock(&self.waiting).drain(..count.min(HANDFUL)));
            count -= some.len();
            self.memory.put(some);
        }
    }
}

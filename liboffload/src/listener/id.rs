//! Numbers that tell operations, and queues, apart.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

/// No two operations of a process have the same one. Those of one thread rise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperationId(u64);

impl OperationId {
    /// An unused id. A front end may take some for its constructs, if its tools want those apart from operations.
    // Inlined, the look-up of the thread-local is hoisted onto paths that have no listener.
    #[inline(never)]
    pub fn next() -> Self {
        IdSource::of_this_thread(IdSource::next)
    }

    /// The number, which is never 0.
    #[inline]
    pub fn get(self) -> u64 {
        self.0
    }
}

/// The last id that a thread has taken. Only that thread may take ids from it.
pub(super) struct IdSource(AtomicU64);

impl IdSource {
    #[inline]
    pub(super) fn of_this_thread<T>(work: impl FnOnce(&Self) -> T) -> T {
        thread_local!(static OWN: IdSource = const { IdSource(AtomicU64::new(0)) });
        OWN.with(work)
    }

    #[inline(always)]
    pub(super) fn next(&self) -> OperationId {
        // Threads take ids in blocks, so that they do not contend for the counter.
        const BLOCK: u64 = 1 << 16;
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
        let mut last = self.0.load(Ordering::Relaxed);
        if last.is_multiple_of(BLOCK) {
            std::hint::cold_path();
            last = NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed);
        }
        self.0.store(last + 1, Ordering::Relaxed);
        OperationId(last + 1)
    }
}

/// No two queues of a process have the same one, even after the first is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(NonZeroU64);

impl QueueId {
    pub(crate) fn next() -> Self {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(CREATED.fetch_add(1, Ordering::Relaxed)))
    }

    /// The number, which is never 0.
    #[inline]
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

//! Numbers that tell operations, and queues, apart.

use std::cell::Cell;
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
        // Threads take ids in blocks, so that they do not contend for the counter.
        const BLOCK: u64 = 1 << 16;
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
        thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });
        LAST.with(|last| {
            let is_used_up = last.get().is_multiple_of(BLOCK);
            last.set(1 + if is_used_up { NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed) } else { last.get() });
            Self(last.get())
        })
    }

    /// The number, which is never 0.
    #[inline]
    pub fn get(self) -> u64 {
        self.0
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

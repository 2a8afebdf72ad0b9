//! The hidden operations whose executions are still to be reported, which may be after the pause and on any thread.

use frontend::lock;
use offload_trace::Event;
use rustc_hash::FxHashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The id of every hidden operation, where the interface lets a tool choose it.
pub(crate) const HIDDEN_ID: u64 = u64::MAX;

const FREE: u64 = 0;
const SLOTS: usize = 1024;

/// The runtime orders an operation's begin before its execution, so the atomics need no order of their own.
pub(super) struct Hidden {
    /// Ids are consecutive, so most find their slot free, and take no lock.
    slots: Box<[AtomicU64]>,
    others: Mutex<FxHashSet<u64>>,
    has_others: AtomicBool,
}

impl Default for Hidden {
    fn default() -> Self {
        // They are not in line, since a recording may start on a small stack.
        let slots = (0..SLOTS).map(|_| AtomicU64::new(FREE)).collect();
        Self { slots, others: Mutex::default(), has_others: false.into() }
    }
}

impl Hidden {
    fn slot_and_key(&self, event: &Event) -> (&AtomicU64, u64) {
        (&self.slots[event.id as usize % SLOTS], event.id << 2 | (event.language as u64 + 1))
    }

    pub(super) fn expect(&self, operation: &Event) {
        let (slot, key) = self.slot_and_key(operation);
        if slot.compare_exchange(FREE, key, Relaxed, Relaxed).is_err() {
            let mut others = lock(&self.others);
            others.insert(key);
            self.has_others.store(true, Relaxed);
        }
    }

    /// Whether `execution` is that of a hidden operation.
    pub(super) fn take(&self, execution: &Event) -> bool {
        let (slot, key) = self.slot_and_key(execution);
        if execution.id == HIDDEN_ID {
            true
        } else if slot.load(Relaxed) == key {
            slot.store(FREE, Relaxed);
            true
        } else if self.has_others.load(Relaxed) {
            let mut others = lock(&self.others);
            let is_hidden = others.remove(&key);
            self.has_others.store(!others.is_empty(), Relaxed);
            is_hidden
        } else {
            false
        }
    }
}

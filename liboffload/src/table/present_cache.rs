//! A batch's cache of ranges that it has found present.
//!
//! While a range is cached, the batch can hold it by writing to its own cache alone, so threads contend for nothing.
//! The range's counters then lack that hold. Before a cached range could be removed or changed, the table flushes all
//! caches, which adds their holds to the counters.

use super::counters::{Counter, LeaseIndex};
use super::ranges::EntryId;
use crate::DevicePtr;
use crate::sync::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(crate) type SharedPresentCache = Arc<Mutex<PresentCache>>;

/// Locked by its batch, and under the table's lock by a flush.
#[derive(Default)]
pub(crate) struct PresentCache {
    /// The id of the table that will flush it; 0 for none.
    pub(crate) table_id: u64,
    /// By the start of the item that found it.
    pub(crate) cached: FxHashMap<usize, CachedRange>,
    /// Whose counters `held` stands for, while the batch is between `enter_briefly` and `exit`.
    pub(crate) lease: Option<LeaseIndex>,
    pub(crate) held: Vec<(EntryId, Option<Counter>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct CachedRange {
    /// The end of the mapped range.
    pub(crate) end: usize,
    /// The device address for the key.
    pub(crate) address: DevicePtr,
    pub(crate) entry: EntryId,
}

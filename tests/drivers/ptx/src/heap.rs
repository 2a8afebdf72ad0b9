//! The memory behind a kernel's `malloc`.

use crate::device::Device;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

const ALIGNMENT: u64 = 16;

/// A heap that outlives launches. It takes all its memory from the device at the first `malloc`.
#[derive(Debug)]
pub struct Heap {
    limit: u64,
    blocks: Mutex<Option<Blocks>>,
}

#[derive(Debug, Default)]
struct Blocks {
    /// Sizes by address.
    used: FxHashMap<u64, u64>,
    free: BTreeMap<u64, u64>,
    /// The free blocks again, as size and address.
    by_size: BTreeSet<(u64, u64)>,
}

impl Blocks {
    fn add_free(&mut self, address: u64, size: u64) {
        if size > 0 {
            self.free.insert(address, size);
            self.by_size.insert((size, address));
        }
    }

    fn take_free(&mut self, address: u64) -> u64 {
        let size = self.free.remove(&address).unwrap_or(0);
        self.by_size.remove(&(size, address));
        size
    }
}

impl Heap {
    /// A heap of `limit` bytes.
    pub fn new(limit: u64) -> Self {
        Self { limit, blocks: Mutex::new(None) }
    }

    /// Whether it has taken its memory.
    pub fn is_in_use(&self) -> bool {
        self.lock().is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Blocks>> {
        self.blocks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn allocate(&self, size: u64, device: &dyn Device) -> Option<u64> {
        let size = size.max(1).checked_next_multiple_of(ALIGNMENT).filter(|size| *size <= self.limit)?;
        let mut blocks = self.lock();
        if blocks.is_none() {
            let start = device.allocate(self.limit)?;
            blocks.insert(Blocks::default()).add_free(start, self.limit);
        }
        let blocks = blocks.as_mut()?;
        let &(room, address) = blocks.by_size.range((size, 0)..).next()?;
        blocks.take_free(address);
        blocks.add_free(address + size, room - size);
        blocks.used.insert(address, size);
        Some(address)
    }

    /// `None` if no block starts at `address`.
    pub(crate) fn free(&self, address: u64) -> Option<()> {
        let mut blocks = self.lock();
        let blocks = blocks.as_mut()?;
        let mut end = address + blocks.used.remove(&address)?;
        end += blocks.take_free(end);
        let before = blocks.free.range(..address).next_back().filter(|(start, size)| *start + *size == address);
        let start = before.map_or(address, |(start, _)| *start);
        blocks.take_free(start);
        blocks.add_free(start, end - start);
        Some(())
    }
}

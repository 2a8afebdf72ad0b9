//! The device memory that the runtime has from the driver.

use crate::sync::{Mutex, lock_quietly};
use std::collections::BTreeMap;
use std::ops::Range;

/// Each allocation's end, by its start.
#[derive(Default)]
pub(super) struct Allocations(Mutex<BTreeMap<usize, usize>>);

impl Allocations {
    pub(super) fn add(&self, start: usize, bytes: usize) {
        lock_quietly(&self.0).insert(start, start + bytes);
    }

    /// It must come before the driver can give the address out again.
    pub(super) fn remove(&self, start: usize) {
        lock_quietly(&self.0).remove(&start);
    }

    pub(super) fn around(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &end) = lock_quietly(&self.0).range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }
}

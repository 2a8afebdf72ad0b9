//! A few addresses that are put aside where nothing may be locked or allocated.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A free slot is 0.
pub(super) struct Addresses([AtomicUsize; 64]);

impl Addresses {
    pub(super) const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; _])
    }

    /// Gives whether there was room.
    pub(super) fn add(&self, address: usize) -> bool {
        self.0.iter().any(|slot| slot.compare_exchange(0, address, Relaxed, Relaxed).is_ok())
    }

    pub(super) fn take(&self) -> impl Iterator<Item = usize> {
        let used = self.0.iter().filter(|slot| slot.load(Relaxed) != 0);
        used.map(|slot| slot.swap(0, Relaxed)).filter(|&address| address != 0)
    }
}

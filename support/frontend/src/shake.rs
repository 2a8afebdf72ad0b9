//! Delays asynchronous work, so that a missing dependence or wait shows.

use crate::settings;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const LONGEST_MICROSECONDS: u64 = 8000;

/// A pseudo-random sequence of delays.
pub struct Shaker(AtomicU64);

impl Shaker {
    /// `None` unless `OFFLOAD_SHAKE` has a seed.
    pub fn from_environment() -> liboffload::Result<Option<Self>> {
        settings::read("OFFLOAD_SHAKE", "a seed, which is a whole number", |seed| {
            Some(Self(AtomicU64::new(seed.parse().ok()?)))
        })
    }

    /// Always long enough for the host to get ahead, and varied enough for later work to overtake earlier.
    pub fn next_delay(&self) -> Duration {
        // The high bits of a multiple of the golden ratio, mixed once more so that neighbouring seeds differ.
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        let step = self.0.fetch_add(GOLDEN, Ordering::Relaxed).wrapping_add(GOLDEN);
        let mixed = (step ^ step >> 31).wrapping_mul(GOLDEN) >> 32;
        Duration::from_micros(LONGEST_MICROSECONDS / 8 + mixed % (LONGEST_MICROSECONDS * 7 / 8))
    }
}

//! How much memory each device holds. A release counts when it is done, which a trace may say only much later.

use super::{Call, Observer};
use crate::Result;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// With more changes than this waiting for earlier releases, the oldest are told anyway.
const MAX_WAITING: usize = 1 << 16;

/// Memory whose release is queued.
#[derive(Clone, Copy)]
pub(super) struct Release {
    device: i32,
    bytes: u64,
    serial: u64,
}

/// At the same moment, a release comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Less(u64),
    More(u64),
}

#[derive(Default)]
pub(super) struct Memory {
    sizes: FxHashMap<(i32, u64), u64>,
    totals: FxHashMap<i32, u64>,
    /// The call of each queued release, by its serial.
    queued: BTreeMap<u64, Call>,
    /// Changes that a queued release may turn out to precede.
    waiting: BinaryHeap<Reverse<(u64, Change, i32)>>,
    last_told: u64,
}

impl Memory {
    /// An allocation that has failed has no address.
    #[inline]
    pub(super) fn allocate(
        &mut self,
        (device, address): (i32, u64),
        bytes: u64,
        time: u64,
        observer: &mut impl Observer,
    ) -> Result<()> {
        if address == 0 {
            return self.change(device, time, Change::More(0), observer);
        }
        if let Some(replaced) = self.sizes.insert((device, address), bytes) {
            self.change(device, time, Change::Less(replaced), observer)?;
        }
        self.change(device, time, Change::More(bytes), observer)
    }

    #[inline]
    pub(super) fn free(&mut self, block: (i32, u64), time: u64, observer: &mut impl Observer) -> Result<()> {
        let bytes = self.sizes.remove(&block).unwrap_or(0);
        self.change(block.0, time, Change::Less(bytes), observer)
    }

    /// The memory still counts, until [`Self::release`].
    pub(super) fn queue_free(&mut self, call: &Call) -> Release {
        let (block, serial) = ((call.event.device, call.event.address), call.serial);
        self.queued.insert(serial, *call);
        Release { device: block.0, bytes: self.sizes.remove(&block).unwrap_or(0), serial }
    }

    pub(super) fn release(&mut self, release: Release, time: u64, observer: &mut impl Observer) -> Result<()> {
        let submitted = self.queued.remove(&release.serial).map_or(0, |call| call.begin);
        self.change(release.device, time.max(submitted), Change::Less(release.bytes), observer)
    }

    /// Returns the releases that are still queued, whose memory counts to the end.
    pub(super) fn finish(&mut self, observer: &mut impl Observer) -> Result<Vec<Call>> {
        let queued = std::mem::take(&mut self.queued);
        self.tell_settled(observer)?;
        Ok(queued.into_values().collect())
    }

    #[inline]
    fn change(&mut self, device: i32, time: u64, change: Change, observer: &mut impl Observer) -> Result<()> {
        if self.queued.is_empty() && self.waiting.is_empty() {
            return self.tell(device, time, change, observer);
        }
        self.waiting.push(Reverse((time, change, device)));
        self.tell_settled(observer)
    }

    fn tell_settled(&mut self, observer: &mut impl Observer) -> Result<()> {
        let horizon = self.queued.first_key_value().map_or(u64::MAX, |(_, call)| call.begin);
        while let Some(&Reverse((time, change, device))) = self.waiting.peek()
            && (time <= horizon || self.waiting.len() > MAX_WAITING)
        {
            self.waiting.pop();
            self.tell(device, time, change, observer)?;
        }
        Ok(())
    }

    #[inline]
    fn tell(&mut self, device: i32, time: u64, change: Change, observer: &mut impl Observer) -> Result<()> {
        let total = self.totals.entry(device).or_default();
        *total = match change {
            Change::Less(bytes) => total.saturating_sub(bytes),
            Change::More(bytes) => total.saturating_add(bytes),
        };
        self.last_told = self.last_told.max(time);
        observer.memory(device, self.last_told, *total)
    }
}

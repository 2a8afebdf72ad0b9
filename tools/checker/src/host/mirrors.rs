//! Which bytes of mapped data are newer on the device.
//!
//! Both sides are copied before the device first writes them. A byte is newer on the device if that has changed it since,
//! and the host has not. A copy in either direction, or a write by the host, takes bytes out again.

use crate::before_image::{BeforeImage, copy_differences};
use crate::block::{Block, WORD};
use crate::caller::Origin;
use crate::range_set::RangeSet;
use host_process::arch::UNUSED_ADDRESSES;
use liboffload::DeviceId;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub(super) struct Mirror {
    /// The block's address.
    pub(super) block: usize,
    start: usize,
    device: BeforeImage,
    host: Vec<u8>,
    /// Where the host has been free to write unseen. Only a write of the old value would not show.
    unseen: RangeSet,
    /// The last construct that may have written it.
    pub(super) writer: Arc<Origin>,
}

impl Mirror {
    /// The part of a range of host addresses that it has, as offsets.
    pub(super) fn offsets(&self, addresses: &Range<usize>) -> Range<usize> {
        let offset = |address: usize| address.saturating_sub(self.start).min(self.host.len());
        offset(addresses.start)..offset(addresses.end)
    }

    pub(super) fn follows_any(&self, addresses: &Range<usize>) -> bool {
        self.device.valid.within(self.offsets(addresses)).next().is_some()
    }

    /// The first offset in these addresses that is newer on the device, and differs there.
    pub(super) fn first_newer(&self, block: &Block, addresses: &Range<usize>) -> Option<usize> {
        if !self.follows_any(addresses) || block.info.host != Some(self.start) || block.info.len() != self.host.len() {
            return None;
        }
        let (host, device) = (block.on_host()?, block.on_device(block.all()));
        let mut changes = self.device.changes(device, self.offsets(addresses));
        changes.find(|&offset| {
            device[offset] != host[offset] && {
                // A change to any byte of a word is a change to the whole.
                let start = (self.start + offset) / WORD * WORD;
                let word = self.offsets(&(start..start + WORD));
                // A kernel has attached a pointer by hand, and the host needs its own.
                let value = device[word.clone()].try_into().map(usize::from_ne_bytes);
                !value.is_ok_and(|value| UNUSED_ADDRESSES.contains(&value))
                    && self.device.valid.within(word).all(|part| host[part.clone()] == self.host[part])
            }
        })
    }

    /// The same, among the bytes whose every write by the host would have been seen.
    pub(super) fn first_surely_newer(&self, block: &Block, addresses: &Range<usize>) -> Option<usize> {
        let mut seen = self.unseen.gaps(self.offsets(addresses));
        seen.find_map(|part| self.first_newer(block, &(self.start + part.start..self.start + part.end)))
    }

    pub(super) fn lose_sight_of(&mut self, addresses: &Range<usize>) {
        self.unseen.insert(self.offsets(addresses));
    }

    pub(super) fn forget(&mut self, addresses: &Range<usize>) {
        self.device.valid.remove(self.offsets(addresses));
    }
}

/// By the device, and then by the host's address.
#[derive(Default)]
pub(super) struct Mirrors(BTreeMap<DeviceId, BTreeMap<usize, Mirror>>);

impl Mirrors {
    /// The device is about to write to these offsets. Gives their host addresses.
    pub(super) fn before_write(
        &mut self,
        block: &Block,
        range: Range<usize>,
        writer: &Arc<Origin>,
    ) -> Option<Range<usize>> {
        let (start, key, length) = (block.info.host?, block.info.addresses.start, block.info.len());
        let fresh = || Mirror {
            block: key,
            start,
            device: BeforeImage::new(length),
            host: vec![0; length],
            unseen: RangeSet::default(),
            writer: Arc::clone(writer),
        };
        let mirror = self.0.entry(block.info.device).or_default().entry(start).or_insert_with(fresh);
        // A device that is shut down frees its memory unannounced.
        if (mirror.block, mirror.host.len()) != (key, length) {
            *mirror = fresh();
        }
        mirror.writer = Arc::clone(writer);
        mirror.unseen.within(range.clone()).for_each(|part| mirror.device.valid.remove(part));
        mirror.unseen.remove(range.clone());
        if !range.is_empty() && !mirror.device.valid.covers(range.clone()) {
            let host = block.on_host()?;
            for part in mirror.device.capture(block.on_device(block.all()), range.clone()) {
                copy_differences(&mut mirror.host[part.clone()], &host[part]);
            }
        }
        Some(start + range.start..start + range.end)
    }

    /// Those that have any of these host addresses.
    pub(super) fn within(&mut self, addresses: &Range<usize>) -> impl Iterator<Item = &mut Mirror> {
        self.0.values_mut().flat_map(|mirrors| {
            let before = mirrors.range_mut(..addresses.end).rev().map(|(_, mirror)| mirror);
            before.take_while(|mirror| mirror.start + mirror.host.len() > addresses.start)
        })
    }

    pub(super) fn forget(&mut self, addresses: &Range<usize>) {
        self.within(addresses).for_each(|mirror| mirror.forget(addresses));
    }

    pub(super) fn release(&mut self, device: DeviceId, host: usize) {
        self.0.entry(device).or_default().remove(&host);
    }
}

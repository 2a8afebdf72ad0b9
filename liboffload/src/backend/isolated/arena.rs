//! Places blocks of device memory in the region that the program shares with its helper.

use host_process::arch::{page_ceil, page_size};
use offload_isolated::protocol::Region;
use std::alloc::Layout;
use std::collections::BTreeMap;

/// The least room on each side of a block, so that a stray index meets no other.
const MARGIN: usize = 256 << 10;

/// Fresh pages are costly, so a few large blocks keep theirs for the next request of their size.
const KEPT_FROM_BYTES: usize = 4 << 20;
const KEPT_BYTES: usize = 1 << 30;

/// Places blocks far apart, and comes back to an address only when it has been through all others.
pub(super) struct Arena {
    first: usize,
    end: usize,
    next: usize,
    /// The size of each block, in use or kept, by its address.
    blocks: BTreeMap<usize, usize>,
    kept: Vec<(usize, usize)>,
    room: usize,
}

impl Arena {
    pub(super) fn new(region: &Region, room: usize) -> Self {
        // So far in that no index below a section's start meets the channel.
        let channel_bytes = region.device_memory().start - region.start();
        let first = region.start() + page_ceil(region.bytes() / 16).max(2 * channel_bytes);
        let end = region.start() + region.bytes();
        Self { first, end, next: first, blocks: BTreeMap::new(), kept: Vec::new(), room }
    }

    pub(super) fn take(&mut self, layout: Layout) -> Option<usize> {
        let bytes = layout.size().checked_next_multiple_of(page_size())?;
        if let Some(index) = self.kept.iter().position(|&(_, size)| size == bytes) {
            return Some(self.kept.remove(index).0);
        }
        let start = loop {
            let find = || self.find_room(self.next, bytes).or_else(|| self.find_room(self.first, bytes));
            if let Some(start) = (bytes <= self.room).then(find).flatten() {
                break start;
            }
            let (kept, _) = self.kept.pop()?;
            self.discard(kept);
        };
        self.blocks.insert(start, bytes);
        (self.next, self.room) = (start + bytes + self.margin(bytes), self.room - bytes);
        Some(start)
    }

    /// It is narrower in a region that `ulimit -v` keeps small, which would otherwise hold few blocks.
    fn margin(&self, bytes: usize) -> usize {
        let span = self.end - self.first;
        page_ceil(bytes.clamp(MARGIN.min(span >> 17), span >> 9))
    }

    fn find_room(&self, from: usize, bytes: usize) -> Option<usize> {
        let margin = |bytes| self.margin(bytes);
        let before = self.blocks.range(..from).next_back();
        let mut start = from + margin(bytes);
        for (&other, &size) in before.into_iter().chain(self.blocks.range(from..)) {
            if start + bytes + margin(bytes) <= other {
                break;
            }
            start = start.max(other + size + margin(size.max(bytes)));
        }
        (start + bytes <= self.end).then_some(start)
    }

    pub(super) fn free(&mut self, start: usize) {
        let bytes = self.blocks[&start];
        if bytes < KEPT_FROM_BYTES {
            return self.discard(start);
        }
        self.kept.push((start, bytes));
        while self.kept.iter().map(|(_, bytes)| bytes).sum::<usize>() > KEPT_BYTES {
            let (oldest, _) = self.kept.remove(0);
            self.discard(oldest);
        }
    }

    fn discard(&mut self, start: usize) {
        let bytes = self.blocks.remove(&start).unwrap_or(0);
        self.room += bytes;
        // SAFETY: nobody uses the block any more.
        unsafe { libc::madvise(start as *mut _, bytes, libc::MADV_REMOVE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_come_round_again_and_pass_over_what_is_in_use() {
        let (region, _file) = Region::create().unwrap();
        let (mut arena, layout) = (Arena::new(&region, 5 << 30), Layout::array::<u8>(2 << 30).unwrap());
        let held = arena.take(layout).unwrap();
        for _ in 0..500 {
            let start = arena.take(layout).unwrap();
            assert!(region.holds(start) && start.abs_diff(held) >= 2900 << 20 && arena.take(layout).is_none());
            arena.free(start);
        }
    }
}

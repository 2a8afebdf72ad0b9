//! Places blocks of device memory in the region that the program shares with its helper.

use host_process::arch::{HUGE_PAGE_BYTES, page_ceil, page_floor, page_size};
use offload_isolated::protocol::Region;
use std::alloc::Layout;
use std::collections::BTreeMap;

/// The least room on each side of a block, so that a stray index meets no other.
const MARGIN: usize = 256 << 10;

/// Fresh pages are costly, so a few large blocks keep theirs for the next request of their size.
const KEPT_FROM_BYTES: usize = 4 << 20;
const KEPT_BYTES: usize = 1 << 30;

/// How many places small blocks start from. Each takes a page table, which lasts.
const SLOTS: usize = 4096;
/// From one slot to the next, `SLOTS` over the golden ratio. So any run of allocations is spread evenly.
const SLOT_STRIDE: usize = 2531;
/// A large block's margin is at most this many times its size.
const MOST_MARGIN_FACTOR: usize = 16;

/// Places blocks as far apart as the addresses allow, and comes back to an address as late as it can.
///
/// Small blocks are scattered over the first part. Large ones follow each other in the rest, where gaps stay long.
pub(super) struct Arena {
    first: usize,
    end: usize,
    /// From one slot to the next.
    slot_bytes: usize,
    /// How many small blocks there have been.
    scattered: usize,
    /// Where the next large block goes.
    next: usize,
    margin_factor: usize,
    /// The size of each block, in use or kept, by its address.
    blocks: BTreeMap<usize, usize>,
    kept: Vec<(usize, usize)>,
    room: usize,
}

impl Arena {
    pub(super) fn new(region: &Region, room: usize) -> Self {
        let (first, end) = (region.room_for_variables().end, region.device_memory().end);
        let span = end - first;
        let slot_bytes = page_floor(span.saturating_sub(room.saturating_mul(4)).min(span / 2) / SLOTS);
        let next = first + SLOTS * slot_bytes;
        let margin_factor = ((end - next) / 4 / room.max(1)).clamp(1, MOST_MARGIN_FACTOR);
        Self {
            first,
            end,
            slot_bytes,
            scattered: 0,
            next,
            margin_factor,
            blocks: BTreeMap::new(),
            kept: Vec::new(),
            room,
        }
    }

    pub(super) fn take(&mut self, layout: Layout) -> Option<usize> {
        let bytes = layout.size().checked_next_multiple_of(page_size())?;
        if let Some(index) = self.kept.iter().position(|&(_, size)| size == bytes) {
            return Some(self.kept.remove(index).0);
        }
        let (is_small, first_large) = (bytes <= self.slot_bytes / 4, self.first + SLOTS * self.slot_bytes);
        let wanted = if is_small { self.next_slot() } else { self.next };
        let start = loop {
            let find = || [wanted, first_large, self.first].into_iter().find_map(|from| self.find_room(from, bytes));
            if let Some(start) = (bytes <= self.room).then(find).flatten() {
                break start;
            }
            let (kept, _) = self.kept.pop()?;
            self.discard(kept);
        };
        self.blocks.insert(start, bytes);
        self.room -= bytes;
        if !is_small {
            self.next = start + bytes + self.margin(bytes.saturating_mul(2 * self.margin_factor - 1));
        }
        Some(start)
    }

    /// Each round of the slots starts a few pages further on, so that a use after release does not meet a new block.
    fn next_slot(&mut self) -> usize {
        let (round, turn) = (self.scattered / SLOTS, self.scattered % SLOTS);
        self.scattered += 1;
        let shift = round * 8 * page_size() % HUGE_PAGE_BYTES;
        self.first + turn * SLOT_STRIDE % SLOTS * self.slot_bytes + shift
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
    fn small_blocks_lie_far_apart_and_leave_room_for_a_large_one() {
        let (region, _file) = Region::create().unwrap();
        let (mut arena, small) = (Arena::new(&region, 64 << 30), Layout::new::<[u8; 4000]>());
        let mut starts = Vec::from_iter((0..100).map(|_| arena.take(small).unwrap()));
        starts.sort_unstable();
        assert!(starts.windows(2).all(|pair| pair[1] - pair[0] > 512 << 20));
        assert!((0..20_000).all(|_| arena.take(small).is_some()));
        assert!(arena.take(Layout::array::<u8>(63 << 30).unwrap()).is_some());
    }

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

//! Device memory: a sparse anonymous file that the program and its helper map at the same address.

use super::channel::Channel;
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};

pub(super) const PAGE: usize = 4096;
pub(super) const SPAN: usize = 512 << 30;

/// Addresses that Linux gives to no process unasked, and that sanitizers leave alone.
const UNUSED: std::ops::Range<usize> = 0x2d00_0000_0000..0x5400_0000_0000;

/// Where device memory begins, from the start of the file. The channel comes before.
pub(super) const BLOCKS: usize = size_of::<Channel>().next_multiple_of(PAGE);
/// Where the first block goes: so far in that no index below a section's start meets the channel.
const FIRST_BLOCK: usize = 32 << 30;

/// The least room on each side of a block, so that a stray index meets no other.
const MARGIN: usize = 256 << 10;

/// Fresh pages are costly, so a few large blocks keep theirs for the next request of their size.
const KEPT_FROM_BYTES: usize = 4 << 20;
const KEPT_BYTES: usize = 1 << 30;

/// The whole file, mapped.
pub(super) struct Region {
    pub(super) start: usize,
}

impl Region {
    pub(super) fn create() -> io::Result<(Self, File)> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"offload-device".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nobody else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(SPAN as u64)?;
        let region = UNUSED.step_by(SPAN).find_map(|start| Self::map(&file, Some(start)).ok());
        Ok((region.ok_or_else(|| io::Error::other("there is no room for its memory; lift `ulimit -v`"))?, file))
    }

    pub(super) fn map(file: &File, at: Option<usize>) -> io::Result<Self> {
        let flags = libc::MAP_SHARED | libc::MAP_NORESERVE | at.map_or(0, |_| libc::MAP_FIXED_NOREPLACE);
        let (wanted, rights) = (at.unwrap_or(0) as *mut _, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: it replaces no other mapping.
        let start = unsafe { libc::mmap(wanted, SPAN, rights, flags, file.as_raw_fd(), 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice changes no contents. A core dump would touch every page.
        unsafe { libc::madvise(start, SPAN, libc::MADV_DONTDUMP) };
        Ok(Self { start: start.expose_provenance() })
    }

    pub(super) fn channel(&self) -> &Channel {
        // SAFETY: the file starts with it, and all zeros is a valid value.
        unsafe { &*std::ptr::with_exposed_provenance(self.start) }
    }

    pub(super) fn holds(&self, address: usize) -> bool {
        (self.start + BLOCKS..self.start + SPAN).contains(&address)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.start as *mut _, SPAN) };
    }
}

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
        let (first, end) = (region.start + FIRST_BLOCK, region.start + SPAN);
        Self { first, end, next: first, blocks: BTreeMap::new(), kept: Vec::new(), room }
    }

    pub(super) fn take(&mut self, layout: Layout) -> Option<usize> {
        let bytes = layout.size().checked_next_multiple_of(PAGE)?;
        if let Some(index) = self.kept.iter().position(|&(_, size)| size == bytes) {
            return Some(self.kept.remove(index).0);
        }
        while bytes > self.room {
            let (start, _) = self.kept.pop()?;
            self.discard(start);
        }
        let start = self.find_room(self.next, bytes).or_else(|| self.find_room(self.first, bytes))?;
        self.blocks.insert(start, bytes);
        (self.next, self.room) = (start + bytes + margin(bytes), self.room - bytes);
        Some(start)
    }

    fn find_room(&self, from: usize, bytes: usize) -> Option<usize> {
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

    pub(super) fn give_back(&mut self, start: usize) {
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

fn margin(bytes: usize) -> usize {
    bytes.clamp(MARGIN, 1 << 30)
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
            assert!(region.holds(start) && start.abs_diff(held) >= 3 << 30 && arena.take(layout).is_none());
            arena.give_back(start);
        }
    }
}

//! A part of the file that is shared with the kernel, so that what is stored there outlives the process.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::{self, NonNull};

pub(super) struct Mapping {
    pages: NonNull<u8>,
    /// From the first page to the part that was asked for.
    skipped: usize,
    len: usize,
}

// SAFETY: it only owns memory; those who use its pointer see to the order of their accesses.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// The bytes must have been written already: a store to a hole on a full disk would raise `SIGBUS`.
    pub(super) fn new(file: &File, offset: u64, len: usize) -> io::Result<Self> {
        let skipped = (offset % host_process::arch::page_size() as u64) as usize;
        let (access, start) = (libc::PROT_READ | libc::PROT_WRITE, (offset - skipped as u64) as libc::off_t);
        // SAFETY: the kernel chooses an unused address.
        let pages =
            unsafe { libc::mmap(ptr::null_mut(), skipped + len, access, libc::MAP_SHARED, file.as_raw_fd(), start) };
        let pages = NonNull::new(pages.cast()).filter(|_| pages != libc::MAP_FAILED);
        Ok(Self { pages: pages.ok_or_else(io::Error::last_os_error)?, skipped, len })
    }

    pub(super) fn start(&self) -> NonNull<u8> {
        // SAFETY: that is inside the mapping.
        unsafe { self.pages.add(self.skipped) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and whoever has a pointer to them keeps this alive.
        unsafe { libc::munmap(self.pages.as_ptr().cast(), self.skipped + self.len) };
    }
}

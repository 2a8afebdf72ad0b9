//! The anonymous file through which the dynamic loader reads an image.

use crate::descriptor::{KeptFile, anonymous_file};
use crate::limits::descriptor_limit;
use crate::thread::has_main_ended;
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many images have their file open.
static KEPT: AtomicUsize = AtomicUsize::new(0);

/// Whether an image's file stays open once it is loaded. Debuggers and profilers read the image through it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeepOpen {
    /// While images have less than a sixteenth of the program's descriptors.
    IfCheap,
    /// For a process whose descriptors no program needs.
    Always,
}

pub(super) struct ImageFile {
    file: KeptFile,
    ticket: Option<Ticket>,
}

/// Counts as one in [`KEPT`] until it is dropped.
struct Ticket;

impl Drop for Ticket {
    fn drop(&mut self) {
        KEPT.fetch_sub(1, Ordering::Relaxed);
    }
}

impl ImageFile {
    pub(super) fn new(keep: KeepOpen) -> io::Result<Self> {
        // `select` cannot use higher numbers, whatever the limit is.
        let usable = descriptor_limit().min(libc::FD_SETSIZE as u64) as usize;
        let others = KEPT.fetch_add(1, Ordering::Relaxed);
        let ticket = Ticket;
        let ticket = (keep == KeepOpen::Always || others < usable / 16).then_some(ticket);
        let mut file = anonymous_file(c"offload-image")?;
        if ticket.is_none() {
            // The image keeps its path, which must not lead a debugger to the next file that the program opens.
            file = rustix::io::fcntl_dupfd_cloexec(&file, (usable - usable / 16) as _).map_or(file, File::from);
        }
        Ok(Self { file: KeptFile::new(file)?, ticket })
    }

    pub(super) fn write_all_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    /// A path to it that is not taken. The loader knows libraries by path, and an earlier image may have had the same
    /// descriptor number, so `/` and `./` are inserted until the path is new.
    pub(super) fn path(&mut self, is_taken: impl Fn(&CString) -> bool) -> io::Result<CString> {
        static SPELLINGS: AtomicUsize = AtomicUsize::new(1);
        // Not `self`, which to a debugger would mean the debugger.
        let own = if has_main_ended() { "/proc/thread-self" } else { "/proc/self" };
        let (process, number) = (std::fs::read_link(own)?, self.file.get()?.as_raw_fd());
        let mut padding = String::new();
        loop {
            let path = CString::new(format!("/proc/{}/fd/{padding}{number}", process.display()))?;
            if !is_taken(&path) {
                return Ok(path);
            }
            padding = format!("{:b}", SPELLINGS.fetch_add(1, Ordering::Relaxed)).replace('0', "/").replace('1', "./");
        }
    }

    /// Closes it, unless it is to be kept.
    pub(super) fn after_loading(self) -> Option<Self> {
        self.ticket.is_some().then_some(self)
    }
}

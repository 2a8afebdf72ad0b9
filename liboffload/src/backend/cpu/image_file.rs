//! The anonymous file through which the dynamic loader reads an image.

use host_process::descriptor::{KeptFile, anonymous_file};
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many images have their file open.
static KEPT: AtomicUsize = AtomicUsize::new(0);

/// Whether an image's path still leads to it once it is loaded. Debuggers and profilers read it through that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keep {
    /// While images have less than a sixteenth of the program's descriptors.
    IfCheap,
    /// For a process that is ours alone.
    Always,
}

pub(super) struct ImageFile {
    file: KeptFile,
    place: Option<Place>,
}

/// One of the [`KEPT`].
struct Place;

impl Drop for Place {
    fn drop(&mut self) {
        KEPT.fetch_sub(1, Ordering::Relaxed);
    }
}

impl ImageFile {
    pub(super) fn new(keep: Keep) -> io::Result<Self> {
        // `select` cannot use higher numbers, whatever the limit is.
        let usable = host_process::descriptor_limit().min(libc::FD_SETSIZE as u64) as usize;
        let (others, place) = (KEPT.fetch_add(1, Ordering::Relaxed), Place);
        let place = (keep == Keep::Always || others < usable / 16).then_some(place);
        let mut file = anonymous_file(c"offload-image")?;
        if place.is_none() {
            // The image keeps its path, which must not lead a debugger to the next file that the program opens.
            file = copy_from(&file, usable - usable / 16).unwrap_or(file);
        }
        Ok(Self { file: KeptFile::new(file)?, place })
    }

    pub(super) fn write_all_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    /// A path to it that `is_taken` does not refuse. The loader knows libraries by path, and an earlier image may still
    /// have that of this descriptor's number.
    pub(super) fn path(&mut self, is_taken: impl Fn(&CString) -> bool) -> io::Result<CString> {
        static SPELLINGS: AtomicUsize = AtomicUsize::new(1);
        // Not `self`, which to a debugger would mean the debugger.
        let own = if host_process::thread::has_main_ended() { "/proc/thread-self" } else { "/proc/self" };
        let (process, number) = (std::fs::read_link(own)?, self.file.get()?.as_raw_fd());
        let mut detour = String::new();
        loop {
            let path = CString::new(format!("/proc/{}/fd/{detour}{number}", process.display()))?;
            if !is_taken(&path) {
                return Ok(path);
            }
            detour = format!("{:b}", SPELLINGS.fetch_add(1, Ordering::Relaxed)).replace('0', "/").replace('1', "./");
        }
    }

    /// Closes it, unless it is to be kept.
    pub(super) fn after_loading(self) -> Option<Self> {
        self.place.is_some().then_some(self)
    }
}

/// Another descriptor for the file, whose number is at least `lowest`.
fn copy_from(file: &File, lowest: usize) -> Option<File> {
    // SAFETY: the file is open, and a new descriptor has no other owner.
    unsafe {
        let copy = libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest as libc::c_int);
        (copy >= 0).then(|| File::from_raw_fd(copy))
    }
}

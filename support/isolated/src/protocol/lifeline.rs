//! How the program and its helper learn of each other's end. The program keeps no descriptor for that, since its own
//! code may close any, and reuse the number.

use host_process::arch::page_size;
use host_process::descriptor::anonymous_file;
use host_process::fork::Generation;
use std::cell::UnsafeCell;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// A lock on an empty file, which a mapping keeps until this is dropped, or the program ends or calls `exec`. The
/// helper waits for that lock.
pub(crate) struct ProgramLifeline {
    page: usize,
    generation: Generation,
}

impl ProgramLifeline {
    /// The file is for the helper to open anew, and can be closed after that.
    pub(crate) fn create() -> io::Result<(Self, File)> {
        let file = anonymous_file(c"offload-lifeline")?;
        file.lock()?;
        // SAFETY: the system chooses an unused address, which nothing touches. A forked child is not to hold the lock.
        unsafe {
            let page =
                libc::mmap(std::ptr::null_mut(), page_size(), libc::PROT_NONE, libc::MAP_SHARED, file.as_raw_fd(), 0);
            if page == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            libc::madvise(page, page_size(), libc::MADV_DONTFORK);
            Ok((Self { page: page.addr(), generation: Generation::current() }, file))
        }
    }
}

impl Drop for ProgramLifeline {
    fn drop(&mut self) {
        if self.generation.is_current() {
            // SAFETY: in this process, the mapping is this value's own.
            unsafe { libc::munmap(self.page as *mut _, page_size()) };
        }
    }
}

/// A robust mutex in the shared memory, which the helper holds. The system marks it when its holder dies.
#[repr(transparent)]
pub(crate) struct HelperLifeline(UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: a mutex is for use by many threads.
unsafe impl Sync for HelperLifeline {}

impl HelperLifeline {
    /// # Safety
    /// It must be called once, before the program looks, by a thread that lasts as long as the helper.
    pub(crate) unsafe fn hold(&self) {
        // SAFETY: the attributes are set up before their use, and nobody else uses the mutex yet.
        unsafe {
            let mut attributes = std::mem::zeroed();
            libc::pthread_mutexattr_init(&raw mut attributes);
            libc::pthread_mutexattr_setpshared(&raw mut attributes, libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(&raw mut attributes, libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutex_init(self.0.get(), &raw const attributes);
            libc::pthread_mutex_lock(self.0.get());
        }
    }

    pub(crate) fn is_held(&self) -> bool {
        // SAFETY: the helper has set the mutex up, and this thread unlocks it only if it has got it.
        unsafe {
            let answer = libc::pthread_mutex_trylock(self.0.get());
            if answer == libc::EOWNERDEAD {
                libc::pthread_mutex_consistent(self.0.get());
            }
            if answer == libc::EOWNERDEAD || answer == 0 {
                libc::pthread_mutex_unlock(self.0.get());
            }
            answer == libc::EBUSY
        }
    }
}

//! How the program and its helper learn of each other's end. The program keeps no descriptor for that, since its own
//! code may close any, and reuse the number.

use host_process::arch::page_size;
use host_process::descriptor::anonymous_file;
use host_process::file_size_limit;
use host_process::fork::Generation;
use std::cell::UnsafeCell;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicI32, Ordering};

/// A lock on a file, which a mapping keeps until this is dropped, or the program ends or calls `exec`. The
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
        // QEMU does not map an empty file where pages have 64 KiB.
        file.set_len(file_size_limit().min(1))?;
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
#[repr(C)]
pub(crate) struct HelperLifeline {
    mutex: UnsafeCell<libc::pthread_mutex_t>,
    /// For systems that mark no mutex, such as QEMU.
    process: AtomicI32,
}

// SAFETY: a mutex is for use by many threads.
unsafe impl Sync for HelperLifeline {}

impl HelperLifeline {
    /// # Safety
    /// It must be called once, before the program looks, by a thread that lasts as long as the helper.
    pub(crate) unsafe fn hold(&self) {
        self.process.store(std::process::id().cast_signed(), Ordering::Release);
        // SAFETY: the attributes are set up before their use, and nobody else uses the mutex yet.
        unsafe {
            let mut attributes = std::mem::zeroed();
            libc::pthread_mutexattr_init(&raw mut attributes);
            libc::pthread_mutexattr_setpshared(&raw mut attributes, libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(&raw mut attributes, libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutex_init(self.mutex.get(), &raw const attributes);
            libc::pthread_mutex_lock(self.mutex.get());
        }
    }

    pub(crate) fn is_held(&self) -> bool {
        // SAFETY: the helper has set the mutex up, and this thread unlocks it only if it has got it.
        unsafe {
            let answer = libc::pthread_mutex_trylock(self.mutex.get());
            if answer == libc::EOWNERDEAD {
                libc::pthread_mutex_consistent(self.mutex.get());
            }
            if answer == libc::EOWNERDEAD || answer == 0 {
                libc::pthread_mutex_unlock(self.mutex.get());
            }
            let is_gone = libc::kill(self.process.load(Ordering::Acquire), 0) != 0
                && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH);
            answer == libc::EBUSY && !is_gone
        }
    }
}

//! Sparse memory that the program and its helper map at the same address: the channel, and then device memory.

use super::channel::Channel;
use host_process::arch::{UNUSED_ADDRESSES, page_ceil, page_floor};
use host_process::descriptor::anonymous_file;
use host_process::{address_space_limit, file_size_limit};
use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

const MAX_BYTES: usize = 512 << 30;
const MIN_BYTES: usize = 32 << 20;

/// The shared memory object.
pub enum Backing {
    /// An anonymous file.
    File(File),
    /// System V's shared memory. Systems often limit it, but `ulimit -f` does not apply to it.
    Segment(c_int),
}

impl Backing {
    fn create(bytes: usize) -> io::Result<Self> {
        if bytes as u64 <= file_size_limit() {
            let file = anonymous_file(c"offload-device")?;
            return file.set_len(bytes as u64).map(|()| Self::File(file));
        }
        // SAFETY: it has no preconditions.
        match unsafe { libc::shmget(libc::IPC_PRIVATE, bytes, libc::SHM_NORESERVE | 0o600) } {
            -1 => Err(io::Error::other(format!(
                "its memory is beyond `ulimit -f`, and System V's is refused too ({}); lift that limit",
                io::Error::last_os_error()
            ))),
            id => Ok(Self::Segment(id)),
        }
    }
}

/// A mapping of all the shared memory.
pub struct Region {
    start: usize,
    bytes: usize,
}

impl Region {
    /// The size that a new region would have. The helper maps it twice, and the program needs addresses too.
    pub fn affordable_bytes() -> usize {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix("VmSize:")?.trim_end_matches("kB").trim().parse().ok());
        let used = kibibytes.unwrap_or(0_usize) << 10;
        page_floor(((address_space_limit() as usize).saturating_sub(used) / 3).min(MAX_BYTES))
    }

    /// New shared memory, at an address that is also free in a helper.
    pub fn create() -> io::Result<(Self, Backing)> {
        let bytes = Self::affordable_bytes();
        if bytes < MIN_BYTES {
            return Err(io::Error::other("there is no room for its memory; raise `ulimit -v`"));
        }
        let backing = Backing::create(bytes)?;
        let region = UNUSED_ADDRESSES.step_by(MAX_BYTES).find_map(|start| Self::map(&backing, bytes, Some(start)).ok());
        if let Backing::Segment(id) = backing {
            // SAFETY: the segment is ours. It lasts, and Linux lets the helper attach it, until nobody has it mapped.
            unsafe { libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()) };
        }
        let refusal = || {
            io::Error::other(
                "the addresses for its memory cannot be had, as under ThreadSanitizer or with addresses of under 47 bits",
            )
        };
        Ok((region.ok_or_else(refusal)?, backing))
    }

    /// `bytes` is the backing's size.
    pub(crate) fn map(backing: &Backing, bytes: usize, at: Option<usize>) -> io::Result<Self> {
        let flags = libc::MAP_SHARED | libc::MAP_NORESERVE | at.map_or(0, |_| libc::MAP_FIXED_NOREPLACE);
        let (wanted, rights) = (at.unwrap_or(0) as *mut _, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: neither call replaces another mapping.
        let start = unsafe {
            match backing {
                Backing::File(file) => libc::mmap(wanted, bytes, rights, flags, file.as_raw_fd(), 0),
                Backing::Segment(id) => libc::shmat(*id, wanted, 0),
            }
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice changes no contents. A core dump would touch every page.
        unsafe { libc::madvise(start, bytes, libc::MADV_DONTDUMP) };
        Ok(Self { start: start.expose_provenance(), bytes })
    }

    /// Its first address.
    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The channel at its start.
    #[inline]
    pub fn channel(&self) -> &Channel {
        // SAFETY: the region starts with it, and all zeros is a valid value.
        unsafe { &*std::ptr::with_exposed_provenance(self.start) }
    }

    /// The part after the channel.
    #[inline]
    pub fn device_memory(&self) -> std::ops::Range<usize> {
        self.start + page_ceil(size_of::<Channel>())..self.start + self.bytes
    }

    /// The start of device memory, which the helper hands out. It also keeps the program's blocks so far in that no index
    /// below a section's start meets the channel.
    pub fn room_for_variables(&self) -> std::ops::Range<usize> {
        let start = self.device_memory().start;
        start..self.start + page_ceil(self.bytes / 16).max(2 * (start - self.start))
    }

    /// Whether `address` is in device memory.
    #[inline]
    pub fn holds(&self, address: usize) -> bool {
        self.device_memory().contains(&address)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}

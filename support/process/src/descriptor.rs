//! Descriptors in a program that may close any of them, and reuse the numbers.

use crate::cancel::without_cancellation;
use crate::limits::file_size_limit;
use rustix::fs::{MemfdFlags, OFlags, fcntl_getfl, memfd_create};
use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

/// Runs `open` while descriptors 0 to 2 are in use. If the program had closed one of them and our file took its
/// number, the program's output would go there.
pub fn above_standard<T>(open: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    without_cancellation(|| {
        // Reading or writing one of these fails as it does on a closed descriptor.
        let placeholder = || File::options().read(true).custom_flags(libc::O_PATH).open("/").ok();
        let _taken = Vec::from_iter(std::iter::from_fn(placeholder).take_while(|file| file.as_raw_fd() <= 2));
        open()
    })
}

/// An empty file in memory, which `exec` closes.
pub fn anonymous_file(name: &CStr) -> io::Result<File> {
    above_standard(|| Ok(memfd_create(name, MemfdFlags::CLOEXEC)?.into()))
}

/// A file that stays open while the program runs. If the program closes the descriptor, its number is neither
/// used nor closed again, and the file is reopened if it still has its path.
pub struct KeptFile {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
    path: PathBuf,
    appends: bool,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl KeptFile {
    /// Takes over a file, which is best opened with [`above_standard`].
    pub fn new(mut file: File) -> io::Result<Self> {
        without_cancellation(|| {
            if file.as_raw_fd() <= 2 {
                file = above_standard(|| file.try_clone())?;
            }
            let path = std::fs::read_link(format!("/proc/thread-self/fd/{}", file.as_raw_fd())).unwrap_or_default();
            let appends = fcntl_getfl(&file)?.contains(OFlags::APPEND);
            Ok(Self { identity: identity(&file)?, file: ManuallyDrop::new(file), path, appends })
        })
    }

    fn is_same(&self, file: &File) -> bool {
        identity(file).is_ok_and(|found| found == self.identity)
    }

    /// The file. Use it at once, since the program may close the descriptor later.
    pub fn get(&mut self) -> io::Result<&File> {
        if !self.is_same(&self.file) {
            let open = || File::options().read(true).write(true).append(self.appends).open(&self.path);
            let again = above_standard(|| Ok(open().ok().filter(|file| self.is_same(file))))?;
            self.file = ManuallyDrop::new(again.ok_or(io::Error::from_raw_os_error(libc::EBADF))?);
        }
        Ok(&self.file)
    }

    /// Going beyond `ulimit -f` is an error, and not a signal.
    pub fn write_all_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        if offset + bytes.len() as u64 > file_size_limit() {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        without_cancellation(|| self.get()?.write_all_at(bytes, offset))
    }
}

impl Drop for KeptFile {
    fn drop(&mut self) {
        if self.is_same(&self.file) {
            // SAFETY: nothing uses the field after this.
            without_cancellation(|| unsafe { ManuallyDrop::drop(&mut self.file) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::fd::FromRawFd;

    /// Acts as a program that closes the descriptor and then opens another file.
    fn take_number(kept: &KeptFile, other: &File) -> File {
        // SAFETY: a `KeptFile` never again uses a descriptor that has been replaced.
        unsafe { File::from_raw_fd(libc::dup2(other.as_raw_fd(), kept.file.as_raw_fd())) }
    }

    #[test]
    fn a_number_that_the_program_has_taken_is_left_to_it() {
        let (named, other) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempfile().unwrap());
        let mut kept = KeptFile::new(named.reopen().unwrap()).unwrap();
        let first = take_number(&kept, &other);
        kept.write_all_at(b"ours", 0).unwrap();
        assert_eq!(std::fs::read(named.path()).unwrap(), b"ours");

        let second = take_number(&kept, &other);
        drop(named);
        assert_eq!(kept.write_all_at(b"ours", 0).unwrap_err().raw_os_error(), Some(libc::EBADF));
        drop(kept);
        assert_eq!([first, second].map(|file| file.metadata().unwrap().len()), [0, 0]);
    }
}

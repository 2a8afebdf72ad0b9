//! The end of the file, where chunks are added.

use super::mapping::Mapping;
use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

pub(super) struct Appender {
    /// `None` once the program has closed it.
    file: Option<File>,
    identity: (u64, u64),
    pub(super) length: u64,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl Appender {
    pub(super) fn new(file: File) -> io::Result<Self> {
        Ok(Self { identity: identity(&file)?, file: Some(file), length: 0 })
    }

    /// Some programs close all descriptors. Ours may then be the number of one of their own files.
    fn file(&mut self) -> io::Result<&File> {
        if let Some(foreign) = self.file.take_if(|file| identity(file).ok() != Some(self.identity)) {
            _ = foreign.into_raw_fd();
        }
        self.file.as_ref().ok_or(io::Error::from_raw_os_error(libc::EBADF))
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (start, end) = (self.length, self.length + bytes.len() as u64);
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the result.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
        if end > limit.rlim_cur {
            // The kernel would say so with a signal that ends the program.
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        self.file()?.write_all_at(bytes, start)?;
        self.length = end;
        Ok(())
    }

    pub(super) fn append_mapped(&mut self, bytes: &[u8]) -> io::Result<Mapping> {
        let start = self.length;
        self.append(bytes)?;
        Mapping::new(self.file()?, start, bytes.len())
    }
}

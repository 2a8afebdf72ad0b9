//! The end of the file, where chunks are added.

use super::mapping::Mapping;
use host_process::descriptor::KeptFile;
use std::fs::File;
use std::io;

pub(super) struct Appender {
    file: KeptFile,
    pub(super) length: u64,
}

impl Appender {
    pub(super) fn new(file: File) -> io::Result<Self> {
        // For `is_being_written`. The header's mapping keeps the lock even if the program closes the descriptor, and a
        // file system without locks is no reason not to record.
        _ = file.try_lock();
        Ok(Self { file: KeptFile::new(file)?, length: 0 })
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.length)?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub(super) fn append_mapped(&mut self, bytes: &[u8]) -> io::Result<Mapping> {
        let start = self.length;
        self.append(bytes)?;
        Mapping::new(self.file.get()?, start, bytes.len())
    }
}

//! Keeps two runs from recording to one name. A trace's own lock is not enough, since the file appears only at the
//! program's first event, and its process may end long before the run does.

use anyhow::{Context, Result, ensure};
use offload_trace::{Rank, family, is_being_written};
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// An empty, locked file beside the trace: `.TRACE.lock`, or `.TRACE.lock.rank3`. Dropping this deletes it.
pub(super) struct NameLock {
    path: PathBuf,
    file: File,
}

impl NameLock {
    pub(super) fn take(trace: &Path, rank: Option<Rank>) -> Result<Self> {
        let name = [".".as_ref(), trace.file_name().unwrap_or_default(), ".lock".as_ref()];
        let base = trace.with_file_name(OsString::from_iter(name));
        let own = family::candidates(&base, rank.map(|rank| rank.number)).next().expect("the names never run out");
        let lock = Self::try_lock(&own).with_context(|| format!("cannot make a file beside {}", trace.display()))?;
        // The other ranks of this job have theirs too.
        let is_other_run = |other: &family::Member| {
            let is_of_this_job = rank.zip(other.rank).is_some_and(|(own, other)| other < own.count);
            other.path != own && !is_of_this_job && is_being_written(&other.path)
        };
        let has_other_run = family::members(&base).unwrap_or_default().iter().any(is_other_run);
        ensure!(
            lock.is_some() && !has_other_run,
            "another `offload record` is recording to {}; wait for it, or name another file with -o",
            trace.display()
        );
        Ok(lock.expect("that was checked"))
    }

    /// `None` if another process has it. A file system without locks is no reason not to record.
    fn try_lock(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let file = File::options().append(true).create(true).open(path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Ok(None);
            }
            // Its last owner may have deleted it between the two calls.
            let inode = file.metadata()?.ino();
            if path.metadata().is_ok_and(|named| named.ino() == inode) {
                return Ok(Some(Self { path: path.to_owned(), file }));
            }
        }
    }
}

impl Drop for NameLock {
    fn drop(&mut self) {
        // One with contents is somebody's own file.
        if self.file.metadata().is_ok_and(|file| file.len() == 0) {
            _ = fs::remove_file(&self.path);
        }
    }
}

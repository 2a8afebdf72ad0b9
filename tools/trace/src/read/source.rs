//! Where a trace's bytes are.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// A file is open only while it is being read, since a run can have more ranks than a process has descriptors.
pub(super) enum Source {
    Path(PathBuf),
    Memory(Vec<u8>),
}

pub(super) enum Input<'a> {
    File(File),
    Memory(&'a [u8]),
}

impl Source {
    pub(super) fn open(&self) -> io::Result<Input<'_>> {
        match self {
            Self::Memory(bytes) => Ok(Input::Memory(bytes)),
            Self::Path(path) if path.metadata()?.is_file() => File::open(path).map(Input::File),
            Self::Path(path) if path.is_dir() => Err(io::Error::other("it is a folder")),
            Self::Path(_) => Err(io::Error::other("it is a pipe or a device; save the trace to a file first")),
        }
    }
}

impl Input<'_> {
    pub(super) fn len(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata()?.len()),
            Self::Memory(bytes) => Ok(bytes.len() as u64),
        }
    }

    pub(super) fn read(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(into, offset),
            Self::Memory(bytes) => {
                let part = bytes.get(offset as usize..).and_then(|rest| rest.get(..into.len()));
                part.map(|part| into.copy_from_slice(part)).ok_or(ErrorKind::UnexpectedEof.into())
            }
        }
    }
}

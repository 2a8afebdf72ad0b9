//! `LIBOMPTARGET_PROFILE=FILE`: a Chrome trace, made from an ordinary one when the process ends.

use crate::recording;
use frontend::line;
use offload_analysis::{Run, chrome};
use offload_trace::family;
use std::error::Error;
use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

pub(crate) struct Profile {
    pub(crate) path: PathBuf,
    /// Locked while this process lives, which is how its children know to take other names.
    output: File,
    pub(crate) trace: Option<File>,
}

pub(crate) fn path() -> Option<PathBuf> {
    recording::path_in("LIBOMPTARGET_PROFILE")
}

impl Profile {
    /// `None` if none is wanted, or after a warning.
    pub(crate) fn claim(rank: Option<u32>) -> Option<Self> {
        let attempt = |path: PathBuf| match File::options().append(true).create(true).open(&path) {
            Ok(output) if matches!(output.try_lock(), Err(TryLockError::WouldBlock)) => None,
            Ok(output) => Some(Some(Self { path, output, trace: None })),
            Err(error) => {
                line(format_args!("warning: LIBOMPTARGET_PROFILE names {}, which fails: {error}", path.display()));
                Some(None)
            }
        };
        family::candidates(&path()?, rank).find_map(attempt)?
    }

    /// A file without a name, on the disk that the user chose for the profile.
    pub(crate) fn scratch(&self) -> io::Result<File> {
        let (path, file) = family::create(&self.path.with_added_extension("trace"), None)?;
        std::fs::remove_file(path).map(|()| file)
    }

    pub(crate) fn write(&self) {
        let convert = |trace: &File| -> Result<(), Box<dyn Error>> {
            let run = Run::of_files([format!("/proc/self/fd/{}", trace.as_raw_fd()).into()])?;
            self.output.set_len(0)?;
            Ok(chrome::write(&run, &self.output)?)
        };
        if let Some(Err(error)) = self.trace.as_ref().map(convert) {
            line(format_args!("warning: the profile {} is not whole: {error}", self.path.display()));
        }
    }
}

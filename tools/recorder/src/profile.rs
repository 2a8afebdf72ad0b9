//! `LIBOMPTARGET_PROFILE=FILE`: a Chrome trace, made from an ordinary one when the process ends.

use crate::settings;
use frontend::{line, lock};
use host_process::descriptor::{KeptFile, above_standard};
use offload_analysis::output::{folder_of, is_stream};
use offload_analysis::{Run, chrome};
use offload_trace::family;
use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Mutex;

pub(crate) struct Profile {
    pub(crate) path: PathBuf,
    /// Locked while this process lives, which is how its children know to take other names. `None` for a pipe or device.
    lock_file: Option<KeptFile>,
    pub(crate) trace: Option<Mutex<KeptFile>>,
}

impl Profile {
    /// `None` if none is wanted, or after a warning.
    pub(crate) fn open(rank: Option<u32>) -> Option<Self> {
        let base = settings::profile_path()?;
        if is_stream(&base) {
            return Some(Self { path: base, lock_file: None, trace: None });
        }
        let attempt = |path: PathBuf| {
            let open = || File::options().append(true).create(true).open(&path);
            let file = chrome::KIND.may_replace(&path).and_then(|()| above_standard(open));
            if file.as_ref().is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock))) {
                return None;
            }
            let file = file.and_then(KeptFile::new).inspect_err(|error| {
                line(format_args!("warning: LIBOMPTARGET_PROFILE names {}, which fails: {error}", path.display()));
            });
            Some(file.ok().map(|file| Self { path, lock_file: Some(file), trace: None }))
        };
        family::candidates(&base, rank).find_map(attempt)?
    }

    /// A file without a name, on the disk that the user chose for the profile.
    pub(crate) fn scratch(&self) -> io::Result<File> {
        let folder = if self.lock_file.is_some() { folder_of(&self.path).to_owned() } else { std::env::temp_dir() };
        above_standard(|| tempfile::tempfile_in(folder))
    }

    pub(crate) fn write(&self) {
        let Some(trace) = &self.trace else { return };
        let convert = || {
            let mut trace = lock(trace);
            let trace =
                trace.get().map_err(|_| io::Error::other("the program has closed the descriptor of its events"))?;
            let run = Run::of_files([format!("/proc/thread-self/fd/{}", trace.as_raw_fd()).into()]);
            run.and_then(|run| chrome::KIND.write(&self.path, |out| chrome::write(&run, out))).map_err(io::Error::other)
        };
        if let Err(error) = above_standard(convert) {
            line(format_args!("warning: the profile {} is not written: {error}", self.path.display()));
        }
    }
}

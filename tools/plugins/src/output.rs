//! Where the log and the summary go: standard error, or a file that any number of processes add to.

use crate::names::shown;
use frontend::sync::{Mutex, lock_to_give};
use host_process::descriptor::{KeptFile, above_standard};
use host_process::file_size_limit;
use host_process::fork::Generation;
use offload_trace::Rank;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// What each line starts with, as it does from [`frontend::line`].
const PREFIX: &str = "offload: ";

pub(crate) struct Output {
    rank: Option<u32>,
    file: Option<NamedFile>,
}

struct NamedFile {
    setting: &'static str,
    /// The program may change its folder later.
    folder: PathBuf,
    pattern: OsString,
    /// The process that has opened it, and the file unless that has failed.
    opened: Mutex<Option<(Generation, Option<KeptFile>)>>,
}

impl Output {
    pub(crate) fn standard_error() -> Self {
        Self { rank: Rank::from_environment().map(|rank| rank.number), file: None }
    }

    /// The file that `setting` names, if it is set. It is opened at the first write.
    pub(crate) fn named_by(setting: &'static str) -> Self {
        let pattern = std::env::var_os(setting).filter(|pattern| !pattern.as_bytes().trim_ascii().is_empty());
        let folder = std::env::current_dir().unwrap_or_default();
        let file = pattern.map(|pattern| NamedFile { setting, folder, pattern, opened: Mutex::new(None) });
        Self { file, ..Self::standard_error() }
    }

    /// Tells this process's lines from those of others.
    pub(crate) fn process(&self) -> String {
        let id = std::process::id();
        self.rank.map_or_else(|| format!("pid {id}"), |rank| format!("rank {rank} pid {id}"))
    }

    /// Writes whole lines, so that they do not mix with those of other threads and processes.
    pub(crate) fn write(&self, lines: &[String]) {
        if !self.file.as_ref().is_some_and(|file| file.try_write(lines, self.rank.unwrap_or(0))) {
            lines.iter().for_each(frontend::line);
        }
    }
}

impl NamedFile {
    /// After a failure, which gets one warning, it always gives false.
    fn try_write(&self, lines: &[String], rank: u32) -> bool {
        let text = String::from_iter(lines.iter().flat_map(|line| [PREFIX, line, "\n"]));
        let path = || self.folder.join(expand(self.pattern.as_bytes(), rank, std::process::id()));
        let mut opened = lock_to_give(&self.opened);
        let file = match opened.take().filter(|(generation, _)| generation.is_current()) {
            Some((_, file)) => file.map(Ok),
            None => Some(open(&path())),
        };
        let outcome = file.map(|file| file.and_then(|mut file| append(file.get()?, &text).map(|()| file)));
        let file = outcome.and_then(|outcome| outcome.inspect_err(|error| self.warn(&path(), error)).ok());
        opened.insert((Generation::current(), file)).1.is_some()
    }

    fn warn(&self, path: &Path, error: &io::Error) {
        let (setting, path) = (self.setting, shown(&path.to_string_lossy()));
        frontend::line(format_args!("warning: {setting}: cannot add to {path}: {error}; using standard error instead"));
    }
}

/// Replaces `%r` by the rank, `%p` by the process id, and `%%` by `%`.
fn expand(pattern: &[u8], rank: u32, process: u32) -> OsString {
    let (mut path, mut rest) = (Vec::new(), pattern);
    loop {
        let (part, after) = match rest {
            [] => return OsString::from_vec(path),
            [b'%', b'r', after @ ..] => (rank.to_string().into_bytes(), after),
            [b'%', b'p', after @ ..] => (process.to_string().into_bytes(), after),
            [b'%', byte @ b'%', after @ ..] | [byte, after @ ..] => (vec![*byte], after),
        };
        path.extend(part);
        rest = after;
    }
}

/// Refuses a file that has something else in it, since a mistyped name must not spoil a user's work.
fn open(path: &Path) -> io::Result<KeptFile> {
    above_standard(|| {
        // Not for reading too, which would hide from a pipe that its reader has gone.
        let file = File::options().append(true).create(true).open(path)?;
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|own| path.starts_with(own));
        let mut start = Vec::new();
        if file.metadata()?.is_file() && !is_descriptor {
            File::open(path)?.take(PREFIX.len() as u64).read_to_end(&mut start)?;
        }
        if !PREFIX.as_bytes().starts_with(&start) {
            return Err(io::Error::other("it exists, and is neither a log nor a summary"));
        }
        KeptFile::new(file)
    })
}

/// Going beyond `ulimit -f` is an error, and not a signal.
fn append(mut file: &File, text: &str) -> io::Result<()> {
    let found = file.metadata()?;
    if found.is_file() && found.len() + text.len() as u64 > file_size_limit() {
        return Err(ErrorKind::FileTooLarge.into());
    }
    file.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_rank_and_the_process_are_filled_in() {
        assert_eq!(expand(b"%r/a.%p.%%p.%x%", 3, 41), "3/a.41.%p.%x%");
    }
}

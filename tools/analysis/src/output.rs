//! Writes a result to a file. It replaces only an earlier result of its kind, and a failure leaves what was there.

use crate::{Error, Result};
use host_process::file_size_limit;
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A kind of file, which is known by its first bytes.
#[derive(Clone, Copy)]
pub struct Kind {
    /// What it is called, with its article.
    pub name: &'static str,
    /// Whether a file that starts with this text is one. It gets up to 1 KiB.
    pub has_start: fn(&str) -> bool,
}

impl Kind {
    /// Whether `path` is a file of this kind.
    pub fn matches(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(1024).read_to_end(&mut start)?;
        Ok((self.has_start)(&String::from_utf8_lossy(&start)))
    }

    /// Says why an output of this kind must not go to `path`, if that is so.
    pub fn may_replace(self, path: &Path) -> io::Result<()> {
        let existing = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return folder_of(path).metadata().map(drop),
            other => other?,
        };
        let found = if existing.is_dir() {
            "it is a folder".to_owned()
        } else if existing.file_type().is_block_device() {
            "it is a disk".to_owned()
        } else if is_stream(path) || existing.len() == 0 || self.matches(path)? {
            return Ok(());
        } else if offload_trace::is_trace(path) {
            "it is a trace, which the output would replace".to_owned()
        } else {
            format!("it exists and is not {}", self.name)
        };
        Err(io::Error::new(ErrorKind::AlreadyExists, format!("{found}; name another file")))
    }

    /// Like [`Self::may_replace`], and proves that the file can be written. It is for use before a long run.
    pub fn probe(self, path: &Path) -> io::Result<()> {
        self.may_replace(path)?;
        if is_stream(path) { Ok(()) } else { Draft::begin(path).map(drop) }
    }

    /// Writes a file of this kind.
    pub fn write<T>(self, path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        self.may_replace(path)?;
        if is_stream(path) {
            // Appending leaves alone what others write to the same place.
            return write(&mut File::options().append(true).open(path)?);
        }
        let mut draft = Draft::begin(path)?;
        let result = write(&mut draft)?;
        // Writing can take minutes.
        self.may_replace(path)?;
        draft.commit().map(|()| result).map_err(Error::Output)
    }
}

/// The folder that `path` is in, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether `path` is a device, a pipe, or a name for an open descriptor such as `/dev/stdout`.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = |link: PathBuf| {
        folder_of(&link).canonicalize().is_ok_and(|folder| folder.starts_with("/proc") && folder.ends_with("fd"))
    };
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) || links(path).any(is_descriptor)
}

/// `path`, and then what each symbolic link leads to. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS)
}

/// Makes hidden files and folders, which are deleted unless they are kept.
pub fn drafts(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".offload-").permissions(Permissions::from_mode(mode));
    builder
}

/// A temporary file that is renamed to its target once it is complete.
struct Draft {
    file: tempfile::NamedTempFile,
    target: PathBuf,
    /// What `ulimit -f` still allows. Going beyond that would raise a signal.
    room: u64,
}

impl Draft {
    fn begin(path: &Path) -> io::Result<Self> {
        let target = links(path).last().unwrap_or_default();
        let file = drafts(0o666).tempfile_in(folder_of(&target)).or_else(|failure| {
            // A file can be writable in a folder that is not.
            File::options().write(true).open(&target).map_err(|_| io::Error::from(failure.kind()))?;
            drafts(0o600).tempfile()
        })?;
        if let Ok(earlier) = target.metadata() {
            _ = file.as_file().set_permissions(earlier.permissions());
        }
        Ok(Self { file, target, room: file_size_limit() })
    }

    /// A file that cannot be renamed over, such as one that is mounted into a container, is rewritten.
    fn commit(self) -> io::Result<()> {
        let Err(mut failure) = self.file.persist(&self.target) else { return Ok(()) };
        let mut target = File::options().write(true).truncate(true).open(&self.target).map_err(|_| failure.error)?;
        failure.file.rewind()?;
        io::copy(&mut failure.file, &mut target).map(drop)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or(ErrorKind::FileTooLarge)?;
        self.file.as_file_mut().write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

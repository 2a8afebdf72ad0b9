//! Writes results so that a failure leaves what was there before, and nothing else is ever replaced.

use anyhow::{Context, Result, ensure};
use offload_analysis::Error;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn draft(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".offload-").permissions(Permissions::from_mode(mode));
    builder
}

/// A trace that cannot be read says so itself.
fn explain(error: Error, path: &Path) -> anyhow::Error {
    match error {
        Error::Trace { .. } | Error::NoOtf2(_) => error.into(),
        _ => anyhow::Error::new(error).context(format!("cannot write {}", path.display())),
    }
}

/// `-` is standard output. `None` if that was closed early.
pub(crate) fn file<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T, Error>) -> Result<Option<T>> {
    ensure!(!offload_trace::is_trace(path), "{} is a trace, which the output would replace", path.display());
    let attempt = || match path.metadata() {
        _ if path == "-" => write(&mut io::stdout().lock()),
        Ok(existing) if !existing.is_file() => write(&mut File::options().write(true).open(path)?),
        _ => {
            let path = path.canonicalize().unwrap_or(path.to_owned());
            folder_of(&path).metadata()?;
            let mut draft = draft(0o666).tempfile_in(folder_of(&path))?;
            let result = write(draft.as_file_mut())?;
            draft.persist(path).map(|_| result).map_err(|failure| failure.error.into())
        }
    };
    match attempt() {
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(None),
        outcome => outcome.map(Some).map_err(|error| explain(error, path)),
    }
}

/// An existing folder is replaced only if each of its entries is one of `own`.
pub(crate) fn folder(path: &Path, own: &[&str], write: impl FnOnce(&Path) -> Result<(), Error>) -> Result<()> {
    if path.exists() {
        let entries =
            path.read_dir().with_context(|| format!("the output is a folder, and {} is not", path.display()))?;
        let is_replaceable = entries.flatten().all(|entry| own.iter().any(|name| entry.file_name() == *name));
        ensure!(is_replaceable, "{} has other files in it; name a new or empty folder", path.display());
    }
    let attempt = || {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        folder_of(&path).metadata()?;
        let draft = draft(0o777).tempdir_in(folder_of(&path))?;
        write(draft.path())?;
        fs::create_dir_all(&path)?;
        for name in own {
            // The old one goes away with the draft.
            _ = fs::rename(path.join(name), draft.path().join(name).with_added_extension("old"));
            fs::rename(draft.path().join(name), path.join(name))?;
        }
        Ok(())
    };
    attempt().map_err(|error| explain(error, path))
}

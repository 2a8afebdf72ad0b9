//! The commands' results on disk. Each replaces only an earlier one of its kind, and a failure leaves what was there.

use anyhow::{Context, Result, ensure};
use offload_analysis::output::{Kind, drafts, folder_of};
use offload_analysis::{Error, otf2};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// A trace that cannot be read says so itself.
fn explain(error: Error, path: &Path) -> anyhow::Error {
    match error {
        Error::Trace { .. } | Error::NoOtf2(_) => error.into(),
        _ => anyhow::Error::new(error).context(format!("cannot write {}", path.display())),
    }
}

/// `-` is standard output. `None` if that was closed early.
pub(crate) fn file<T>(
    path: &Path,
    kind: Kind,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<Option<T>> {
    match if path == "-" { write(&mut io::stdout().lock()) } else { kind.write(path, write) } {
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(None),
        outcome => outcome.map(Some).map_err(|error| explain(error, path)),
    }
}

/// The folder must be new or empty, or hold an earlier archive and nothing else.
pub(crate) fn archive(path: &Path, write: impl FnOnce(&Path) -> Result<(), Error>) -> Result<()> {
    if path.exists() {
        let mut entries =
            path.read_dir().with_context(|| format!("the output is a folder, and {} is not", path.display()))?;
        let is_replaceable = entries.next().is_none() || otf2::is_own_archive(path).unwrap_or(false);
        ensure!(is_replaceable, "{} has other files in it; name a new or empty folder", path.display());
    }
    let attempt = || {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        folder_of(&path).metadata()?;
        let temporary = drafts(0o777).tempdir_in(folder_of(&path))?;
        write(temporary.path())?;
        fs::create_dir_all(&path)?;
        for name in otf2::ENTRIES {
            // The old one goes away with the temporary folder.
            _ = fs::rename(path.join(name), temporary.path().join(name).with_added_extension("old"));
            fs::rename(temporary.path().join(name), path.join(name))?;
        }
        Ok(())
    };
    attempt().map_err(|error| explain(error, path))
}

/// Makes going beyond `ulimit -f` an error, which names the file and leaves nothing behind, and not a fatal signal.
pub(crate) fn survive_file_size_limit() {
    // Unlike ignoring the signal, a handler is not passed on to the program.
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the handler has the type that is asked for.
    unsafe {
        if libc::signal(libc::SIGXFSZ, do_nothing as *const () as usize) == libc::SIG_IGN {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        }
    }
}

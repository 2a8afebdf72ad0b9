//! Keeps two runs from recording to one name. A trace's own lock is not enough, since the file appears only at the
//! program's first event, and its process may end long before the run does.
//!
//! The ranks of a launcher that is not known look like several runs. The first of them takes the name, and the others
//! join it.

use anyhow::{Context, Result, bail};
use offload_trace::{Process, Rank, family, is_being_written};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The ranks of one job start within this time.
const START_OF_JOB: Duration = Duration::from_secs(60);
/// How long to wait for a word from the maker of a file that is not seen to be locked.
const PATIENCE: Duration = Duration::from_secs(5);
const MAGIC: &str = "offload record\n";

pub(super) enum Claim {
    Own(NameLock),
    /// Another process of the same job has the name, and has cleared it.
    Joined,
}

/// A locked file beside the trace: `.TRACE.lock`, or `.TRACE.lock.rank3`. Dropping this deletes it.
pub(super) struct NameLock {
    path: PathBuf,
    file: File,
}

/// What a lock's file says once its owner has cleared the name.
struct Owner {
    host: String,
    program: String,
}

impl Owner {
    fn current(program: &OsStr) -> Self {
        Self { host: Process::current().host, program: program.to_string_lossy().into_owned() }
    }

    /// Waits until it has announced itself. `None` unless it has taken the lock just now.
    fn recent(lock: &Path, patience: Duration) -> Option<Self> {
        let start = Instant::now();
        loop {
            let age = lock.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            let text = fs::read_to_string(lock).ok().filter(|_| age < START_OF_JOB)?;
            if !text.is_empty() || age.max(start.elapsed()) > patience {
                let (host, program) = text.strip_prefix(MAGIC)?.split_once('\n')?;
                return Some(Self { host: host.to_owned(), program: program.to_owned() });
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

enum Attempt {
    Taken(NameLock),
    Held,
    /// The file was there, and this machine knows of no lock on it. A file system may have none, or keep each node's apart.
    Left(NameLock, Locks),
}

#[derive(PartialEq, Eq)]
enum Locks {
    Work,
    Unsupported,
}

impl NameLock {
    pub(super) fn claim(trace: &Path, rank: Option<Rank>, program: &OsStr) -> Result<Claim> {
        let name = [".".as_ref(), trace.file_name().unwrap_or_default(), ".lock".as_ref()];
        let base = trace.with_file_name(OsString::from_iter(name));
        let own = family::candidates(&base, rank.map(|rank| rank.number)).next().expect("the names never run out");
        let attempt = Self::attempt(&own).with_context(|| format!("cannot make a file beside {}", trace.display()))?;
        let this = Owner::current(program);
        // No launcher gives its ranks the user's terminal for their errors.
        let fellow = |patience| {
            let owner = (!io::stderr().is_terminal()).then(|| Owner::recent(&own, patience)).flatten();
            owner.filter(|owner| owner.program == this.program)
        };
        let lock = match attempt {
            Attempt::Held if fellow(START_OF_JOB).is_some() => return Ok(Claim::Joined),
            Attempt::Held => None,
            // A known rank's lock that nobody holds is that of a job that was killed.
            Attempt::Left(lock, locks)
                if rank.is_none()
                    && fellow(PATIENCE).is_some_and(|owner| owner.host != this.host || locks == Locks::Unsupported) =>
            {
                lock.leave();
                return Ok(Claim::Joined);
            }
            Attempt::Left(lock, _) | Attempt::Taken(lock) => Some(lock),
        };
        // The other ranks of this job have theirs too. Only the first searches the folder.
        let is_other_run = |other: &family::Member| {
            let is_of_this_job = rank.zip(other.rank).is_some_and(|(own, other)| own.may_have(other));
            other.path != own && !is_of_this_job && is_being_written(&other.path)
        };
        let others = match rank {
            Some(Rank { number: 1.., .. }) => vec![family::Member { rank: None, path: base }],
            _ => family::members(&base).unwrap_or_default(),
        };
        match lock.filter(|_| !others.iter().any(is_other_run)) {
            Some(lock) => Ok(Claim::Own(lock)),
            None => bail!(
                "another `offload record` is recording to {}; wait for it, or name another file with -o",
                trace.display()
            ),
        }
    }

    fn attempt(path: &Path) -> io::Result<Attempt> {
        loop {
            let open = |is_new| File::options().append(true).create_new(is_new).open(path);
            let (file, is_new) = match open(true) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => match open(false) {
                    Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => continue,
                    file => (file?, false),
                },
                file => (file?, true),
            };
            // Whoever made the file gets to lock it first.
            if !is_new && file.metadata()?.len() == 0 {
                Owner::recent(path, PATIENCE);
            }
            let locks = match file.try_lock() {
                Ok(()) => Locks::Work,
                Err(TryLockError::WouldBlock) => return Ok(Attempt::Held),
                Err(TryLockError::Error(_)) => Locks::Unsupported,
            };
            // Its last owner may have deleted it between the two calls.
            let inode = file.metadata()?.ino();
            if path.metadata().is_ok_and(|named| named.ino() == inode) {
                let lock = Self { path: path.to_owned(), file };
                return Ok(if is_new { Attempt::Taken(lock) } else { Attempt::Left(lock, locks) });
            }
        }
    }

    /// Lets others of the same job join.
    pub(super) fn announce(&self, program: &OsStr) {
        let Owner { host, program } = Owner::current(program);
        if self.is_ours() {
            _ = self
                .file
                .set_len(0)
                .and_then(|()| (&self.file).write_all(format!("{MAGIC}{host}\n{program}").as_bytes()));
        }
    }

    /// Gives it up without deleting the file.
    fn leave(mut self) {
        self.path.clear();
    }

    /// One with other contents is somebody's own file.
    fn is_ours(&self) -> bool {
        fs::read(&self.path).is_ok_and(|text| text.is_empty() || text.starts_with(MAGIC.as_bytes()))
    }
}

impl Drop for NameLock {
    fn drop(&mut self) {
        if self.is_ours() {
            _ = fs::remove_file(&self.path);
        }
    }
}

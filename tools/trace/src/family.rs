//! The names of a run's files. Each process has its own: `TRACE`, or `TRACE.rank3` in a parallel job. One that finds
//! that name taken adds `.pid4711` to it, and then `-2`, `-3` and so on. A rank's further files are listed in its
//! index, `.TRACE.index3`, so that the ranks of a large job need not each search a shared folder.

use host_process::descriptor::above_standard;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The variable that tells the recorder where to write.
pub const VARIABLE: &str = "OFFLOAD_TRACE";
/// If it is 1, the recorder asks for buffer records even where the callbacks have the same times.
pub const BUFFERS_VARIABLE: &str = "OFFLOAD_TRACE_BUFFERS";
/// How many callers the recorder keeps of each construct and routine.
pub const CALLERS_VARIABLE: &str = "OFFLOAD_TRACE_CALLERS";
/// If it is 1, the recorder hashes the bytes of transfers.
pub const ADVISE_VARIABLE: &str = "OFFLOAD_TRACE_ADVISE";
/// If it is 1, the recorder hears every language as a plugin, and is no OMPT or acc_prof tool.
pub const PLUGIN_EVENTS_VARIABLE: &str = "OFFLOAD_TRACE_PLUGIN_EVENTS";
/// When the recording is to start, in nanoseconds since 1970.
pub const FROM_VARIABLE: &str = "OFFLOAD_TRACE_FROM";
/// How many nanoseconds it is to last.
pub const DURATION_VARIABLE: &str = "OFFLOAD_TRACE_DURATION";
/// If it is 1, the recording is paused until the program starts it.
pub const PAUSED_VARIABLE: &str = "OFFLOAD_TRACE_PAUSED";

/// One file of a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// The rank in its name.
    pub rank: Option<u32>,
    /// Where it is.
    pub path: PathBuf,
}

/// The names that the calling process may take, best first.
pub fn candidates(base: &Path, rank: Option<u32>) -> impl Iterator<Item = PathBuf> {
    let (rank, process) = (rank.map(|rank| format!(".rank{rank}")).unwrap_or_default(), std::process::id());
    (0..).map(move |attempt| {
        let mut name = base.as_os_str().to_owned();
        name.push(match attempt {
            0 => rank.clone(),
            1 => format!("{rank}.pid{process}"),
            _ => format!("{rank}.pid{process}-{attempt}"),
        });
        name.into()
    })
}

/// Makes a new file for the calling process. It never takes over one that exists.
pub fn create(base: &Path, rank: Option<u32>) -> io::Result<(PathBuf, File)> {
    let attempt = |(number, path): (usize, PathBuf)| {
        let enter = |rank| above_standard(|| File::options().append(true).create(true).open(index(base, rank)));
        let line = [&path.as_os_str().as_bytes()[base.as_os_str().len()..], b"\n"].concat();
        // The entry comes first, since a file without one counts as an earlier run's.
        let entered = rank.filter(|_| number > 0).map_or(Ok(()), |rank| enter(rank)?.write_all(&line));
        match entered.and_then(|()| above_standard(|| File::create_new(&path))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
            outcome => Some(outcome.map(|file| (path, file))),
        }
    };
    candidates(base, rank).enumerate().find_map(attempt).expect("the names never run out")
}

/// The file that lists the endings of a rank's further files.
pub fn index(base: &Path, rank: u32) -> PathBuf {
    let ending = OsString::from(format!(".index{rank}"));
    base.with_file_name(OsString::from_iter([".".as_ref(), base.file_name().unwrap_or_default(), &*ending]))
}

/// The files of one rank of the run that was recorded to `base`. It does not search the folder.
pub fn of_rank(base: &Path, rank: u32) -> Vec<PathBuf> {
    let (listed, plain) = (fs::read_to_string(index(base, rank)).unwrap_or_default(), format!(".rank{rank}"));
    let is_own = |ending: &&str| rank_in(ending.as_ref(), "".as_ref()) == Some(Some(rank));
    let endings = std::collections::BTreeSet::from_iter(listed.lines().filter(is_own).chain([&*plain]));
    let path = |ending: &str| PathBuf::from(OsString::from_iter([base.as_os_str(), ending.as_ref()]));
    endings.into_iter().map(path).filter(|path| path.symlink_metadata().is_ok()).collect()
}

/// The files of the run that was recorded to `base`, by rank.
pub fn members(base: &Path) -> io::Result<Vec<Member>> {
    let Some(stem) = base.file_name() else { return Ok(Vec::new()) };
    let folder = base.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut members = Vec::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name();
        members.extend(rank_in(&name, stem).map(|rank| Member { rank, path: base.with_file_name(name) }));
    }
    members.sort();
    Ok(members)
}

/// The name that a file's run was recorded to, as far as the file's own name tells.
pub fn base_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default();
    let mut stems = (1..name.len()).map(|end| OsStr::from_bytes(&name.as_bytes()[..end]));
    stems.find(|stem| rank_in(name, stem).is_some()).map_or(path.to_owned(), |stem| path.with_file_name(stem))
}

/// `None` if the name is not of the family.
fn rank_in(name: &OsStr, stem: &OsStr) -> Option<Option<u32>> {
    let mut rest = str::from_utf8(name.as_bytes().strip_prefix(stem.as_bytes())?).ok()?;
    let mut take = |prefix| {
        let digits = rest.strip_prefix(prefix)?;
        let (number, after) = digits.split_at(digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len()));
        let number = number.parse::<u32>().ok()?;
        rest = after;
        Some(number)
    };
    let rank = take(".rank");
    if take(".pid").is_some() {
        take("-");
    }
    rest.is_empty().then_some(rank)
}

//! Carries findings from a program's processes to the command.
//!
//! Each process has a file of lines, which is kept up to date, since the process may end at any moment. A line is a
//! count of fixed width and then fields, with tabs between.

use crate::finding::{Finding, Frame, Kind, Severity};
use host_process::descriptor::{KeptFile, above_standard};
use host_process::fork::Generation;
use offload_trace::Rank;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;

/// The variable that turns checking on, and names the folder for the files.
pub const FOLDER_SETTING: &str = "OFFLOAD_CHECK_FOLDER";

/// A line of a file, without its count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Line {
    /// What the checks met.
    Entry(Entry),
    /// Why work that is meant for a device ran on the host, where nothing is checked.
    LeftToHost(String),
    /// The process has code for a device, whether it ran any or not.
    DeviceCode,
    /// The process got as far as its exit handlers.
    Exit,
    /// A finding, and the calls that led to it, from the innermost outwards.
    Called(Finding, Vec<Frame>),
    /// A check looked at only a part of something. The text says what, and the count how often.
    Sampled(String),
    /// Why the host's own accesses were not checked.
    HostUnwatched(String),
    /// The process is this rank of a job. It comes first in its file.
    Rank(Rank),
}

impl Line {
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Entry(entry) => entry.key(),
            Self::Called(finding, callers) => format!("{}\0{}\0{callers:?}", finding.key(), finding.accessed_at),
            _ => self.encode(),
        }
    }

    pub(crate) fn encode(&self) -> String {
        match self {
            Self::Entry(entry) => entry.encode(),
            Self::LeftToHost(reason) => join(&["host", reason]),
            Self::DeviceCode => join(&["code"]),
            Self::Exit => join(&["exit"]),
            Self::Called(finding, callers) => {
                let frames = callers.iter().flat_map(|frame| [&*frame.function, &frame.site]);
                join(&Vec::from_iter(["called"].into_iter().chain(fields_of(finding)).chain(frames)))
            }
            Self::Sampled(what) => join(&["sampled", what]),
            Self::HostUnwatched(reason) => join(&["host-unwatched", reason]),
            Self::Rank(rank) => format!("rank\t{}\t{}", rank.number, rank.count),
        }
    }

    /// Reads a line, and gives its count too.
    pub fn decode(text: &str) -> Option<(Self, u64)> {
        let (count, fields) = text.split_once('\t')?;
        let line = match Vec::from_iter(fields.split('\t'))[..] {
            ["host", reason] => Self::LeftToHost(reason.to_owned()),
            ["code"] => Self::DeviceCode,
            ["exit"] => Self::Exit,
            ["called", ref fields @ ..] => {
                let (finding, frames) = fields.split_first_chunk()?;
                let frame = |&[function, site]: &[&str; 2]| Frame { function: function.into(), site: site.into() };
                Self::Called(finding_of(*finding)?, frames.as_chunks().0.iter().map(frame).collect())
            }
            ["host-unwatched", reason] => Self::HostUnwatched(reason.to_owned()),
            ["sampled", what] => Self::Sampled(what.to_owned()),
            ["rank", number, count] => {
                Self::Rank(Rank { number: number.parse().ok()?, count: count.parse().ok()?, on_node: None })
            }
            _ => Self::Entry(Entry::decode(text)?.0),
        };
        Some((line, count.parse().ok()?))
    }
}

impl From<Entry> for Line {
    fn from(entry: Entry) -> Self {
        Self::Entry(entry)
    }
}

fn join(fields: &[&str]) -> String {
    Vec::from_iter(fields.iter().map(|field| field.replace(['\t', '\n'], " "))).join("\t")
}

fn fields_of(finding: &Finding) -> [&str; 9] {
    let Finding { kind, severity, construct, site, variable, mapped_at, accessed_at, message, fix } = finding;
    [kind.name(), severity.name(), construct, site, variable, mapped_at, accessed_at, message, fix]
}

fn finding_of([kind, severity, texts @ ..]: [&str; 9]) -> Option<Finding> {
    let kind = Kind::named(kind)?;
    let severity = [Severity::Error, Severity::Warning].into_iter().find(|known| known.name() == severity)?;
    let [construct, site, variable, mapped_at, accessed_at, message, fix] = texts.map(str::to_owned);
    Some(Finding { kind, severity, construct, site, variable, mapped_at, accessed_at, message, fix })
}

/// A kernel, a note or a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A kernel ran on an isolated device.
    WatchedKernel,
    /// A kernel ran in the program's own process.
    UnwatchedKernel,
    /// Why a check is not made.
    Note(String),
    /// A mistake.
    Finding(Finding),
}

impl Entry {
    /// Entries with the same key are counted together.
    pub fn key(&self) -> String {
        if let Self::Finding(finding) = self { finding.key() } else { self.encode() }
    }

    fn encode(&self) -> String {
        let fields = match self {
            Self::WatchedKernel => vec!["watched"],
            Self::UnwatchedKernel => vec!["unwatched"],
            Self::Note(text) => vec!["note", text],
            Self::Finding(finding) => fields_of(finding).into(),
        };
        join(&fields)
    }

    /// Reads a line, and gives its count too.
    pub fn decode(line: &str) -> Option<(Self, u64)> {
        let (count, fields) = line.split_once('\t')?;
        let entry = match Vec::from_iter(fields.split('\t'))[..] {
            ["watched"] => Self::WatchedKernel,
            ["unwatched"] => Self::UnwatchedKernel,
            ["note", text] => Self::Note(text.to_owned()),
            ref fields => Self::Finding(finding_of(fields.try_into().ok()?)?),
        };
        Some((entry, count.parse().ok()?))
    }
}

pub(crate) struct Log {
    folder: PathBuf,
    /// With the process that it is for.
    file: Option<(KeptFile, Generation)>,
    end: u64,
    /// The position and count of each key.
    known: FxHashMap<String, (u64, u64)>,
}

impl Log {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, file: None, end: 0, known: FxHashMap::default() }
    }

    /// Whether this process has counted anything.
    pub(crate) fn has_begun(&self) -> bool {
        self.file.as_ref().is_some_and(|(_, owner)| owner.is_current())
    }

    /// A run whose findings were lost must not pass for a clean one.
    pub(crate) fn count(&mut self, line: impl Into<Line>) {
        if let Err(error) = self.write(&line.into()) {
            let is_elsewhere = error.kind() == io::ErrorKind::NotFound && Rank::from_environment().is_some();
            let hint = if is_elsewhere { "; set TMPDIR to a folder that all nodes share" } else { "" };
            frontend::stop::stop(
                format_args!("cannot note what is checked in {}: {error}{hint}", self.folder.display()),
                || {},
            )
        }
    }

    fn write(&mut self, line: &Line) -> io::Result<()> {
        let file = match &mut self.file {
            Some((file, owner)) if owner.is_current() => file,
            _ => {
                // A process keeps its id when it starts another program.
                let path = self.folder.join(format!("{:020}-{}", liboffload::Timing::now(), std::process::id()));
                let file = KeptFile::new(above_standard(|| File::create_new(path))?)?;
                (self.end, self.known) = Default::default();
                self.file = Some((file, Generation::current()));
                Rank::from_environment().map_or(Ok(()), |rank| self.write(&Line::Rank(rank)))?;
                return self.write(line);
            }
        };
        let (position, count) = self.known.entry(line.key()).or_insert((self.end, 0));
        *count += 1;
        let mut text = format!("{count:020}");
        if *count == 1 {
            text += &format!("\t{}\n", line.encode());
            self.end += text.len() as u64;
        }
        file.write_all_at(text.as_bytes(), *position)
    }
}

//! What a trace defines once: its process, and the names and places that events refer to by number.

use crate::varint::{self, Cursor};
use crate::{Condition, Lifetime};
use crate::{Rank, clock};
use std::ops::Range;

const PROCESS: u64 = 1;
const NAME: u64 = 2;
const SITE: u64 = 3;
const STATICS: u64 = 4;
const CONDITION: u64 = 5;
const LIFETIME: u64 = 6;
/// Longer texts are cut, so that any definition fits in a chunk.
const MAX_TEXT: usize = 1 << 16;

/// The number of a [`Name`] in its trace, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub u32);

/// The number of a [`Site`] in its trace, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub u32);

impl NameId {
    /// No name is known.
    pub const NONE: Self = Self(0);
}

impl SiteId {
    /// No place is known.
    pub const NONE: Self = Self(0);
}

/// The name of a variable, kernel, device, image or thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// As the program or runtime gave it.
    pub text: String,
    /// A variable's `file:line`, if that is known.
    pub declared_at: String,
}

/// A place in the program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// The source file; without debug information, the binary and the offset in it.
    pub file: String,
    /// 0 without debug information.
    pub line: u32,
    /// The function, which may be mangled.
    pub function: String,
}

/// Where a process's state came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// From its own start, so its trace has all of its history.
    #[default]
    Started = 0,
    /// From a parent that had used devices.
    Forked = 1,
}

/// What a recording knows of the bytes that were transferred.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contents {
    /// Nothing.
    #[default]
    Unknown = 0,
    /// Their hashes, where those could be had.
    Hashed = 1,
}

/// The recorded process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// The kernel's id for it.
    pub id: u32,
    /// Its rank in a parallel job.
    pub rank: Option<u32>,
    /// Whether it inherited its devices.
    pub origin: Origin,
    /// When its recording began, by `CLOCK_MONOTONIC`.
    pub started: u64,
    /// The same moment, in nanoseconds since 1970.
    pub calendar: u64,
    /// Its machine's name.
    pub host: String,
    /// Its program and arguments, between spaces.
    pub command: String,
    /// Whether it was recorded for advice.
    pub contents: Contents,
}

impl Process {
    /// The calling process, now.
    pub fn current() -> Self {
        let read = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
        Self {
            id: std::process::id(),
            rank: Rank::from_environment().map(|rank| rank.number),
            origin: Origin::Started,
            host: read("/proc/sys/kernel/hostname").trim_end().to_owned(),
            command: read("/proc/thread-self/cmdline").trim_end_matches('\0').replace('\0', " "),
            started: clock::monotonic(),
            calendar: clock::calendar(),
            contents: Contents::Unknown,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    Name(Name),
    /// With the place that called its function, and the path of its executable or library, where those are known.
    Site(Site, SiteId, NameId),
    Statics(Range<u64>),
    Condition(SiteId, Condition),
    Lifetime(Range<u64>, Lifetime),
}

fn record(kind: u64, numbers: &[u64], texts: &[&str], last_numbers: &[u64]) -> Vec<u8> {
    let put = |bytes: &mut Vec<u8>, number| varint::encode(number, |byte| bytes.push(byte));
    let (mut record, mut fields) = (Vec::new(), Vec::new());
    for &number in numbers {
        put(&mut fields, number);
    }
    for text in texts.iter().map(|text| &text[..text.floor_char_boundary(MAX_TEXT)]) {
        put(&mut fields, text.len() as u64);
        fields.extend(text.as_bytes());
    }
    for &number in last_numbers {
        put(&mut fields, number);
    }
    put(&mut record, kind);
    put(&mut record, fields.len() as u64);
    [record, fields].concat()
}

impl Process {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let rank = self.rank.map_or(0, |rank| u64::from(rank) + 1);
        let numbers = [self.id.into(), rank, self.origin as u64, self.started, self.calendar];
        record(PROCESS, &numbers, &[&self.host, &self.command], &[self.contents as u64])
    }
}

impl Definition {
    pub(crate) fn encode(&self) -> Vec<u8> {
        match self {
            Self::Name(name) => record(NAME, &[], &[&name.text, &name.declared_at], &[]),
            Self::Site(site, caller, object) => {
                record(SITE, &[site.line.into()], &[&site.file, &site.function], &[caller.0.into(), object.0.into()])
            }
            Self::Condition(site, condition) => record(CONDITION, &[site.0.into(), *condition as u64], &[], &[]),
            Self::Lifetime(range, lifetime) => record(LIFETIME, &[range.start, range.end, *lifetime as u64], &[], &[]),
            Self::Statics(range) => record(STATICS, &[range.start, range.end], &[], &[]),
        }
    }
}

#[derive(Default)]
pub(crate) struct Definitions {
    pub(crate) process: Option<Process>,
    pub(crate) names: Vec<Name>,
    pub(crate) sites: Vec<Site>,
    /// One for each of `sites`, and always an earlier one or none.
    pub(crate) callers: Vec<SiteId>,
    /// One for each of `sites`.
    pub(crate) objects: Vec<NameId>,
    pub(crate) statics: Vec<Range<u64>>,
    pub(crate) conditions: Vec<(SiteId, Condition)>,
    pub(crate) lifetimes: Vec<(Range<u64>, Lifetime)>,
}

impl Definitions {
    /// `None` if the chunk is malformed.
    pub(crate) fn decode(&mut self, mut chunk: Cursor<'_>) -> Option<()> {
        while !chunk.0.is_empty() {
            let (kind, mut fields) = chunk.record()?;
            match kind {
                PROCESS => {
                    self.process = Some(Process {
                        id: fields.field()? as u32,
                        rank: fields.field()?.checked_sub(1).map(|rank| rank as u32),
                        origin: if fields.field()? == 0 { Origin::Started } else { Origin::Forked },
                        started: fields.field()?,
                        calendar: fields.field()?,
                        host: fields.text()?,
                        command: fields.text()?,
                        contents: if fields.field()? == 1 { Contents::Hashed } else { Contents::Unknown },
                    });
                }
                NAME => self.names.push(Name { text: fields.text()?, declared_at: fields.text()? }),
                SITE => {
                    let site = Site { line: fields.field()? as u32, file: fields.text()?, function: fields.text()? };
                    let caller = Some(fields.field()?).filter(|&caller| caller <= self.sites.len() as u64);
                    self.callers.push(SiteId(caller.unwrap_or(0) as u32));
                    self.objects.push(NameId(fields.field()? as u32));
                    self.sites.push(site);
                }
                CONDITION => {
                    let site = SiteId(fields.field()? as u32);
                    let known = [Condition::Unconditional, Condition::Conditional].get(fields.field()? as usize);
                    self.conditions.extend(known.map(|&condition| (site, condition)));
                }
                LIFETIME => {
                    let range = fields.field()?..fields.field()?;
                    let known = [Lifetime::Lasting, Lifetime::Renewed].get(fields.field()? as usize);
                    self.lifetimes.extend(known.map(|&lifetime| (range, lifetime)));
                }
                STATICS => self.statics.push(fields.field()?..fields.field()?),
                _ => {}
            }
        }
        Some(())
    }
}

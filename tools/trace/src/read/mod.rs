//! Reads a trace. Every length is checked against the file before anything is allocated for it.

mod error;
mod events;
mod index;
mod source;
mod status;

pub use error::Error;
pub use events::{Annotated, Entry, Events, Timed};
pub use status::Status;

use crate::layout::MAGIC;
use crate::{Name, Process, Site, SiteId};
use index::Index;
use source::Source;
use std::path::Path;

/// One process's trace, open for reading.
pub struct Trace {
    source: Source,
    index: Index,
}

impl Trace {
    /// Reads all but the events. A truncated trace opens, and its [`Status`] says so.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(Source::Path(path.to_owned()))
    }

    /// Like [`Self::open`], for a trace in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Source::Memory(bytes))
    }

    fn new(source: Source) -> Result<Self, Error> {
        let index = Index::read(&source.open()?)?;
        Ok(Self { source, index })
    }

    /// The recorded process.
    pub fn process(&self) -> &Process {
        self.index.definitions.process.as_ref().expect("a trace without one does not open")
    }

    /// Whether the trace is complete.
    pub fn status(&self) -> Status {
        self.index.status
    }

    /// When `offload record` last knew the process to be alive, by `CLOCK_MONOTONIC`.
    pub fn last_alive(&self) -> Option<u64> {
        Some(self.index.last_alive).filter(|&time| time != 0)
    }

    /// When `offload record` started the command that the process is part of, by `CLOCK_MONOTONIC`.
    pub fn launched(&self) -> Option<u64> {
        Some(self.index.launched).filter(|&time| time != 0)
    }

    /// The names, the first of which has the number 1. In a truncated trace, events may refer to names that are missing.
    pub fn names(&self) -> &[Name] {
        &self.index.definitions.names
    }

    /// Like [`Self::names`], for places.
    pub fn sites(&self) -> &[Site] {
        &self.index.definitions.sites
    }

    /// The place that called the function of `site`, if callers were recorded. Its number is lower.
    pub fn caller(&self, site: SiteId) -> Option<SiteId> {
        let caller = self.index.definitions.callers.get((site.0 as usize).checked_sub(1)?);
        caller.copied().filter(|&caller| caller != SiteId::NONE)
    }

    /// The path of the executable or library that has `site`. Only a caller has one.
    pub fn object(&self, site: SiteId) -> Option<&str> {
        let name = self.index.definitions.objects.get((site.0 as usize).checked_sub(1)?)?;
        Some(&self.names().get((name.0 as usize).checked_sub(1)?)?.text)
    }

    /// The host addresses of its executable and libraries.
    pub fn statics(&self) -> &[std::ops::Range<u64>] {
        &self.index.definitions.statics
    }

    /// The places of the directives whose source was read, and what it says.
    pub fn conditions(&self) -> &[(SiteId, crate::Condition)] {
        &self.index.definitions.conditions
    }

    /// The mapped ranges of the host's memory whose frees were watched.
    pub fn lifetimes(&self) -> &[(std::ops::Range<u64>, crate::Lifetime)] {
        &self.index.definitions.lifetimes
    }

    /// How much there is for [`Self::events`] to read.
    pub fn event_bytes(&self) -> u64 {
        self.index.streams.iter().flatten().map(|chunk| u64::from(chunk.len)).sum()
    }

    /// Starts to read the events.
    pub fn events(&self) -> Result<Events<'_>, Error> {
        Events::new(self.source.open()?, &self.index)
    }
}

/// Whether the file starts as a trace does, in whatever version or state.
pub fn is_trace(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    Source::Path(path.to_owned()).open().and_then(|input| input.read(0, &mut start)).is_ok() && start == MAGIC
}

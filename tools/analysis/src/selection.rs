//! The part of a run that the user wants to see.

use crate::run::Process;
use crate::{Error, Run, words};
use offload_trace::{Annotation, Entry, Interval, NameId};
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::collections::BTreeSet;
use std::time::Duration;
use wildmatch::WildMatchPattern;

/// A part of a run. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Selection {
    ranges: Vec<String>,
    from_ns: Option<u64>,
    to_ns: Option<u64>,
}

/// Why a part of a run cannot be shown.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message describes its variant")]
pub enum SelectionError {
    #[error("the window would start at {from}, which is not before its end at {to}")]
    Backwards { from: String, to: String },
    #[error("the window would start at {from}, but the run ends at {end}")]
    AfterTheEnd { from: String, end: String },
    #[error("the run has no range called \"{name}\"; {known}")]
    NoSuchRange { name: String, known: String },
    #[error(transparent)]
    Unreadable(#[from] Error),
}

/// Tells the user which ranges there are.
fn known(ranges: &BTreeSet<&str>) -> String {
    const MAX_NAMES: usize = 12;
    let names = ranges.iter().take(MAX_NAMES).map(|name| format!("\"{}\"", words::shortened(&words::printable(name))));
    let names = Vec::from_iter(names).join(", ");
    match ranges.len() {
        0 => "it has none, since its program marked none with NVTX or ROCTx".to_owned(),
        1..=MAX_NAMES => format!("it has {names}"),
        count => format!("it has {names} and {} more", words::count((count - MAX_NAMES) as u64)),
    }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Selection {
    /// Only what is issued inside the program's ranges with one of these names, in which `*` stands for any text.
    #[must_use]
    pub fn in_ranges(self, ranges: Vec<String>) -> Self {
        Self { ranges, ..self }
    }

    /// Only what happens between these times, which count from the run's start.
    #[must_use]
    pub fn between(self, from: Option<Duration>, to: Option<Duration>) -> Self {
        Self { from_ns: from.map(nanoseconds), to_ns: to.map(nanoseconds), ..self }
    }

    pub(crate) fn is_all(&self) -> bool {
        *self == Self::default()
    }

    /// Reads the run, to say so if the selection would be empty.
    pub(crate) fn check(&self, run: &Run) -> Result<(), SelectionError> {
        if let (Some(from), Some(to)) = (self.from_ns, self.to_ns)
            && from >= to
        {
            return Err(SelectionError::Backwards { from: words::time(from), to: words::time(to) });
        } else if self.is_all() {
            return Ok(());
        }
        let (mut ranges, mut end) = (BTreeSet::new(), 0);
        let patterns = Vec::from_iter(self.ranges.iter().map(|range| (range, pattern(range))));
        for process in run.processes() {
            let mut names = FxHashSet::default();
            end = end.max(process.last_alive().unwrap_or(0));
            process.read(|entry| {
                match *entry {
                    Entry::Event(timed) => end = end.max(timed.time),
                    Entry::Annotation(annotated) => {
                        if let Annotation::PushRange { name, .. } | Annotation::StartRange { name, .. } =
                            annotated.annotation
                        {
                            names.insert(name);
                        }
                    }
                }
                Ok(())
            })?;
            ranges.extend(names.into_iter().map(|name| process.range_name(name).trim()));
        }
        if let Some((missing, _)) =
            patterns.iter().find(|(_, pattern)| !ranges.iter().any(|name| pattern.matches(name)))
        {
            return Err(SelectionError::NoSuchRange { name: words::printable(missing), known: known(&ranges) });
        }
        match self.from_ns.filter(|&from| from > end) {
            Some(from) => Err(SelectionError::AfterTheEnd { from: words::time(from), end: words::time(end) }),
            None => Ok(()),
        }
    }

    pub(crate) fn window(&self) -> Interval {
        let start = self.from_ns.unwrap_or(0);
        Interval { start, end: self.to_ns.unwrap_or(u64::MAX).max(start) }
    }

    /// The names of a process that its ranges match; `None` if it has no ranges.
    pub(crate) fn names(&self, process: Process<'_>) -> Option<FxHashSet<NameId>> {
        let ids = (1..=process.trace().names().len() as u32).map(NameId);
        let patterns = Vec::from_iter(self.ranges.iter().map(|range| pattern(range)));
        let is_wanted = |&id: &NameId| patterns.iter().any(|pattern| pattern.matches(process.range_name(id).trim()));
        (!self.ranges.is_empty()).then(|| ids.filter(is_wanted).collect())
    }

    /// Such as `range "solve" from 1.00 s`.
    pub(crate) fn in_words(&self) -> String {
        let ranges = Vec::from_iter(self.ranges.iter().map(|range| format!("\"{}\"", words::printable(range))));
        let parts = [
            (!ranges.is_empty()).then(|| format!("in range {}", ranges.join(" or "))),
            self.from_ns.map(|time| format!("from {}", words::time(time))),
            self.to_ns.map(|time| format!("until {}", words::time(time))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }
}

/// No name has the character that would stand for any one.
fn pattern(range: &str) -> WildMatchPattern<'*', '\0'> {
    WildMatchPattern::new(range.trim())
}

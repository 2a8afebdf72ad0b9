//! All that is known of a run, or of several.

use super::coverage::{Cause, Coverage, Gap};
use super::mistake::Mistake;
use super::occurrence::Occurrence;
use super::ranks::Ranks;
use crate::run;
use checker::log::{Entry, Line};
use checker::{Kind, Severity};
use offload_trace::{Ending, Rank};
use serde::{Deserialize, Serialize};
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;
use std::{fs, io};

pub(super) struct Summary {
    /// In the order in which they were found.
    pub(super) occurrences: Vec<Occurrence>,
    pub(super) notes: Vec<String>,
    /// How often a check looked at only a part of each thing.
    pub(super) sampled: BTreeMap<String, u64>,
    pub(super) watched: u64,
    pub(super) unwatched: u64,
    /// The worst comes first.
    pub(super) gaps: Vec<Gap>,
    pub(super) ending: Ending,
    /// Those that were looked for.
    pub(super) kinds: Vec<Kind>,
    /// The file and line of each suppression that matched nothing.
    pub(super) unused: Vec<String>,
    /// Why suppressions that matched were not applied.
    pub(super) exceeded: Vec<String>,
    /// Set if the command itself was started as a rank.
    pub(super) job: Option<Job>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Job {
    /// The same for all its ranks, if the launcher gives one.
    pub(super) id: Option<String>,
    pub(super) size: u32,
    /// The ranks that the summary is of.
    pub(super) ranks: Ranks,
}

impl Summary {
    pub(super) fn empty(ending: Ending, kinds: Vec<Kind>) -> Self {
        let (occurrences, notes, sampled, gaps, unused, exceeded) = Default::default();
        Self { occurrences, notes, sampled, watched: 0, unwatched: 0, gaps, ending, kinds, unused, exceeded, job: None }
    }

    /// Adds what the program's processes left in `folder`.
    pub(super) fn read(&mut self, folder: &Path, program: &run::Options) -> io::Result<()> {
        let mut files = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
        files.sort();
        let mut coverage = Coverage::default();
        for file in files.iter().filter(|file| file.is_file()) {
            let lines = Vec::from_iter(String::from_utf8_lossy(&fs::read(file)?).lines().filter_map(Line::decode));
            coverage.add_process(&lines);
            let mut ranks = Ranks::default();
            for (line, count) in lines {
                match line {
                    Line::Rank(Rank { number, count: size, .. }) => {
                        ranks.0.insert(number);
                        if self.job.is_none() {
                            coverage.jobs.entry(size).or_default().0.insert(number);
                        }
                    }
                    Line::Entry(Entry::Note(text)) => self.notes.push(text),
                    Line::Sampled(what) => *self.sampled.entry(what).or_default() += count,
                    Line::Called(finding, stack) => {
                        self.occurrences.push(Occurrence::new(finding, stack, count, ranks.clone()));
                    }
                    _ => {}
                }
            }
        }
        (self.watched, self.unwatched) = (coverage.watched, coverage.unwatched);
        self.gaps.extend(coverage.gaps(program, self.ending));
        self.combine_repeats();
        Ok(())
    }

    pub(super) fn combine_repeats(&mut self) {
        let key = |one: &Occurrence| (one.key(), one.suppressed_by.clone());
        combine(&mut self.occurrences, key, |first, repeat| {
            first.count = first.count.saturating_add(repeat.count);
            first.ranks.0.extend(repeat.ranks.0);
        });
        combine(
            &mut self.gaps,
            |gap| (gap.cause, gap.note.clone()),
            |first, repeat| first.ranks.0.extend(repeat.ranks.0),
        );
        self.gaps.sort_by_key(|gap| gap.cause);
        for texts in [&mut self.notes, &mut self.exceeded] {
            let mut seen = HashSet::new();
            texts.retain(|text| seen.insert(text.clone()));
        }
    }

    pub(super) fn kernels(&self) -> u64 {
        self.watched.saturating_add(self.unwatched)
    }

    pub(super) fn has_gap(&self, cause: Cause) -> bool {
        self.gaps.iter().any(|gap| gap.cause == cause)
    }

    pub(super) fn list(&self) -> List<'_> {
        let (shown, suppressed) =
            Mistake::list(&self.occurrences).into_iter().partition(|mistake| mistake.suppressed_by().is_none());
        List { shown, suppressed }
    }

    /// Whether it is of only some ranks of a job, whose others may use a suppression that these did not.
    pub(super) fn is_partial(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.size == 0 || job.ranks.others(job.size).is_some())
    }

    /// Why some checks were not made.
    pub(super) fn limits(&self) -> Vec<String> {
        let gaps = self
            .gaps
            .iter()
            .map(|gap| if gap.ranks.0.is_empty() { gap.note.clone() } else { format!("{}: {}", gap.ranks, gap.note) });
        self.notes.iter().cloned().chain(gaps).collect()
    }

    /// All that the user is told beside the findings.
    pub(super) fn remarks(&self) -> Vec<String> {
        let mut remarks = self.exceeded.clone();
        if !self.is_partial() {
            remarks.extend(self.unused.iter().map(|entry| format!("the suppression at {entry} matched no finding")));
        }
        let names = |kinds: &[Kind]| Vec::from_iter(kinds.iter().map(|kind| kind.name())).join(", ");
        match Vec::from_iter(Kind::all().filter(|kind| !self.kinds.contains(kind))) {
            skipped if skipped.len() > self.kinds.len() => {
                remarks.push(format!("looked only for {}", names(&self.kinds)))
            }
            skipped if !skipped.is_empty() => remarks.push(format!("did not look for {}", names(&skipped))),
            _ => {}
        }
        remarks.extend(self.sampled.iter().map(|(what, count)| format!("sampled: {what}: {count}")));
        remarks.extend(self.limits());
        remarks
    }
}

pub(super) struct List<'a> {
    pub(super) shown: Vec<Mistake<'a>>,
    pub(super) suppressed: Vec<Mistake<'a>>,
}

impl List<'_> {
    pub(super) fn count(&self, severity: Severity) -> u64 {
        self.shown.iter().filter(|mistake| mistake.finding().severity == severity).count() as u64
    }
}

/// Adds each item to the first that has its key.
fn combine<T, K: Hash + Eq>(items: &mut Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, T)) {
    let mut positions = HashMap::new();
    for item in std::mem::take(items) {
        match positions.entry(key(&item)) {
            Occupied(first) => add(&mut items[*first.get()], item),
            Vacant(position) => {
                position.insert(items.len());
                items.push(item);
            }
        }
    }
}

//! Hides the findings that files of suppressions list.

mod parse;
pub(super) mod write;

use super::coverage::counted;
use super::names;
use super::occurrence::{Occurrence, Suppressor};
use super::summary::Summary;
use crate::pattern::{self, Case, Pattern};
use anyhow::{Context, Result};
use checker::{Kind, Severity};
use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct Suppressions(Vec<Entry>);

/// A field that is left out matches anything.
#[derive(Clone, Default)]
struct Entry {
    source: PathBuf,
    line: usize,
    kind: Option<Kind>,
    /// The worst that it hides.
    severity: Option<Severity>,
    file: Option<Pattern>,
    function: Option<Pattern>,
    variable: Option<Pattern>,
    caller: Option<Pattern>,
    /// If it matches more places than this, one of them is new, and it hides none.
    places: Option<usize>,
    comment: Option<String>,
}

/// What entries are compared with, worked out once for each occurrence.
struct Subject<'a> {
    occurrence: &'a Occurrence,
    files: Vec<String>,
    function: Vec<String>,
    variable: String,
    callers: Vec<Vec<String>>,
    case: Case,
}

impl Suppressions {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for path in paths.iter().filter(|path| seen.insert(identity(path))) {
            let bytes =
                std::fs::read(path).with_context(|| format!("cannot read the suppressions in {}", path.display()))?;
            entries.extend(parse::entries(&parse::decode(&bytes), path)?);
        }
        Ok(Self(entries))
    }

    /// Replaces all that the summary says about suppressions.
    pub(super) fn apply(&self, summary: &mut Summary) {
        let mut is_used = vec![false; self.0.len()];
        let mut places = vec![HashSet::new(); self.0.len()];
        let choose = |occurrence| {
            let subject = Subject::of(occurrence);
            let matching = self.0.iter().enumerate().filter_map(|(index, entry)| Some((entry.fit(&subject)?, index)));
            // One with a limit is used only by what counts towards it.
            let matching = matching.inspect(|&(_, index)| is_used[index] |= self.0[index].places.is_none());
            let (_, best) = matching.min()?;
            is_used[best] = true;
            places[best].insert(subject.occurrence.place());
            Some(best)
        };
        let chosen = Vec::from_iter(summary.occurrences.iter().map(choose));
        let places = Vec::from_iter(places.iter().map(HashSet::len));
        let exceeded = |index: usize| self.0[index].places.filter(|&most| places[index] > most);

        for (occurrence, index) in summary.occurrences.iter_mut().zip(chosen) {
            let entry = index.filter(|&index| exceeded(index).is_none()).map(|index| &self.0[index]);
            occurrence.suppressed_by =
                entry.map(|entry| Suppressor { entry: entry.name(), comment: entry.comment.clone() });
        }
        let explain = |index: usize| {
            let (name, most) = (self.0[index].name(), counted(exceeded(index)? as u64, "place"));
            Some(format!("the suppression at {name} is for {most} but matches more, so it hides nothing"))
        };
        summary.exceeded = (0..self.0.len()).filter_map(explain).collect();
        let could_match = |entry: &Entry| entry.kind.is_none_or(|kind| summary.kinds.contains(&kind));
        let unused = self.0.iter().zip(is_used).filter(|&(entry, is_used)| !is_used && could_match(entry));
        summary.unused = unused.map(|(entry, _)| entry.name()).collect();
        summary.combine_repeats();
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Entry {
    fn name(&self) -> String {
        format!("{}:{}", self.source.display(), self.line)
    }

    /// `None` unless it matches. Of several that do, the least counts the occurrence: one with no limit, or else the one
    /// that describes it best.
    fn fit(&self, subject: &Subject<'_>) -> Option<impl Ord + use<>> {
        let (finding, case) = (&subject.occurrence.finding, subject.case);
        let any = |pattern: &Pattern, texts: &[String], case| texts.iter().any(|text| pattern.matches(text, case));
        let matches = self.kind.is_none_or(|kind| kind == finding.kind)
            && self.severity.is_none_or(|worst| worst <= finding.severity)
            && self.variable.as_ref().is_none_or(|variable| variable.matches(&subject.variable, case))
            && self.function.as_ref().is_none_or(|function| any(function, &subject.function, case))
            && self.file.as_ref().is_none_or(|file| any(file, &subject.files, Case::Matters));
        if !matches {
            return None;
        }
        let depth = match &self.caller {
            Some(caller) => subject.callers.iter().position(|names| any(caller, names, case))?,
            None => usize::MAX,
        };
        let fields = [&self.file, &self.function, &self.variable].into_iter().flatten().count();
        Some((self.places.is_some(), Reverse(fields), depth, Reverse(self.severity), Reverse(self.places)))
    }
}

impl<'a> Subject<'a> {
    fn of(occurrence: &'a Occurrence) -> Self {
        let file = Path::new(names::file_and_line(&occurrence.finding.site).0);
        let is_fortran = file.extension().is_some_and(|ending| ending.to_string_lossy().starts_with(['f', 'F']));
        let whole = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        Self {
            occurrence,
            files: [file, &whole].into_iter().flat_map(|path| endings(&path.to_string_lossy(), "/")).collect(),
            function: spellings(&occurrence.function),
            variable: pattern::without_spaces(&occurrence.finding.variable),
            callers: occurrence.callers.iter().map(|frame| spellings(&frame.function)).collect(),
            case: if is_fortran { Case::Ignored } else { Case::Matters },
        }
    }
}

/// A function can be named with or without its template arguments and its namespaces or module.
fn spellings(function: &str) -> Vec<String> {
    endings(&names::plain(function), "::").into_iter().chain([pattern::without_spaces(function)]).collect()
}

/// `text`, and what follows each `separator` in it.
fn endings(text: &str, separator: &str) -> Vec<String> {
    let starts = text.match_indices(separator).map(|(index, _)| index + separator.len());
    [0].into_iter().chain(starts).map(|start| pattern::without_spaces(&text[start..])).collect()
}

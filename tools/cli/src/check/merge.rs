//! Makes one summary of the JSON files of several ranks or runs.

use super::coverage::{Cause, Gap};
use super::json;
use super::ranks::Ranks;
use super::summary::{Job, Summary};
use anyhow::{Result, ensure};
use checker::Kind;
use offload_trace::Ending;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

/// Only one file is in memory at a time.
pub(super) fn files(paths: &[PathBuf]) -> Result<Summary> {
    let mut whole = Summary::empty(Ending::Exited(0), Kind::all().collect());
    let mut jobs = BTreeMap::<(Option<String>, u32), Ranks>::new();
    let (mut seen, mut size_when_combined) = (HashSet::new(), 0);
    let mut unused = None::<Vec<String>>;
    for path in paths {
        let mut part = json::read(path)?;
        ensure!(seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())), "{} is named twice", path.display());
        if let Some(Job { id, size, ranks }) = part.job.take() {
            let known = jobs.entry((id.clone(), size)).or_default();
            let again = Ranks::from_iter(ranks.0.iter().copied().filter(|&rank| !known.0.insert(rank)));
            ensure!(
                id.is_none() || again.0.is_empty(),
                "{} has {again}, as an earlier file does; leave one out",
                path.display()
            );
            part.gaps.iter_mut().filter(|gap| gap.ranks.0.is_empty()).for_each(|gap| gap.ranks = ranks.clone());
        }
        let unused_here = HashSet::<&String>::from_iter(&part.unused);
        unused.get_or_insert_with(|| part.unused.clone()).retain(|entry| unused_here.contains(entry));
        add(&mut whole, part);
        if whole.occurrences.len() > 2 * size_when_combined {
            whole.combine_repeats();
            size_when_combined = whole.occurrences.len();
        }
    }
    whole.unused = unused.unwrap_or_default();
    if whole.kernels() > 0 {
        whole.gaps.retain(|gap| gap.cause != Cause::NoKernel);
    }
    for ((_, size), ranks) in &jobs {
        let note = ranks.others(*size).map(|missing| format!("there is no file for {missing} of {size}"));
        whole.gaps.extend(note.map(|note| Gap::new(Cause::MissingFiles, note)));
    }
    if jobs.len() == 1 {
        whole.job = jobs.pop_first().map(|((id, size), ranks)| Job { id, size, ranks });
    }
    whole.combine_repeats();
    Ok(whole)
}

fn add(whole: &mut Summary, part: Summary) {
    whole.occurrences.extend(part.occurrences);
    whole.notes.extend(part.notes);
    whole.exceeded.extend(part.exceeded);
    // Which files are missing is worked out again, since these may be the others.
    whole.gaps.extend(part.gaps.into_iter().filter(|gap| gap.cause != Cause::MissingFiles || gap.ranks.0.is_empty()));
    for (what, count) in part.sampled {
        let total = whole.sampled.entry(what).or_default();
        *total = total.saturating_add(count);
    }
    whole.watched = whole.watched.saturating_add(part.watched);
    whole.unwatched = whole.unwatched.saturating_add(part.unwatched);
    whole.kinds.retain(|kind| part.kinds.contains(kind));
    // A launcher kills the other ranks after one has failed, so a status says more than a signal.
    if let (Ending::Exited(0), _) | (Ending::Killed(_), Ending::Exited(1..)) = (whole.ending, part.ending) {
        whole.ending = part.ending;
    }
}

//! Changes to single lines, each of which must be right for all of its line's calls.

use super::change::{Action, Change, Edit};
use super::ledger::{Clause, Ledger, Line, Total};
use super::spelling::{Motion, Spelling};
use super::wording::{self, code, conditional, list};
use crate::report::amounts::Amount;
use crate::words;
use offload_trace::{Activity, Language};
use std::collections::{BTreeMap, BTreeSet};

/// What is to be done to one list item.
struct Step {
    edit: Edit,
    text: String,
    assumes: Vec<String>,
    saves: Amount,
    mends: Vec<(Clause, Activity)>,
}

struct Lines<'a> {
    ledger: &'a Ledger,
    /// The lines that have a needed operation of that kind, of whatever data.
    working: BTreeSet<(&'a Line, Activity)>,
}

/// The changes that end all the waste of some of `wasted`.
pub(super) fn changes(ledger: &Ledger, wasted: &BTreeSet<(Clause, Activity)>) -> Vec<Change> {
    let working = ledger.totals.iter().filter(|(_, total)| total.needless.calls < total.calls);
    let lines = Lines { ledger, working: working.map(|((clause, operation), _)| (&clause.line, *operation)).collect() };
    // The entry and the exit of a data region share their clause.
    let mut items = BTreeMap::<_, Vec<_>>::new();
    for (clause, operation) in wasted.iter().filter(|(clause, operation)| lines.can_go(clause, *operation)) {
        items.entry((&clause.line, clause.language, &clause.item)).or_default().push((clause.clone(), *operation));
    }
    let mut joined = BTreeMap::<_, Vec<Step>>::new();
    for ((line, language, _), operations) in items {
        let step = lines.step(operations);
        joined.entry((line, language, step.assumes.clone())).or_default().push(step);
    }
    let change = |((line, language, mut assumes), steps): ((&Line, Language, Vec<String>), Vec<Step>)| {
        assumes.extend(ledger.gaps.iter().map(|&gap| wording::gap(gap)));
        let at = if line.short.is_empty() { "At this call".to_owned() } else { format!("At {}", line.short) };
        let instruction = format!("{at}, {}.", list(steps.iter().map(|step| step.text.clone()), "and"));
        let mut saves = Amount::default();
        steps.iter().for_each(|step| saves += step.saves);
        Change {
            kind: "line",
            language: words::language(language),
            variables: steps.iter().filter_map(|step| step.edit.item.clone()).collect(),
            lines: vec![line.clone()],
            text: conditional(&assumes, vec![instruction]),
            safe: assumes.is_empty(),
            assumes,
            edits: steps.iter().map(|step| step.edit.clone()).collect(),
            saves,
            simpler: None,
            mends: steps.into_iter().flat_map(|step| step.mends).collect(),
            members: Vec::new(),
        }
    };
    joined.into_iter().map(change).collect()
}

impl Lines<'_> {
    fn can_go(&self, clause: &Clause, operation: Activity) -> bool {
        let (total, calls) = (self.ledger.total(clause, operation), self.ledger.calls(&clause.line, clause.root));
        // Calls that cannot be told from those of other lines may be anywhere.
        if clause.line.short.is_empty() && clause.language != Language::Core {
            return false;
        }
        if operation == Activity::Allocate && !clause.is_data_clause() && total.repeated.calls > 0 {
            return total.most_firsts == 1 && total.calls == calls;
        }
        // One clause's data may have several names, so a name stands for it only if it is there at every call.
        let is_whole_clause = total.calls == calls && (clause.item.is_some() || !clause.root.is_construct());
        // A clause that finds its data present still counts a reference, so it cannot simply go.
        let is_whole_line = operation != Activity::Allocate && !self.working.contains(&(&clause.line, operation));
        total.needless.calls == total.calls && (is_whole_clause || is_whole_line)
    }

    fn step(&self, mends: Vec<(Clause, Activity)>) -> Step {
        let totals =
            Vec::from_iter(mends.iter().map(|(clause, operation)| (*operation, self.ledger.total(clause, *operation))));
        let total = |wanted| totals.iter().find(|(operation, _)| *operation == wanted).map(|(_, total)| *total);
        let (clause, [upload, download, allocation]) =
            (&mends[0].0, [Activity::Upload, Activity::Download, Activity::Allocate].map(total));
        let name = clause.item.as_ref().map_or("its data".to_owned(), code);
        let mut new_clause = None;
        let (action, text) = match (allocation, &clause.item) {
            (Some(total), _) if total.repeated.calls > 0 => {
                (Action::AllocateOnce, "allocate only at the first call, and free only after the last use".to_owned())
            }
            (Some(_), _) if clause.is_data_clause() => {
                (Action::Remove, format!("take {name} out of the clauses, and out of the updates that need it there"))
            }
            (Some(_), _) => (Action::Remove, "drop the allocation, with its copies and its release".to_owned()),
            (None, _) if !clause.root.is_construct() => (Action::Remove, "drop the copy".to_owned()),
            (None, Some(item)) if clause.is_data_clause() && clause.language != Language::Core => {
                let text = Spelling::at(clause).clause(self.motion(clause, upload, download), item);
                (Action::SetClause, format!("give {name} the clause {} instead", code(new_clause.insert(text))))
            }
            _ if download.is_none() => (Action::DropUploads, format!("do not upload {name}")),
            _ if upload.is_none() => (Action::DropDownloads, format!("do not download {name}")),
            _ => (Action::Remove, format!("do not copy {name}")),
        };
        let is_assumed = |total: Option<Total>| total.is_some_and(|total| total.assumed > 0);
        let is_doubtful = clause.item.as_ref().is_some_and(|item| self.ledger.doubtful_items.contains(item));
        let assumes = [
            (action == Action::SetClause && is_doubtful, wording::DOUBTFUL_ITEM),
            (is_assumed(upload), "nothing on the device writes this data between its transfers"),
            (is_assumed(download), "the host does not write this data between its transfers"),
            (
                totals.iter().any(|(_, total)| total.unused > 0),
                "no library, such as MPI, reads this data on the device",
            ),
        ];
        let mut saves = Amount::default();
        for (_, total) in &totals {
            saves += if action == Action::AllocateOnce { total.repeated } else { total.needless };
        }
        Step {
            edit: Edit {
                action,
                line: clause.line.clone(),
                item: clause.item.clone(),
                text: Vec::from_iter(new_clause),
            },
            text,
            assumes: assumes.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect(),
            saves,
            mends,
        }
    }

    /// What is left of a data clause without those of its transfers that are given.
    fn motion(&self, clause: &Clause, upload: Option<Total>, download: Option<Total>) -> Motion {
        let enters = [Activity::Compute, Activity::EnterData].map(|root| self.ledger.calls(&clause.line, root));
        if enters == [0, 0] {
            return Motion::Release;
        }
        let has = |operation| {
            let roots = [Activity::Compute, Activity::EnterData, Activity::ExitData];
            roots.into_iter().any(|root| self.ledger.total(&Clause { root, ..clause.clone() }, operation).calls > 0)
        };
        Motion::of(upload.is_none() && has(Activity::Upload), download.is_none() && has(Activity::Download))
    }
}

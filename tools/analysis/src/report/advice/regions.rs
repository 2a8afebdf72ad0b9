//! Joins the variables that can stay on the device into data regions.
//!
//! A trace does not show where a loop begins, nor what the host reads. So each region has a form that needs neither: it
//! maps the data where the program first does, and updates the host wherever a download changed it.

use super::change::{Action, Change, Edit, Simpler};
use super::ledger::{Ledger, Line};
use super::residents::{Form, Resident, components};
use super::spelling::{Directive, Items, Motion, Spelling};
use super::wording::{self, code, conditional, list};
use crate::report::amounts::Amount;
use crate::words;
use offload_trace::{Activity, Language};
use std::collections::{BTreeMap, BTreeSet};

/// Directives, by where they go.
type Plan<'a> = BTreeMap<(&'a Line, Action), BTreeMap<Directive, Items<'a>>>;

struct Region<'a> {
    residents: Vec<&'a Resident<'a>>,
    lines: Vec<&'a Line>,
    spelling: Spelling,
    is_deferred: bool,
}

/// One change for each set of `residents` that are in use at the same time.
pub(super) fn changes(ledger: &Ledger, residents: &[Resident<'_>]) -> Vec<Change> {
    let mut spans = Vec::from_iter(residents.iter().enumerate().flat_map(|(index, resident)| {
        resident.ranges.iter().map(move |range| {
            let owner = (range.process, range.datum.device, resident.first().language);
            (owner, range.datum.serials.start, range.datum.serials.end, index)
        })
    }));
    spans.sort_unstable();
    let (mut pairs, mut open) = (Vec::new(), None);
    for (owner, start, end, index) in spans {
        open = match open {
            Some((own, until, other)) if own == owner && start < until => {
                pairs.push((other, index));
                Some((owner, end.max(until), index))
            }
            _ => Some((owner, end, index)),
        };
    }
    let region = |set: Vec<usize>| Region::new(set.into_iter().map(|index| &residents[index]).collect());
    components(residents.len(), pairs).into_iter().map(|set| region(set).change(ledger)).collect()
}

impl<'a> Region<'a> {
    fn new(residents: Vec<&'a Resident<'a>>) -> Self {
        let lines = BTreeSet::from_iter(residents.iter().flat_map(|resident| resident.lines()));
        Self {
            lines: lines.into_iter().collect(),
            spelling: Spelling::at(residents[0].first()),
            is_deferred: residents.iter().flat_map(|resident| &resident.ranges).any(|range| range.datum.is_deferred),
            residents,
        }
    }

    fn items_of(&self, is_wanted: impl Fn(&Resident<'_>) -> bool) -> Vec<String> {
        let items = self.residents.iter().filter(|resident| is_wanted(resident)).flat_map(|resident| resident.items());
        BTreeSet::from_iter(items).into_iter().map(str::to_owned).collect()
    }

    fn plan(&self, form: Form) -> Plan<'a> {
        let (mut plan, top, bottom) = (Plan::new(), self.lines[0], self.lines[self.lines.len() - 1]);
        let mut add = |place, directive, motion, item: &'a Option<String>| {
            let items = plan.entry(place).or_default().entry(directive).or_default();
            items.entry(motion).or_default().extend(item.as_deref());
        };
        for resident in &self.residents {
            let downloads_once = form == Form::Structured && resident.can_download_once();
            for first in &resident.firsts {
                if form == Form::Structured {
                    let motion = Motion::of(resident.is_copied_in(), downloads_once);
                    add((top, Action::BeforeLoop), Directive::Region, motion, &first.item);
                } else {
                    let uploads = resident.traffic[first].uploads.calls > 0 && !resident.keeps_uploads(first);
                    add((&first.line, Action::InsertBefore), Directive::Enter, Motion::of(uploads, false), &first.item);
                    add((bottom, Action::AfterLoop), Directive::Exit, Motion::Delete, &first.item);
                }
            }
            for clause in resident.traffic.keys() {
                if resident.keeps_uploads(clause) {
                    add((&clause.line, Action::InsertBefore), Directive::Update, Motion::UpdateTo, &clause.item);
                }
                if resident.keeps_downloads(clause) && !downloads_once {
                    add((&clause.line, Action::InsertAfter), Directive::Update, Motion::UpdateFrom, &clause.item);
                }
            }
        }
        if form == Form::Structured {
            plan.entry((bottom, Action::AfterLoop)).or_default();
        }
        plan
    }

    fn wait(&self) -> Option<String> {
        self.is_deferred.then(|| self.spelling.directive(Directive::Wait, &Items::new()))
    }

    fn edits(&self, form: Form) -> Vec<Edit> {
        let edit = |((line, action), directives): ((&Line, Action), BTreeMap<Directive, Items<'_>>)| {
            let directives = directives.iter().map(|(&directive, items)| self.spelling.directive(directive, items));
            let mut text =
                Vec::from_iter(self.wait().into_iter().chain(directives.flat_map(|own| self.spelling.lines(&own))));
            match (form, action, self.spelling.region_ends()) {
                (Form::Structured, Action::BeforeLoop, (opening, _)) => text.extend(opening),
                (Form::Structured, Action::AfterLoop, (_, closing)) => text.push(closing),
                _ => {}
            }
            Edit { action, line: line.clone(), item: None, text }
        };
        self.plan(form).into_iter().map(edit).collect()
    }

    /// What to add where, on short lines.
    fn steps(&self, form: Form, ledger: &Ledger) -> Vec<String> {
        let code_run = if self.is_loop(ledger) { "the loop" } else { "that code" };
        let mut edits = self.edits(form);
        edits.sort_by_key(|edit| (edit.action != Action::BeforeLoop, edit.action == Action::AfterLoop));
        let mut steps = Vec::new();
        for Edit { action, line, text, .. } in edits {
            steps.push(match (action, form) {
                (Action::BeforeLoop, _) => format!("Before {}, add:", self.extent(ledger)),
                (Action::InsertBefore, _) => format!("Inside {code_run}, just before {}, add:", line.short),
                (Action::InsertAfter, _) => {
                    format!("Inside {code_run}, just after the construct at {}, add:", line.short)
                }
                (_, Form::Structured) => format!("After {code_run}, add:"),
                (_, Form::Unstructured) => format!("After {code_run}, with the names that the data has there, add:"),
            });
            steps.extend(text.iter().map(|line| format!("  {}", code(line))));
        }
        steps
    }

    /// A line that ran twice may well be before a loop and after it.
    fn is_loop(&self, ledger: &Ledger) -> bool {
        let processes = |resident: &Resident<'_>| (resident.ranges.len() / resident.firsts.len()) as u64;
        self.residents.iter().all(|resident| {
            resident.traffic.keys().all(|clause| ledger.calls(&clause.line, clause.root) > 2 * processes(resident))
        })
    }

    /// Such as "the loop that runs lines 12 to 30 of heat.c".
    fn extent(&self, ledger: &Ledger) -> String {
        let files = self.lines.chunk_by(|one, other| one.file == other.file).map(|lines| {
            let file = lines[0].short.rsplit_once(':').map_or(&*lines[0].short, |(file, _)| file);
            match [lines[0], lines[lines.len() - 1]].map(|line| line.line.unwrap_or(0)) {
                [first, last] if first == last => format!("line {first} of {file}"),
                [first, last] => format!("lines {first} to {last} of {file}"),
            }
        });
        format!("{} that runs {}", if self.is_loop(ledger) { "the loop" } else { "all the code" }, list(files, "and"))
    }

    fn saves(&self, form: Form) -> Amount {
        let mut saves = Amount::default();
        for resident in &self.residents {
            for operation in [Activity::Upload, Activity::Download, Activity::Allocate] {
                saves += resident.saves(operation, form);
            }
        }
        saves
    }

    fn assumes(&self, ledger: &Ledger) -> Vec<String> {
        let unseen = self.items_of(|resident| {
            resident.traffic.iter().any(|(clause, own)| own.uploads.assumed > 0 && !resident.keeps_uploads(clause))
        });
        let unseen = (!unseen.is_empty())
            .then(|| format!("nothing on the device writes {} between transfers", list(unseen.iter().map(code), "or")));
        let is_on_others = ledger.ranges.iter().any(|range| range.datum.device != 0);
        let device = is_on_others.then(|| "these lines and the new directives all use the same device".to_owned());
        let mut items = self
            .residents
            .iter()
            .flat_map(|resident| resident.traffic.keys())
            .filter_map(|clause| clause.item.as_ref());
        let doubt = items.any(|item| ledger.doubtful_items.contains(item)).then(|| wording::DOUBTFUL_ITEM.to_owned());
        let unwatched = self.items_of(|resident| resident.ranges.iter().any(|range| range.lifetime.is_none()));
        let unwatched = (!unwatched.is_empty()).then(|| {
            let names = list(unwatched.iter().map(code), "and");
            format!("the memory of {names} stays allocated throughout; move a local array or temporary out of the loop")
        });
        let unread = self.lines.iter().filter(|&&line| !ledger.conditions.contains_key(line));
        let unread = list(unread.map(|line| line.short.clone()), "or");
        let unread = (!unread.is_empty())
            .then(|| format!("no call of {unread} runs on the host, as an `if` or `device` clause can make it"));
        let own = [unseen, unwatched, unread, device, doubt];
        own.into_iter().flatten().chain(ledger.gaps.iter().map(|&gap| wording::gap(gap))).collect()
    }

    fn simpler(&self) -> Simpler {
        let untouched = self.items_of(|resident| resident.can_download_once());
        let unwritten = self.items_of(|resident| resident.is_copied_in() && !resident.can_download_once());
        let condition = |verb, items: &[String]| {
            (!items.is_empty())
                .then(|| format!("host code in there does not {verb} {}", list(items.iter().map(code), "or")))
        };
        let has_always = !untouched.is_empty() && self.residents[0].first().language == Language::OpenMp;
        let always = has_always.then(|| "no clause in there has `always`".to_owned());
        // A pointer may be swapped between the region's start and its first use.
        let names = Some("the names mean the same data where the region begins".to_owned());
        let assumes = [condition("write", &unwritten), condition("read or write", &untouched), always, names];
        let assumes = Vec::from_iter(assumes.into_iter().flatten());
        let (edits, saves) = (self.edits(Form::Structured), self.saves(Form::Structured));
        Simpler { assumes, unwritten, untouched, edits, saves }
    }

    fn change(&self, ledger: &Ledger) -> Change {
        let (variables, simpler, assumes) = (self.items_of(|_| true), self.simpler(), self.assumes(ledger));
        let mut text = vec![format!("Keep {} on the device.", list(variables.iter().map(code), "and"))];
        let indented = |form| self.steps(form, ledger).into_iter().map(|step| format!("  {step}"));
        text.extend(indented(Form::Structured));
        text.push("That is right if:".to_owned());
        text.extend(wording::points(&simpler.assumes));
        text.push("If in doubt, do this instead:".to_owned());
        text.extend(indented(Form::Unstructured));
        let mends =
            self.residents.iter().flat_map(|resident| resident.traffic.keys().map(move |&clause| (resident, clause)));
        let mends = mends.flat_map(|(resident, clause)| {
            let downloads = !resident.keeps_downloads(clause) || resident.can_download_once();
            [
                (true, Activity::Allocate),
                (!resident.keeps_uploads(clause), Activity::Upload),
                (downloads, Activity::Download),
            ]
            .into_iter()
            .filter(|(is_mended, _)| *is_mended)
            .map(move |(_, operation)| (clause.clone(), operation))
        });
        Change {
            kind: "region",
            language: words::language(self.residents[0].first().language),
            variables,
            lines: self.lines.iter().copied().cloned().collect(),
            text: conditional(&assumes, text),
            safe: assumes.is_empty(),
            assumes,
            edits: self.edits(Form::Unstructured),
            saves: self.saves(Form::Unstructured),
            simpler: Some(simpler),
            mends: mends.collect(),
            members: Vec::new(),
        }
    }
}

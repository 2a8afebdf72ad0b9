//! All processes' findings, by source line. A change to a line holds for every rank, device and caller.

use super::spelling::Spelling;
use super::wording;
use crate::advice::{Datum, Findings, Gap, Source, Traffic, Unjudged, Waste};
use crate::report::Member;
use crate::report::amounts::Amount;
use crate::report::rows::{Place, Subject, non_empty};
use crate::run::Process;
use offload_trace::{Activity, Condition, Language, Lifetime, SiteId};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A line of source, whoever calls it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Line {
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    #[serde(skip)]
    pub(super) short: String,
}

/// A list item of a directive, or a routine's argument.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Clause {
    pub(super) line: Line,
    pub(super) language: Language,
    /// The construct, or for a routine the operation itself.
    pub(super) root: Activity,
    /// `None` stands for all that has no name.
    pub(super) item: Option<String>,
}

/// One clause's uploads, downloads or allocations.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub(super) calls: u64,
    /// Those that could go with no other change.
    pub(super) needless: Amount,
    /// How many of those are needed if something wrote their destination, and if a library reads it.
    pub(super) assumed: u64,
    pub(super) unused: u64,
    pub(super) repeated: Amount,
    /// The most allocations in one process that repeat no other.
    pub(super) most_firsts: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowKey {
    pub(super) waste: Waste,
    pub(super) subject: Subject,
    pub(super) place: Place,
    pub(super) clause: Clause,
}

#[derive(Default)]
pub(super) struct RowSums {
    pub(super) cause: String,
    pub(super) amount: Amount,
    pub(super) largest: u64,
    pub(super) refills: u64,
    pub(super) members: Vec<Member>,
}

pub(super) struct Range {
    pub(super) process: usize,
    pub(super) datum: Datum,
    /// `None` if it is not known.
    pub(super) lifetime: Option<Lifetime>,
    /// The datum's uses, in their order.
    pub(super) uses: Vec<(Clause, Traffic)>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) has_findings: bool,
    pub(super) rows: BTreeMap<RowKey, RowSums>,
    pub(super) totals: BTreeMap<(Clause, Activity), Total>,
    /// The calls of `totals`, by call path.
    pub(super) paths: BTreeMap<(Clause, Activity, Place), u64>,
    calls: BTreeMap<(Line, Activity), u64>,
    pub(super) ranges: Vec<Range>,
    /// Names that may be labels, or pointers without their sections.
    pub(super) doubtful_items: BTreeSet<String>,
    /// Those of the directives that are known.
    pub(super) conditions: BTreeMap<Line, Condition>,
    pub(super) unjudged: Unjudged,
    pub(super) gaps: BTreeSet<Gap>,
    /// All kernels, transfers and allocations.
    pub(super) work: Amount,
}

impl Line {
    fn new(process: Process<'_>, id: SiteId) -> Self {
        let site = process.site(id);
        let short = process.place(id);
        Self {
            file: site.and_then(|site| non_empty(site.file.clone())),
            line: site.map(|site| site.line).filter(|&line| line > 0),
            short: short.split(" < ").next().unwrap_or_default().to_owned(),
        }
    }
}

impl Clause {
    fn new(process: Process<'_>, Source { language, root, site, name, .. }: Source) -> Self {
        Self { line: Line::new(process, site), language, root, item: non_empty(process.text(name)) }
    }

    pub(super) fn is_data_clause(&self) -> bool {
        matches!(self.root, Activity::Compute | Activity::EnterData | Activity::ExitData)
    }
}

impl Ledger {
    /// How often a line ran as that kind of construct or routine.
    pub(super) fn calls(&self, line: &Line, root: Activity) -> u64 {
        self.calls.get(&(line.clone(), root)).copied().unwrap_or(0)
    }

    pub(super) fn total(&self, clause: &Clause, operation: Activity) -> Total {
        self.totals.get(&(clause.clone(), operation)).copied().unwrap_or_default()
    }

    /// A process has run without findings to show for it.
    pub(in crate::report) fn add_unanalysed(&mut self) {
        self.gaps.insert(Gap::Unanalysed);
    }

    pub(in crate::report) fn add(&mut self, process: Process<'_>, findings: Findings) {
        self.has_findings = true;
        self.gaps.extend(findings.gaps);
        self.unjudged += findings.unjudged;
        let on_host = findings.on_host.iter().map(|&site| (site, Condition::Conditional));
        for (site, condition) in process.trace().conditions().iter().copied().chain(on_host) {
            let known = self.conditions.entry(Line::new(process, site)).or_insert(condition);
            *known = condition.max(*known);
        }
        self.work.calls += findings.kernels;
        for ((root, site), calls) in findings.calls {
            *self.calls.entry((Line::new(process, site), root)).or_default() += calls;
        }
        let mut firsts = BTreeMap::<Clause, u64>::new();
        for ((operation, source), (calls, bytes)) in findings.totals {
            let clause = Clause::new(process, source);
            let bytes = if operation == Activity::Allocate { 0 } else { bytes };
            self.work += Amount { calls, bytes, ..Amount::default() };
            *self.paths.entry((clause.clone(), operation, Place::new(process, source.site))).or_default() += calls;
            if operation == Activity::Allocate {
                *firsts.entry(clause.clone()).or_default() += calls;
            }
            self.totals.entry((clause, operation)).or_default().calls += calls;
        }
        for ((waste, source), sum) in BTreeMap::from_iter(findings.sums) {
            let clause = Clause::new(process, source);
            let amount = Amount { calls: sum.calls, bytes: sum.bytes, time_ns: sum.time_ns, ..Amount::default() };
            let total = self.totals.entry((clause.clone(), wording::operation(waste))).or_default();
            if waste == Waste::RepeatedAllocation {
                total.repeated += amount;
                firsts.entry(clause.clone()).and_modify(|firsts| *firsts = firsts.saturating_sub(sum.calls));
            } else {
                total.needless += Amount { calls: sum.calls - sum.refills, ..amount };
            }
            total.assumed += sum.assumed;
            if matches!(waste, Waste::UnusedAllocation | Waste::OverwrittenUpload | Waste::AbandonedUpload) {
                total.unused += sum.calls;
            }
            let (subject, place) = (Subject::new(process, source.name, source.size), Place::new(process, source.site));
            let row = self.rows.entry(RowKey { waste, subject, place, clause }).or_default();
            if row.cause.is_empty() {
                row.cause = wording::cause(waste, process.place(sum.other));
            }
            row.amount += amount;
            (row.largest, row.refills) = (row.largest.max(sum.largest), row.refills + sum.refills);
            if !sum.serials.series().is_empty() {
                row.members.push(Member::Calls { process: process.index, serials: sum.serials });
            }
        }
        for (clause, firsts) in firsts {
            let total = self.totals.entry((clause, Activity::Allocate)).or_default();
            total.most_firsts = total.most_firsts.max(firsts);
        }
        let is_static = |datum: &&Datum| process.trace().statics().iter().any(|range| range.contains(&datum.host));
        for (source, _) in findings.data.iter().filter(|datum| !is_static(datum)).flat_map(|datum| &datum.uses) {
            // Only a variable has a declaration, and in Fortran a name needs no section.
            let is_bare =
                process.name(source.name).is_some_and(|name| name.declared_at.is_empty() && !name.text.contains('['));
            if is_bare && !Spelling::at(&Clause::new(process, *source)).is_fortran() {
                self.doubtful_items.insert(process.text(source.name));
            }
        }
        let lifetimes = process.trace().lifetimes().iter();
        let lifetimes = BTreeMap::from_iter(lifetimes.map(|(host, lifetime)| ((host.start, host.end), *lifetime)));
        self.ranges.extend(findings.data.into_iter().map(|mut datum| {
            // A helper thread cannot tell the stack of the thread that it works for from the heap.
            let is_helped = datum.is_deferred && datum.uses.iter().any(|(own, _)| own.language == Language::OpenMp);
            let seen = lifetimes.get(&(datum.host, datum.host.saturating_add(datum.bytes))).copied();
            let seen = seen.filter(|&lifetime| lifetime == Lifetime::Renewed || !is_helped);
            let lifetime = if is_static(&&datum) { Some(Lifetime::Lasting) } else { seen };
            let uses = datum.uses.drain(..).map(|(source, traffic)| (Clause::new(process, source), traffic)).collect();
            Range { process: process.index, datum, lifetime, uses }
        }));
    }
}

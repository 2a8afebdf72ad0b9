//! Which variables can stay on the device between their mappings, and which of their transfers must then become updates.

use super::ledger::{Clause, Ledger, Line, Range};
use crate::advice::{Count, Obstacle, Traffic};
use crate::report::amounts::Amount;
use offload_trace::{Activity, Condition, Language, Lifetime};
use std::collections::{BTreeMap, BTreeSet};

/// Why data that is mapped again and again gets no region.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Obstacle(Obstacle),
    SeveralRanges,
    /// Its memory is freed between its mappings.
    Temporary,
    MayRunOnHost,
    SometimesPresent,
    Unnamed,
    NoDirectives,
    /// Over three quarters of its transfers would have to stay.
    KeepsMoving,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// With `enter data` and `exit data`.
    Unstructured,
    Structured,
}

/// A variable in all processes, or several that trade their addresses, with the clauses that map them.
pub(super) struct Resident<'a> {
    pub(super) ranges: Vec<&'a Range>,
    /// Those that make the first mappings. They are on one line, and name each of a process's ranges once.
    pub(super) firsts: BTreeSet<&'a Clause>,
    pub(super) traffic: BTreeMap<&'a Clause, Traffic>,
}

/// The sets that pairs join, each as its members in order.
pub(super) fn components(count: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    fn root(parents: &mut [usize], mut member: usize) -> usize {
        while parents[member] != member {
            parents[member] = parents[parents[member]];
            member = parents[member];
        }
        member
    }
    let mut parents = Vec::from_iter(0..count);
    for (one, other) in pairs {
        let (one, other) = (root(&mut parents, one), root(&mut parents, other));
        parents[one.max(other)] = one.min(other);
    }
    let mut sets = BTreeMap::<usize, Vec<usize>>::new();
    for member in 0..count {
        sets.entry(root(&mut parents, member)).or_default().push(member);
    }
    sets.into_values().collect()
}

fn acts(traffic: &Traffic) -> bool {
    traffic.mappings.calls + traffic.uploads.calls + traffic.downloads.calls > 0
}

/// All that is mapped more than once for kernels.
pub(super) fn candidates(ledger: &Ledger) -> Vec<Resident<'_>> {
    let (mut owners, mut pairs) = (BTreeMap::new(), Vec::new());
    for (index, range) in ledger.ranges.iter().enumerate() {
        let clauses = range.uses.iter().filter(|(_, traffic)| acts(traffic));
        pairs.extend(clauses.map(|(clause, _)| (*owners.entry(clause).or_insert(index), index)));
    }
    let sets = components(ledger.ranges.len(), pairs).into_iter();
    let sets = sets.map(|set| Vec::from_iter(set.into_iter().map(|index| &ledger.ranges[index])));
    sets.filter(|ranges| ranges.iter().any(|range| range.datum.used > 1)).map(Resident::new).collect()
}

impl<'a> Resident<'a> {
    fn new(ranges: Vec<&'a Range>) -> Self {
        let mut traffic = BTreeMap::<&Clause, Traffic>::new();
        for (clause, own) in ranges.iter().flat_map(|range| &range.uses).filter(|(_, traffic)| acts(traffic)) {
            let sum = traffic.entry(clause).or_default();
            let sums = [&mut sum.mappings, &mut sum.uploads, &mut sum.downloads];
            for (sum, own) in sums.into_iter().zip([own.mappings, own.uploads, own.downloads]) {
                (sum.calls, sum.needed) = (sum.calls + own.calls, sum.needed + own.needed);
                sum.assumed += own.assumed;
            }
        }
        Self { firsts: ranges.iter().map(|range| &range.uses[0].0).collect(), ranges, traffic }
    }

    pub(super) fn first(&self) -> &'a Clause {
        &self.ranges[0].uses[0].0
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &'a str> {
        self.firsts.iter().filter_map(|clause| clause.item.as_deref())
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &'a Line> {
        self.ranges.iter().flat_map(|range| &range.uses).map(|(clause, _)| &clause.line)
    }

    /// Whether an update must take the place of a clause's uploads.
    pub(super) fn keeps_uploads(&self, clause: &Clause) -> bool {
        self.traffic[clause].uploads.needed > 0
    }

    /// The same for its downloads. The host may read whatever they change.
    pub(super) fn keeps_downloads(&self, clause: &Clause) -> bool {
        let Count { needed, assumed, .. } = self.traffic[clause].downloads;
        needed + assumed > 0
    }

    /// Whether one download at the end would do, if the host does not use the data until then.
    pub(super) fn can_download_once(&self) -> bool {
        self.traffic.keys().any(|clause| self.keeps_downloads(clause))
            && !self.traffic.keys().any(|clause| self.keeps_uploads(clause))
            && self.ranges.iter().all(|range| range.datum.ends_in_step && !range.datum.is_updated)
    }

    pub(super) fn check(&self, ledger: &Ledger) -> Result<(), Refusal> {
        let first = self.first();
        if self.traffic.keys().any(|clause| clause.language == Language::Core) {
            return Err(Refusal::NoDirectives);
        }
        if self.traffic.keys().any(|clause| clause.item.is_none() || clause.line.line.is_none()) {
            return Err(Refusal::Unnamed);
        }
        if self.ranges.iter().any(|range| range.lifetime == Some(Lifetime::Renewed)) {
            return Err(Refusal::Temporary);
        }
        if self.lines().any(|line| ledger.conditions.get(line) == Some(&Condition::Conditional)) {
            return Err(Refusal::MayRunOnHost);
        }
        let named = BTreeSet::from_iter(self.ranges.iter().map(|range| (range.process, &range.uses[0].0)));
        let processes = BTreeSet::from_iter(self.ranges.iter().map(|range| range.process));
        let is_one_directive = self.firsts.iter().all(|own| (&own.line, own.root) == (&first.line, first.root));
        if !is_one_directive || named.len() != self.ranges.len() || named.len() != processes.len() * self.firsts.len() {
            return Err(Refusal::SeveralRanges);
        }
        if let Some(obstacle) = self.ranges.iter().find_map(|range| range.datum.obstacle) {
            return Err(Refusal::Obstacle(obstacle));
        }
        // Each language counts its own references.
        if self.traffic.keys().any(|clause| clause.language != first.language) {
            return Err(Refusal::Obstacle(Obstacle::Overlap));
        }
        if self.traffic.keys().filter_map(|clause| clause.item.as_deref()).any(is_member) {
            return Err(Refusal::Obstacle(Obstacle::Pointers));
        }
        // A directive that is put beside a line runs at all of that line's calls.
        for (clause, traffic) in &self.traffic {
            let is_each_call = |count: Count| count.calls == ledger.calls(&clause.line, clause.root);
            if self.firsts.contains(clause) && !is_each_call(traffic.mappings)
                || self.keeps_uploads(clause) && !is_each_call(traffic.uploads)
                || self.keeps_downloads(clause) && !is_each_call(traffic.downloads)
            {
                return Err(Refusal::SometimesPresent);
            }
        }
        let all: u64 = self.traffic.values().map(|traffic| traffic.uploads.calls + traffic.downloads.calls).sum();
        let saved =
            [Activity::Upload, Activity::Download].map(|operation| self.saves(operation, Form::Structured).calls);
        if 4 * (saved[0] + saved[1]) < all {
            return Err(Refusal::KeepsMoving);
        }
        Ok(())
    }

    /// Whether a structured region has to upload it as it begins.
    pub(super) fn is_copied_in(&self) -> bool {
        self.ranges.iter().any(|range| self.starts_with_upload(range))
    }

    fn starts_with_upload(&self, range: &Range) -> bool {
        range.datum.starts_with_upload && !self.keeps_uploads(&range.uses[0].0)
    }

    pub(super) fn saves(&self, operation: Activity, form: Form) -> Amount {
        let is_structured = form == Form::Structured;
        let (uploads_all, downloads_once) =
            (is_structured && self.is_copied_in(), is_structured && self.can_download_once());
        let (mut gone, mut left) = (Amount::default(), Amount::default());
        for range in &self.ranges {
            // Allocations move no bytes.
            let size = if operation == Activity::Allocate { 0 } else { range.datum.bytes };
            let amount =
                |calls: u64, time_ns| Amount { calls, bytes: calls.saturating_mul(size), time_ns, ..Amount::default() };
            let counts = range.uses.iter().filter(|(_, traffic)| acts(traffic));
            let counts = Vec::from_iter(counts.filter_map(|(clause, traffic)| match operation {
                Activity::Upload => (!self.keeps_uploads(clause)).then_some(traffic.uploads),
                Activity::Download => (downloads_once || !self.keeps_downloads(clause)).then_some(traffic.downloads),
                _ => Some(traffic.mappings),
            }));
            counts.iter().for_each(|count| gone += amount(count.calls, count.time_ns));
            let is_one_left = match operation {
                Activity::Upload => uploads_all || self.starts_with_upload(range),
                Activity::Download => downloads_once,
                _ => true,
            };
            if is_one_left {
                left += amount(1, counts.iter().find(|count| count.calls > 0).map_or(0, |count| count.first_ns));
            }
        }
        let (calls, bytes) = (gone.calls.saturating_sub(left.calls), gone.bytes.saturating_sub(left.bytes));
        Amount { calls, bytes, time_ns: gone.time_ns.saturating_sub(left.time_ns), ..Amount::default() }
    }
}

/// Whether a list item is part of a structure. The bounds of its sections do not matter.
fn is_member(item: &str) -> bool {
    let mut depth = 0;
    item.chars().any(|character| {
        depth += i32::from("[(".contains(character)) - i32::from("])".contains(character));
        depth == 0 && ".%>".contains(character)
    })
}

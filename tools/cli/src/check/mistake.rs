//! Decides which occurrences are one mistake, and so one entry of the list.

use super::occurrence::{Occurrence, Suppressor};
use super::ranks::Ranks;
use checker::{Finding, Frame};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

pub(super) struct Mistake<'a> {
    /// In the order in which they were found. There is at least one.
    pub(super) occurrences: Vec<&'a Occurrence>,
}

impl<'a> Mistake<'a> {
    /// Errors come first, and each severity in the order in which it was found.
    ///
    /// Occurrences of one kind, site and variable, in one instance of a template, are one mistake if they share their
    /// access or their callers. An access alone does not tell, since a kernel's threads race to be the first.
    pub(super) fn list(occurrences: &'a [Occurrence]) -> Vec<Self> {
        let mut sets = DisjointSets((0..occurrences.len()).collect());
        let (mut by_access, mut by_callers) = (HashMap::new(), HashMap::new());
        for (index, one) in occurrences.iter().enumerate() {
            let instance = if one.function.contains('<') { &*one.function } else { "" };
            let key = (one.finding.key(), instance, &one.suppressed_by);
            sets.join(index, *by_access.entry((key.clone(), &one.finding.accessed_at)).or_insert(index));
            sets.join(index, *by_callers.entry((key, sites(&one.callers))).or_insert(index));
        }
        let mut members = BTreeMap::<usize, Vec<_>>::new();
        for (index, one) in occurrences.iter().enumerate() {
            members.entry(sets.least(index)).or_default().push(one);
        }
        let mut list = Vec::from_iter(members.into_values().map(|occurrences| Self { occurrences }));
        list.sort_by_key(|mistake| mistake.finding().severity);
        list
    }

    /// As it was the first time.
    pub(super) fn finding(&self) -> &'a Finding {
        &self.occurrences[0].finding
    }

    pub(super) fn function(&self) -> &'a str {
        &self.occurrences[0].function
    }

    pub(super) fn suppressed_by(&self) -> Option<&'a Suppressor> {
        self.occurrences[0].suppressed_by.as_ref()
    }

    pub(super) fn count(&self) -> u64 {
        self.occurrences.iter().fold(0, |sum, one| sum.saturating_add(one.count))
    }

    pub(super) fn ranks(&self) -> Ranks {
        self.occurrences.iter().flat_map(|one| &one.ranks.0).copied().collect()
    }

    /// Each path of calls with its count, the commonest first.
    pub(super) fn paths(&self) -> Vec<(&'a [Frame], u64)> {
        let (mut paths, mut positions) = (Vec::new(), HashMap::new());
        for one in &self.occurrences {
            let position = *positions.entry(sites(&one.callers)).or_insert_with(|| {
                paths.push((&*one.callers, 0_u64));
                paths.len() - 1
            });
            paths[position].1 = paths[position].1.saturating_add(one.count);
        }
        paths.sort_by_key(|&(_, count)| Reverse(count));
        paths
    }
}

fn sites(callers: &[Frame]) -> Vec<&str> {
    callers.iter().map(|frame| &*frame.site).collect()
}

/// Each index's parent, which is never greater.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn least(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.least(one), self.least(other));
        self.0[one.max(other)] = one.min(other);
    }
}

//! Sets of MPI ranks.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

/// Empty outside MPI.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ranks(pub(super) BTreeSet<u32>);

impl FromIterator<u32> for Ranks {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        Self(numbers.into_iter().collect())
    }
}

impl Ranks {
    /// The ranks of a job of `count` that are not among these, as in "ranks 1, 4-7".
    pub(super) fn others(&self, count: u32) -> Option<String> {
        let present = || self.0.range(..count).copied();
        let holes = [0].into_iter().chain(present().map(|rank| rank + 1)).zip(present().chain([count]));
        let runs = Vec::from_iter(holes.filter(|(start, end)| start < end).map(|(start, end)| start..=end - 1));
        (!runs.is_empty()).then(|| describe(&runs))
    }
}

/// As in "ranks 0-3, 6".
impl fmt::Display for Ranks {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = Vec::from_iter(self.0.iter().copied());
        let runs = numbers.chunk_by(|one, next| one + 1 == *next).map(|run| run[0]..=run[run.len() - 1]);
        out.write_str(&describe(&Vec::from_iter(runs)))
    }
}

fn describe(runs: &[RangeInclusive<u32>]) -> String {
    const MOST_RUNS: usize = 8;
    let size =
        |runs: &[RangeInclusive<u32>]| runs.iter().map(|run| u64::from(run.end() - run.start()) + 1).sum::<u64>();
    let (shown, rest) = runs.split_at(runs.len().min(MOST_RUNS));
    let one = |run: &RangeInclusive<u32>| match (run.start(), run.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", size(rest)) };
    let noun = if size(runs) == 1 { "rank" } else { "ranks" };
    format!("{noun} {}{more}", Vec::from_iter(shown.iter().map(one)).join(", "))
}

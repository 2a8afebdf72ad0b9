//! One finding on one path of calls, which is the unit that is counted and suppressed.

use super::names;
use super::ranks::Ranks;
use checker::{Finding, Frame};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub(super) struct Occurrence {
    pub(super) finding: Finding,
    /// The function that has the site, with its template arguments. Empty if that is unknown.
    pub(super) function: String,
    /// The calls that led to that function, from the innermost outwards.
    pub(super) callers: Vec<Frame>,
    pub(super) count: u64,
    pub(super) ranks: Ranks,
    pub(super) suppressed_by: Option<Suppressor>,
}

/// The entry that hides an occurrence.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Suppressor {
    /// Its file and line.
    pub(super) entry: String,
    pub(super) comment: Option<String>,
}

impl Occurrence {
    pub(super) fn new(finding: Finding, mut stack: Vec<Frame>, count: u64, ranks: Ranks) -> Self {
        // The call that a compiler makes for a directive can have a neighbouring line.
        let own = stack
            .iter()
            .position(|frame| names::is_same_line(&frame.site, &finding.site))
            .or_else(|| (names::file_name(&stack.first()?.site) == names::file_name(&finding.site)).then_some(0));
        let mut function =
            own.and_then(|own| stack.drain(..=own).next_back()).map(|own| own.function).unwrap_or_default();
        // Outlined code has no name of its own, and is called from its directive's line.
        while names::plain(&function).is_empty()
            && stack.first().is_some_and(|frame| names::is_same_line(&frame.site, &finding.site))
        {
            function = stack.remove(0).function;
        }
        Self { finding, function, callers: stack, count, ranks, suppressed_by: None }
    }

    /// Occurrences with the same key are counted together.
    pub(super) fn key(&self) -> String {
        format!("{}\0{}\0{}\0{:?}", self.finding.key(), self.finding.accessed_at, self.function, self.callers)
    }

    /// The nearest caller that is no template, and so is likely to be the user's own and not a library's launcher.
    pub(super) fn main_caller(&self) -> Option<&Frame> {
        let mut named = self.callers.iter().filter(|frame| !names::plain(&frame.function).is_empty());
        named.clone().find(|frame| !names::is_template(&frame.function)).or_else(|| named.next_back())
    }

    /// What a suppression's `places` counts.
    pub(super) fn place(&self) -> (&str, &str, Option<&str>) {
        (&self.finding.site, &self.finding.mapped_at, self.main_caller().map(|frame| &*frame.site))
    }
}

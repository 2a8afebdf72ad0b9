//! A change to a program, in words and as edits. The fields are the JSON's, which `docs/advice.md` describes.

use super::ledger::{Clause, Line};
use crate::report::Member;
use crate::report::amounts::Amount;
use offload_trace::Activity;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    BeforeLoop,
    InsertBefore,
    InsertAfter,
    AfterLoop,
    SetClause,
    DropUploads,
    DropDownloads,
    Remove,
    AllocateOnce,
}

#[derive(Clone, Serialize)]
pub(super) struct Edit {
    pub(super) action: Action,
    #[serde(flatten)]
    pub(super) line: Line,
    pub(super) item: Option<String>,
    /// The lines to insert, or the item's new clause.
    pub(super) text: Vec<String>,
}

/// A plainer way to make a change, which rests on what no trace shows.
#[derive(Serialize)]
pub(super) struct Simpler {
    pub(super) assumes: Vec<String>,
    /// What host code in the loop must not write, and what it must neither read nor write.
    pub(super) unwritten: Vec<String>,
    pub(super) untouched: Vec<String>,
    pub(super) edits: Vec<Edit>,
    #[serde(flatten)]
    pub(super) saves: Amount,
}

#[derive(Serialize)]
pub(super) struct Change {
    pub(super) kind: &'static str,
    pub(super) language: &'static str,
    pub(super) variables: Vec<String>,
    pub(super) lines: Vec<Line>,
    /// Short lines, some of them indented.
    #[serde(serialize_with = "as_one_string")]
    pub(super) text: Vec<String>,
    /// Whether `assumes` is empty.
    pub(super) safe: bool,
    pub(super) assumes: Vec<String>,
    pub(super) edits: Vec<Edit>,
    #[serde(flatten)]
    pub(super) saves: Amount,
    pub(super) simpler: Option<Simpler>,
    /// The operations whose waste it ends.
    #[serde(skip)]
    pub(super) mends: Vec<(Clause, Activity)>,
    #[serde(skip)]
    pub(super) members: Vec<Member>,
}

fn as_one_string<S: Serializer>(lines: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&lines.join("\n"))
}

impl Change {
    /// What the better of its forms saves.
    pub(super) fn most_saved(&self) -> Amount {
        self.simpler.as_ref().map_or(self.saves, |simpler| simpler.saves)
    }
}

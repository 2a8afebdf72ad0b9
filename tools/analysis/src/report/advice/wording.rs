//! Advice in words: what was wasted, how that is known, and what stands in the way of a change.

use super::residents::Refusal;
use crate::advice::{Gap, Obstacle, Unjudged, Waste};
use crate::report::rows::non_empty;
use crate::words;
use offload_trace::Activity;
use std::collections::BTreeSet;

pub(super) fn kind(waste: Waste) -> &'static str {
    match waste {
        Waste::DuplicateUpload | Waste::DuplicateDownload => "duplicate transfer",
        Waste::ReturningUpload | Waste::ReturningDownload => "round trip",
        Waste::RepeatedAllocation => "repeated allocation",
        Waste::UnusedAllocation => "unused allocation",
        Waste::OverwrittenUpload | Waste::AbandonedUpload => "unused transfer",
    }
}

pub(super) fn operation(waste: Waste) -> Activity {
    match waste {
        Waste::DuplicateDownload | Waste::ReturningDownload => Activity::Download,
        Waste::RepeatedAllocation | Waste::UnusedAllocation => Activity::Allocate,
        _ => Activity::Upload,
    }
}

pub(super) fn cause(waste: Waste, other_place: String) -> String {
    let at = non_empty(other_place).map(|place| format!(" at {place}")).unwrap_or_default();
    match waste {
        Waste::DuplicateUpload => format!("The same bytes were uploaded before{at}."),
        Waste::DuplicateDownload => format!("The same bytes were downloaded before{at}."),
        Waste::ReturningUpload => format!("It goes back to the device as it was downloaded{at}."),
        Waste::ReturningDownload => format!("It comes back to the host as it was uploaded{at}."),
        Waste::RepeatedAllocation => format!("It was allocated before{at}, and freed."),
        Waste::UnusedAllocation => "No kernel ran while it was on the device.".to_owned(),
        Waste::OverwrittenUpload => format!("It was overwritten{at} before any kernel ran."),
        Waste::AbandonedUpload => "No kernel ran between this upload and the end of its memory.".to_owned(),
    }
}

pub(super) fn refusal(refusal: Refusal) -> String {
    const BY_HAND: &str = "map it once around the loop, with an update wherever the host reads or writes it";
    let (reason, idea) = match refusal {
        Refusal::SeveralRanges => (
            "this name stands for different data at different calls",
            "allocate each array once, and map it in the caller that owns it, with an update wherever the host reads \
             or writes it",
        ),
        Refusal::Temporary => (
            "its host memory is freed between its mappings, as that of a temporary or of Fortran's packed copy of a \
             section is",
            "move the allocation out of the loop, or pass contiguous data, and record again",
        ),
        Refusal::MayRunOnHost => (
            "a directive that maps it may run on the host, as an `if` clause allows, and would then use the host's copy",
            "map it once around just the calls that run on the device",
        ),
        Refusal::KeepsMoving => (
            "some calls bring new bytes, and an update at this line would copy it at every call",
            "map it once around the loop, and update it only where the host changes it or reads it",
        ),
        Refusal::SometimesPresent => (
            "a line that maps it also finds its data present at other calls",
            "widen the data region that covers those other calls",
        ),
        Refusal::Unnamed => ("its name or line is not known; build with `-g`", BY_HAND),
        Refusal::NoDirectives => ("the C interface has none", "map it with one `olxMapEnter` and `olxMapExit`"),
        Refusal::Obstacle(Obstacle::Overlap) => (
            "other mappings overlap it",
            "map the whole array once around the loop, with an update wherever the host reads or writes it",
        ),
        Refusal::Obstacle(Obstacle::IrregularCopies) => {
            ("its clauses copy parts of it, or copy it while it is present", BY_HAND)
        }
        Refusal::Obstacle(Obstacle::Pointers) => (
            "it would change how a structure's members are mapped and attached",
            "map the structure and then its members once around the loop, with an update wherever the host reads or \
             writes them",
        ),
        Refusal::Obstacle(Obstacle::Threads) => {
            ("several threads map it", "map it once before the threads start, and update it where the host uses it")
        }
        Refusal::Obstacle(Obstacle::IdleDirective) => {
            ("an update or exit that now finds no data might then find it", BY_HAND)
        }
        Refusal::Obstacle(Obstacle::LeftMapped) => ("its last mapping never ends", BY_HAND),
        Refusal::Obstacle(Obstacle::Graph) => ("a graph may hold its memory", BY_HAND),
        Refusal::Obstacle(Obstacle::Forgotten) => {
            ("the program has more ranges of data than advice keeps in mind", BY_HAND)
        }
    };
    format!("No data region is suggested, since {reason}. {}", worth_trying(idea))
}

pub(super) fn worth_trying(idea: &str) -> String {
    format!("Worth trying, but not known to be safe: {idea}.")
}

/// A sentence for each part of the run that the findings do not cover.
pub(super) fn unjudged(unjudged: Unjudged, gaps: &BTreeSet<Gap>) -> Vec<String> {
    let counts = [
        (unjudged.without_hash, "with no safe moment to hash the data, as behind an unfinished download on a queue"),
        (unjudged.after_pause, "with nothing to compare with since a pause"),
        (unjudged.unfinished, "that did not finish"),
        (unjudged.replayed, "that a graph replayed"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let counts = counts.map(|(number, why)| format!("{} {why}.", words::counted(number, "transfer")));
    let gaps = gaps.iter().filter_map(|gap| match gap {
        Gap::Hidden => Some("Whatever ran while the recording was paused.".to_owned()),
        Gap::CutShort => Some("The memory that was still allocated when the run was cut short.".to_owned()),
        Gap::Unanalysed => Some("The processes that have no advice.".to_owned()),
        Gap::Graphs => None,
    });
    counts.chain(gaps).collect()
}

pub(super) const DOUBTFUL_ITEM: &str =
    "each name here is a whole list item, and not a label or a pointer that lacks its section";

pub(super) fn gap(gap: Gap) -> String {
    let unseen = match gap {
        Gap::Hidden => "while the recording was paused",
        Gap::CutShort => "beyond where the run was cut short",
        Gap::Graphs => "in graphs",
        Gap::Unanalysed => "in the processes that have no advice",
    };
    format!("the program treats this data no differently {unseen}")
}

/// Such as "a, b and c".
pub(super) fn list(parts: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    let mut parts = Vec::from_iter(parts);
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} {conjunction} {last}", parts.join(", ")) }
}

pub(super) fn code(text: impl AsRef<str>) -> String {
    format!("`{}`", text.as_ref())
}

pub(super) fn points(conditions: &[String]) -> impl Iterator<Item = String> {
    conditions.iter().map(|condition| format!("  - {condition}"))
}

/// The lines of `instruction`, after what it rests on.
pub(super) fn conditional(assumes: &[String], instruction: Vec<String>) -> Vec<String> {
    let warning = (!assumes.is_empty()).then(|| "Not known to be safe: first check that".to_owned());
    warning.into_iter().chain(points(assumes)).chain(instruction).collect()
}

//! Advice in words: what was wasted, how that is known, and what stands in the way of a change.

use super::residents::Refusal;
use crate::advice::{Gap, Obstacle, Waste};
use crate::report::rows::non_empty;
use offload_trace::Activity;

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
    let reason = match refusal {
        Refusal::SeveralRanges => {
            return "This name stands for different data at different calls, so no one directive covers it. A data \
                    region would have to name each array where it is owned."
                .to_owned();
        }
        Refusal::KeepsMoving => "most of its transfers are not known to be needless, and would have to stay",
        Refusal::SometimesPresent => "a line that maps it also finds its data present at other calls",
        Refusal::Unnamed => "its name or line is not known; build with `-g`",
        Refusal::NoDirectives => "the C interface has none; one `olxMapEnter` and `olxMapExit` would stand for it",
        Refusal::Obstacle(Obstacle::Overlap) => "other mappings overlap it",
        Refusal::Obstacle(Obstacle::IrregularCopies) => "its clauses copy parts of it, or copy it while it is present",
        Refusal::Obstacle(Obstacle::Pointers) => "it would change how a structure's members are mapped and attached",
        Refusal::Obstacle(Obstacle::Threads) => "several threads map it",
        Refusal::Obstacle(Obstacle::IdleDirective) => "an update or exit that now finds no data might then find it",
        Refusal::Obstacle(Obstacle::LeftMapped) => "its last mapping never ends",
        Refusal::Obstacle(Obstacle::Graph) => "a graph may hold its memory",
        Refusal::Obstacle(Obstacle::Forgotten) => "the program has more ranges of data than advice keeps in mind",
    };
    format!("No data region is suggested, since {reason}.")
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

/// `instruction`, after what it rests on.
pub(super) fn conditional(assumes: &[String], instruction: &str) -> String {
    if assumes.is_empty() {
        return instruction.to_owned();
    }
    format!("Not known to be safe: first check that {}. {instruction}", assumes.join(", and that "))
}

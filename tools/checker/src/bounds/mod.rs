//! Finds sections that go beyond the host's data: a heap block, a static variable or one on the stack.
//!
//! Data whose bounds are not known for sure gives no error.

mod gaps;
mod heap;
mod stack;
mod statics;

use crate::caller::Caller;
use crate::checker::Checker;
use crate::finding::{Kind, Problem, Severity};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::{Label, Operation, Place};
use std::collections::BTreeSet;
use std::ops::Range;

/// A piece of the host's data, which a section must not leave.
struct Extent {
    addresses: Range<usize>,
    /// What messages call it.
    what: String,
    /// An error if the section is surely meant to be in it.
    severity: Severity,
}

impl Extent {
    fn holds(&self, section: &Range<usize>) -> bool {
        self.addresses.start <= section.start && section.end <= self.addresses.end
    }

    fn shared_bytes(&self, section: &Range<usize>) -> usize {
        self.addresses.end.min(section.end).saturating_sub(self.addresses.start.max(section.start))
    }

    fn describe_overrun(&self, section: &Range<usize>) -> String {
        let Self { addresses, what, severity } = self;
        let (bytes, is_sure) = (addresses.len(), *severity == Severity::Error);
        if section.start < addresses.start {
            let verb = if is_sure { "starts" } else { "may start" };
            format!("{verb} {} bytes before {what} ({bytes} bytes)", addresses.start - section.start)
        } else {
            let verb = if is_sure { "goes" } else { "may go" };
            format!("{verb} {} bytes past the end of {what} ({bytes} bytes)", section.end - addresses.end)
        }
    }
}

/// What a kind of memory says of a section.
enum Fit {
    /// It knows nothing of it.
    Unknown,
    Inside,
    Beyond(Extent),
}

impl Fit {
    /// `find` gives the extent that has an address. A section that starts too early may start in a neighbour, so the
    /// one that has most of it is blamed.
    fn among(section: &Range<usize>, find: impl Fn(usize) -> Option<Extent>) -> Self {
        let first = find(section.start);
        if first.as_ref().is_some_and(|extent| extent.holds(section)) {
            return Self::Inside;
        }
        // One that starts where an extent does is meant for that one.
        let is_anchored = first.as_ref().is_some_and(|extent| extent.addresses.start == section.start);
        let later = [section.end - 1, section.start + section.len() / 2].into_iter().filter(|_| !is_anchored);
        let best = later.filter_map(find).chain(first).max_by_key(|extent| extent.shared_bytes(section));
        best.map_or(Self::Unknown, |extent| if extent.holds(section) { Self::Inside } else { Self::Beyond(extent) })
    }

    fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::Unknown) { other() } else { self }
    }
}

/// What is about to be done with a section of host memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Map,
    Upload,
    Download,
}

/// The mappings that were reported when they were made, by their host addresses. Copying one is no second mistake.
static REPORTED: Mutex<BTreeSet<(usize, usize)>> = Mutex::new(BTreeSet::new());

impl Checker {
    /// To be called before the operation. It ends the program if a copy would crash it, or overwrite other data.
    pub(crate) fn check_host_bounds(&self, caller: Caller<'_>, operation: &Operation<'_>) {
        if !self.wants(Kind::BeyondHostData) {
            return;
        }
        let (start, bytes, label, usage) = match *operation {
            Operation::Allocate { host: Some(start), bytes, label, .. } => (start, bytes, label, Use::Map),
            Operation::Copy { to: Place::Host(start), bytes, label, .. } => (start, bytes, label, Use::Download),
            Operation::Copy { from: Place::Host(start), bytes, label, .. } => (start, bytes, label, Use::Upload),
            Operation::Release { host: Some(start), bytes, .. } => {
                lock(&REPORTED).remove(&(start, start.saturating_add(bytes)));
                return;
            }
            _ => return,
        };
        let section = start..start.saturating_add(bytes);
        let Some((overrun, severity)) = overrun(&section, label, usage) else { return };
        let name = label.variable().map(|variable| variable.name);
        let subject = match (&name, usage) {
            (Some(name), _) => format!("'{name}' ({bytes} bytes)"),
            (None, Use::Map) => format!("a mapping of {bytes} bytes"),
            (None, _) => format!("a copy of {bytes} bytes"),
        };
        let key = (section.start, section.end);
        if usage == Use::Map {
            lock(&REPORTED).insert(key);
        }
        if usage == Use::Map || !lock(&REPORTED).contains(&key) {
            let problem = Problem::error(Kind::BeyondHostData, name, format!("{subject} {overrun}"));
            self.report(&caller.to_origin(), Problem { severity, ..problem });
        }
        let harm = match usage {
            Use::Download if severity == Severity::Error => "download would overwrite other data",
            Use::Upload if !host_process::is_mapped(section.clone()) => "upload would crash",
            _ => return,
        };
        let (site, construct) = (caller.site, caller.construct);
        frontend::stop::stop(format_args!("{site}: {construct}: {subject} {overrun}; its {harm}"), || {})
    }
}

/// The words for how the section leaves the host's data, if it does.
fn overrun(section: &Range<usize>, label: Label, usage: Use) -> Option<(String, Severity)> {
    if section.is_empty() {
        return None;
    }
    let fit = heap::fit(section).or_else(|| statics::fit(section)).or_else(|| stack::fit(section, label));
    match fit {
        Fit::Inside => None,
        Fit::Beyond(extent) if gaps::are_possible(label) => {
            let severity = if gaps::explain(section, &extent.addresses) { Severity::Warning } else { extent.severity };
            Some((format!("{} ({})", extent.describe_overrun(section), gaps::HINT), severity))
        }
        Fit::Beyond(extent) => Some((extent.describe_overrun(section), extent.severity)),
        Fit::Unknown if host_process::is_mapped(section.clone()) => None,
        Fit::Unknown if host_process::is_mapped(section.start..section.start + 1) => {
            Some(("runs into memory that the host does not have".to_owned(), Severity::Error))
        }
        // Addresses that are never followed on the host can stand for data that is only on the device.
        Fit::Unknown if usage == Use::Map => None,
        Fit::Unknown => Some(("starts in memory that the host does not have".to_owned(), Severity::Error)),
    }
}

//! What tells a report's rows apart. Their fields are the JSON's, which `docs/report-json.md` describes.

use super::amounts::Work;
use super::{Division, Member};
use crate::run;
use crate::words;
use offload_trace::{Activity, Language, NameId, Site, SiteId};
use serde::Serialize;

pub(super) const SELECTION_EDGE: &str = "the selection's edge";

/// A line of the program.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Line {
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) function: Option<String>,
}

impl Line {
    fn new(site: &Site) -> Self {
        let Site { file, line, function } = site;
        Self {
            file: non_empty(file.clone()),
            line: (*line > 0).then_some(*line),
            function: non_empty(words::symbol(function)),
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Place {
    #[serde(flatten)]
    pub(super) own: Line,
    /// The innermost is first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) callers: Vec<Line>,
    /// Only if the run has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) program: Option<String>,
    #[serde(skip)]
    pub(super) short: String,
}

/// `None` for an empty text.
pub(super) fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

impl Place {
    pub(super) fn new(process: run::Process<'_>, site: SiteId) -> Self {
        let program = process.program_among_several().map(str::to_owned);
        let short = program.iter().map(|program| format!("{program}: ")).collect::<String>() + &process.place(site);
        let callers = process.callers(site).into_iter().map(Line::new).collect();
        Self { own: process.site(site).map(Line::new).unwrap_or_default(), callers, program, short }
    }
}

/// A variable or kernel.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Subject {
    pub(super) name: Option<String>,
    pub(super) declared_at: Option<String>,
    /// What tells unnamed data apart.
    pub(super) size: Option<u64>,
}

impl Subject {
    pub(super) fn new(process: run::Process<'_>, name: NameId, size: u64) -> Self {
        let declared_at = process.name(name).and_then(|name| non_empty(name.declared_at.clone()));
        Self { name: non_empty(process.text(name)), declared_at, size: (size > 0).then_some(size) }
    }

    pub(super) fn shown(&self) -> String {
        let unnamed = || self.size.map_or("(unnamed)".to_owned(), |bytes| format!("(unnamed, {})", words::size(bytes)));
        self.name.clone().unwrap_or_else(unnamed)
    }
}

/// A row: its key, and then its sums.
#[derive(Serialize)]
pub(super) struct Row<K, V> {
    #[serde(flatten)]
    pub(super) key: K,
    #[serde(flatten)]
    pub(super) sums: V,
    #[serde(skip)]
    pub(super) members: Vec<Member>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Hotspot {
    pub(super) operation: String,
    #[serde(flatten)]
    pub(super) subject: Subject,
    pub(super) language: &'static str,
    #[serde(flatten)]
    pub(super) place: Place,
    #[serde(skip)]
    pub(super) activity: Activity,
    /// Whether its time is a device's for moving its bytes.
    #[serde(skip)]
    pub(super) has_bandwidth: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Construct {
    pub(super) construct: String,
    #[serde(flatten)]
    pub(super) place: Place,
}

impl Construct {
    pub(super) fn new(process: run::Process<'_>, language: Language, (root, site): (Activity, SiteId)) -> Self {
        let is_directive = root.is_construct() || root.is_lifecycle();
        let kind = if is_directive { words::activity(language, root) } else { "routine" };
        Self { construct: format!("{} {kind}", words::sentinel(language)), place: Place::new(process, site) }
    }

    /// Whether it stands for the edge of what is shown, beside a gap.
    pub(super) fn is_edge(&self) -> bool {
        self.construct == SELECTION_EDGE
    }

    /// Such as "omp target at heat.c:8".
    pub(super) fn shown(&self) -> String {
        let at = if self.place.short.is_empty() { "" } else { " at " };
        format!("{}{at}{}", self.construct, self.place.short)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Kernel {
    pub(super) name: Option<String>,
    pub(super) symbol: Option<String>,
    #[serde(flatten)]
    pub(super) place: Place,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Variable {
    #[serde(flatten)]
    pub(super) subject: Subject,
    /// Where it was allocated, if callers were recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) allocated_at: Option<Place>,
    /// Only if the run has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) program: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Range {
    pub(super) name: String,
    /// Only if the run has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) program: Option<String>,
}

/// What a device did last before a gap, and first after it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Gap {
    pub(super) after: Construct,
    /// `None` if the gap is inside one call of that construct.
    pub(super) before: Option<Construct>,
}

#[derive(Serialize)]
pub(super) struct Device {
    pub(super) process: String,
    pub(super) device: i32,
    #[serde(skip)]
    pub(super) label: String,
    pub(super) name: Option<String>,
    pub(super) busy_ns: u64,
    pub(super) idle_ns: u64,
    /// Whether its idle time is in the rows of gaps.
    #[serde(skip)]
    pub(super) has_gaps: bool,
    pub(super) peak_memory_bytes: u64,
    pub(super) final_memory_bytes: u64,
    #[serde(flatten)]
    pub(super) work: Work,
    #[serde(skip)]
    pub(super) members: Vec<Member>,
}

/// Where a thread was when its process was cut short.
#[derive(Serialize)]
pub(super) struct Thread {
    pub(super) thread: u32,
    #[serde(skip)]
    pub(super) label: String,
    /// Its last construct or routine.
    #[serde(flatten)]
    pub(super) last: Construct,
    pub(super) start_ns: u64,
    /// The innermost call in that; `None` if the thread had left it.
    pub(super) inside: Option<String>,
    #[serde(skip)]
    pub(super) members: Vec<Member>,
}

#[derive(Serialize)]
pub(super) struct Process {
    pub(super) process: String,
    pub(super) pid: u32,
    pub(super) rank: Option<u32>,
    pub(super) host: String,
    pub(super) command: String,
    pub(super) events: u64,
    pub(super) lost_events: u64,
    pub(super) cut_short: bool,
    pub(super) truncated: bool,
    pub(super) start_ns: u64,
    pub(super) end_ns: u64,
    /// How long its command ran before its trace began, if `offload record` knew.
    pub(super) start_up_ns: Option<u64>,
    pub(super) paused_ns: u64,
    pub(super) division: Division,
    /// Empty unless it was cut short.
    pub(super) threads: Vec<Thread>,
}

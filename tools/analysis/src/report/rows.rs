//! The rows of a report. Their fields are the JSON's, which `docs/tracing.md` describes.

use offload_trace::{Activity, NameId, Site};
use serde::Serialize;
use std::ops::AddAssign;

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Amount {
    pub(super) calls: u64,
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
}

impl Amount {
    /// `None` if nothing was moved.
    pub(super) fn bytes_per_second(self) -> Option<f64> {
        (self.bytes > 0 && self.time_ns > 0).then(|| (self.bytes as f64 * 1e9 / self.time_ns as f64).round())
    }
}

impl AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.time_ns = self.time_ns.saturating_add(other.time_ns);
    }
}

/// Operations, by what they do.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Work {
    pub(super) kernels: Amount,
    pub(super) uploads: Amount,
    pub(super) downloads: Amount,
    /// Fills, and copies between devices.
    pub(super) other_transfers: Amount,
    pub(super) allocations: Amount,
    pub(super) frees: Amount,
    /// Of all three kinds of transfer together.
    pub(super) bytes_per_second: Option<f64>,
}

impl Work {
    pub(super) fn add(&mut self, operation: Activity, amount: Amount) {
        *match operation {
            Activity::Kernel => &mut self.kernels,
            Activity::Upload => &mut self.uploads,
            Activity::Download => &mut self.downloads,
            Activity::Allocate => &mut self.allocations,
            Activity::Free => &mut self.frees,
            _ => &mut self.other_transfers,
        } += amount;
        self.bytes_per_second = self.transfers().bytes_per_second();
    }

    pub(super) fn transfers(&self) -> Amount {
        sum([self.uploads, self.downloads, self.other_transfers])
    }

    pub(super) fn time_ns(&self) -> u64 {
        sum([self.kernels, self.transfers(), self.allocations, self.frees]).time_ns
    }
}

fn sum(amounts: impl IntoIterator<Item = Amount>) -> Amount {
    let mut total = Amount::default();
    for amount in amounts {
        total += amount;
    }
    total
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Place {
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) function: Option<String>,
    #[serde(skip)]
    pub(super) short: String,
}

/// `None` for an empty text.
pub(super) fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

impl Place {
    pub(super) fn new(site: Option<&Site>, short: String) -> Self {
        let Site { file, line, function } = site.cloned().unwrap_or_default();
        Self {
            file: non_empty(file),
            line: (line > 0).then_some(line),
            function: non_empty(crate::words::symbol(&function)),
            short,
        }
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
    pub(super) fn new(process: crate::run::Process<'_>, name: NameId, size: u64) -> Self {
        let declared_at = process.name(name).and_then(|name| non_empty(name.declared_at.clone()));
        Self { name: non_empty(process.text(name)), declared_at, size: (size > 0).then_some(size) }
    }
}

/// A row: its key, and then its sums.
#[derive(Serialize)]
pub(super) struct Row<K, V> {
    #[serde(flatten)]
    pub(super) key: K,
    #[serde(flatten)]
    pub(super) sums: V,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Hotspot {
    pub(super) operation: &'static str,
    #[serde(flatten)]
    pub(super) subject: Subject,
    pub(super) language: &'static str,
    #[serde(flatten)]
    pub(super) place: Place,
    #[serde(skip)]
    pub(super) activity: Activity,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Construct {
    pub(super) construct: String,
    #[serde(flatten)]
    pub(super) place: Place,
}

#[derive(Default, Serialize)]
pub(super) struct ConstructSums {
    pub(super) calls: u64,
    /// What its threads spent in it.
    pub(super) time_ns: u64,
    #[serde(flatten)]
    pub(super) work: Work,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Kernel {
    pub(super) name: Option<String>,
    pub(super) symbol: Option<String>,
    #[serde(flatten)]
    pub(super) place: Place,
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
    pub(super) peak_memory_bytes: u64,
    pub(super) final_memory_bytes: u64,
    #[serde(flatten)]
    pub(super) work: Work,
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
}

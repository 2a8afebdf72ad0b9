//! Dynamic counters for the members of a struct.
//!
//! Members that are mapped together share one range, so that kernels find them at their offsets. But each has its own
//! counter in OpenACC, and may be copied out by itself. The range's own counter only says whether any is left.

use frontend::lock;
use frontend::sync::Mutex;
use liboffload::HostRange;
use liboffload::mapping::{Coverage, Item, Mapping, Release, Transfer};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

/// What is known to be of the same member as `section`. Directives may each name another section of it.
fn extent(section: HostRange, shared: &Mapping) -> HostRange {
    if shared.coverage == Coverage::OneMember { shared.range } else { section }
}

#[derive(Default)]
pub(crate) struct Members {
    /// The end and the count of each, by its start.
    counts: Mutex<BTreeMap<usize, (usize, u32)>>,
    is_used: AtomicBool,
}

fn start_of_member(counts: &BTreeMap<usize, (usize, u32)>, range: HostRange) -> Option<usize> {
    counts.range(..range.end()).next_back().filter(|(_, (end, _))| range.start() < *end).map(|(&start, _)| start)
}

/// For a member that comes or goes while its range stays. A data region's hold keeps it from being copied.
fn copy_now(transfer: &mut Transfer, shared: &Mapping) {
    if *transfer != Transfer::Never && shared.structured_count == 0 {
        *transfer = Transfer::Always;
    }
}

impl Members {
    /// Whether any member has ever been counted.
    #[inline]
    pub(crate) fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Acquire)
    }

    /// `shared` is the members' range, unless this directive creates it.
    pub(crate) fn enter(&self, item: &mut Item, shared: Option<&Mapping>) {
        self.is_used.store(true, Ordering::Release);
        let mut counts = lock(&self.counts);
        let range = shared.map_or(item.range, |shared| extent(item.range, shared));
        let start = start_of_member(&counts, range).unwrap_or(range.start());
        let (end, count) = counts.entry(start).or_default();
        (*end, *count) = (range.end().max(*end), count.saturating_add(1));
        if let Some(shared) = shared.filter(|_| *count == 1) {
            copy_now(&mut item.upload, shared);
        }
    }

    pub(crate) fn exit(&self, item: &mut Item, shared: &Mapping) {
        let mut counts = lock(&self.counts);
        let member = start_of_member(&counts, extent(item.range, shared))
            .and_then(|start| Some((start, counts.get_mut(&start)?)));
        match member {
            Some((start, (_, count))) if *count == 1 || item.release == Release::All => {
                counts.remove(&start);
                copy_now(&mut item.download, shared);
            }
            Some((_, (_, count))) => (*count, item.download) = (*count - 1, Transfer::Never),
            None => item.download = Transfer::Never,
        }
        item.release = Release::All;
        if counts.range(shared.range.start()..shared.range.end()).next().is_some() {
            item.counter = None;
        }
    }
}

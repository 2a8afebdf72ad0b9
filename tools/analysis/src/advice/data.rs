//! All the mappings of one host range on one device, and whether a single mapping could stand for them.

use super::operation::Operation;
use super::ranges::Ranges;
use super::waste::{Cost, Evidence, Source};
use offload_trace::{Activity, SiteId};
use std::ops::Range;

/// The most sources that are remembered for all ranges together.
const MAX_USES: usize = 1 << 15;

/// Why keeping a range mapped might change what the program does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// A different range that overlaps it is mapped too.
    Overlap,
    /// Its clauses copy only parts of it, or copy it while it is present.
    IrregularCopies,
    /// It is a structure's member, or has pointers attached in it.
    Pointers,
    Threads,
    /// An update or exit did nothing while it was absent, and would not if it were present.
    IdleDirective,
    /// Its last mapping is never ended.
    LeftMapped,
    Graph,
    /// There are too many ranges to remember.
    Forgotten,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub(crate) calls: u64,
    pub(crate) time_ns: u64,
    /// The time of the first.
    pub(crate) first_ns: u64,
    /// How many changed their destination, or may have.
    pub(crate) needed: u64,
    /// How many did not, unless something wrote it unseen.
    pub(crate) assumed: u64,
}

/// What one clause did as it began or ended mappings. The very first upload is counted as neither needed nor assumed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) mappings: Count,
    pub(crate) uploads: Count,
    pub(crate) downloads: Count,
}

pub(crate) struct Datum {
    pub(crate) device: i32,
    pub(crate) host: u64,
    pub(crate) bytes: u64,
    /// The first is that of its first mapping.
    pub(crate) uses: Vec<(Source, Traffic)>,
    /// The serials of its first allocation and its last release.
    pub(crate) serials: Range<u64>,
    /// How many of its mappings a kernel may have used.
    pub(crate) used: u64,
    pub(crate) starts_with_upload: bool,
    /// Whether the host had the device's bytes when the last mapping ended.
    pub(crate) ends_in_step: bool,
    /// Whether an update or a routine uploaded any of it.
    pub(crate) is_updated: bool,
    pub(crate) is_deferred: bool,
    pub(crate) obstacle: Option<Obstacle>,
    thread: Option<u32>,
    mappings: u64,
    /// The construct that began the mapping that it has now.
    entered_in: Option<u64>,
    /// The construct whose clause has downloaded it, and should now release it.
    downloaded_in: Option<u64>,
    /// [`Data::idle_directives`] at its last release.
    idle_directives: u64,
}

#[derive(Default)]
pub(super) struct Data {
    ranges: Ranges<Datum>,
    /// Those that an overlapping range has displaced.
    displaced: Vec<Datum>,
    uses: usize,
    /// Entries that found all their data present, and whose exits have not come.
    idle_entries: u64,
    idle_directives: u64,
}

impl Count {
    fn add(&mut self, time_ns: u64) {
        if self.calls == 0 {
            self.first_ns = time_ns;
        }
        (self.calls, self.time_ns) = (self.calls + 1, self.time_ns.saturating_add(time_ns));
    }
}

impl Datum {
    pub(super) fn block(&mut self, obstacle: Obstacle) {
        self.obstacle.get_or_insert(obstacle);
    }

    fn traffic(&mut self, source: Source, uses: &mut usize) -> &mut Traffic {
        let index = self.uses.iter().position(|(own, _)| *own == source).unwrap_or_else(|| {
            *uses += 1;
            self.uses.push((source, Traffic::default()));
            self.uses.len() - 1
        });
        &mut self.uses[index].1
    }
}

impl Data {
    /// A data construct has had no operation.
    pub(super) fn note_idle(&mut self, construct: Activity) {
        match construct {
            Activity::EnterData => self.idle_entries += 1,
            Activity::ExitData if self.idle_entries > 0 => self.idle_entries -= 1,
            _ => self.idle_directives += 1,
        }
    }

    pub(super) fn map(&mut self, host: Range<u64>, operation: &Operation) {
        if self.ranges.get_mut(&host).is_none() {
            if self.uses >= MAX_USES {
                return;
            }
            let overlapped = self.ranges.take(&host);
            let datum = Datum {
                device: operation.event.device,
                host: host.start,
                bytes: operation.event.bytes,
                uses: Vec::new(),
                serials: operation.serial..operation.serial,
                used: 0,
                starts_with_upload: false,
                ends_in_step: false,
                is_updated: false,
                is_deferred: false,
                obstacle: (!overlapped.is_empty()).then_some(Obstacle::Overlap),
                thread: None,
                mappings: 0,
                entered_in: None,
                downloaded_in: None,
                idle_directives: self.idle_directives,
            };
            self.ranges.insert(host.clone(), datum);
            for (_, mut old) in overlapped {
                old.block(Obstacle::Overlap);
                self.displaced.push(old);
            }
        }
        let Some(datum) = self.ranges.get_mut(&host) else { return };
        if datum.idle_directives != self.idle_directives {
            datum.block(Obstacle::IdleDirective);
        }
        // Helper threads run deferred constructs.
        if !operation.construct.is_deferred && *datum.thread.get_or_insert(operation.thread) != operation.thread {
            datum.block(Obstacle::Threads);
        }
        datum.is_deferred |= operation.construct.is_deferred;
        (datum.mappings, datum.entered_in) = (datum.mappings + 1, Some(operation.construct.serial));
        datum.traffic(operation.source(), &mut self.uses).mappings.add(operation.cost().time_ns);
    }

    pub(super) fn block(&mut self, mapping: &Range<u64>, obstacle: Obstacle) {
        if let Some(datum) = self.ranges.get_mut(mapping) {
            datum.block(obstacle);
        }
    }

    pub(super) fn remove(&mut self, mapping: &Range<u64>) {
        self.uses -= self.ranges.take(mapping).iter().map(|(_, datum)| datum.uses.len()).sum::<usize>();
    }

    /// `repeat` is `None` if the transfer changed its destination.
    pub(super) fn transfer(&mut self, mapping: &Range<u64>, operation: &Operation, repeat: Option<Evidence>) {
        let Some(datum) = self.ranges.get_mut(mapping) else { return };
        let (Cost { source, bytes, time_ns, .. }, construct) = (operation.cost(), Some(operation.construct.serial));
        let is_upload = operation.event.activity == Activity::Upload;
        datum.is_deferred |= operation.construct.is_deferred;
        if !source.is_clause() {
            datum.is_updated |= is_upload;
            return;
        }
        let is_regular = if is_upload { datum.entered_in == construct } else { datum.downloaded_in.is_none() };
        if !is_regular || bytes != datum.bytes {
            return datum.block(Obstacle::IrregularCopies);
        }
        let is_first = is_upload && datum.mappings == 1;
        datum.starts_with_upload |= is_first;
        datum.downloaded_in = construct.filter(|_| !is_upload);
        let traffic = datum.traffic(source, &mut self.uses);
        let count = if is_upload { &mut traffic.uploads } else { &mut traffic.downloads };
        count.add(time_ns);
        count.needed += u64::from(repeat.is_none() && !is_first);
        count.assumed += u64::from(repeat == Some(Evidence::Assumed));
    }

    pub(super) fn unmap(&mut self, mapping: &Range<u64>, operation: &Operation, ending: Ending) {
        let Some(datum) = self.ranges.get_mut(mapping) else { return };
        let downloaded_in = datum.downloaded_in.take();
        if downloaded_in.is_some_and(|construct| construct != operation.construct.serial) {
            datum.block(Obstacle::IrregularCopies);
        }
        if operation.root == Activity::Finalize {
            datum.block(Obstacle::LeftMapped);
        } else if operation.event.site != SiteId::NONE {
            datum.traffic(operation.source(), &mut self.uses);
        }
        datum.is_deferred |= operation.construct.is_deferred;
        datum.ends_in_step = downloaded_in.is_some() || ending == Ending::Unchanged;
        datum.used += u64::from(ending != Ending::Unused);
        (datum.serials.end, datum.entered_in, datum.idle_directives) = (operation.serial, None, self.idle_directives);
    }

    /// `open` is what stands in the way of those that are still mapped.
    pub(super) fn finish(mut self, open: Option<Obstacle>) -> impl Iterator<Item = Datum> {
        let forgotten = (self.uses >= MAX_USES).then_some(Obstacle::Forgotten);
        self.ranges.drain().chain(self.displaced).map(move |mut datum| {
            datum.obstacle = datum.obstacle.or(forgotten).or(datum.entered_in.and(open));
            datum
        })
    }
}

/// What became of a mapping's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Unused,
    /// It was seen to have the bytes of its last transfer.
    Unchanged,
    MaybeChanged,
}

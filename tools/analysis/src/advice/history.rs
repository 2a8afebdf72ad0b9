//! What has happened to one device's memory, and whether that makes the next operation wasted.
//!
//! A trace does not say which bytes a kernel touches, so any kernel counts as a use of all that is on its device.

use super::data::{Data, Ending, Obstacle};
use super::operation::Operation;
use super::ranges::{Ranges, span};
use super::waste::{Cost, Evidence, Findings, Repeat, Unjudged, Waste};
use offload_trace::{Activity, NameId, SiteId, State};
use std::collections::BTreeMap;
use std::ops::Range;

/// The most entries in each table, except that of the live allocations.
const MAX_ENTRIES: usize = 1 << 16;
const POINTER_BYTES: u64 = 8;
/// A descriptor of Fortran's highest rank is smaller.
const DESCRIPTOR_BYTES: u64 = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// It maps the host's bytes from this address on.
    Mapping(u64),
    /// The program allocated it with a routine, at this place.
    Routine(SiteId),
    /// It is a construct's own, such as a `firstprivate` copy, which must be made anew, or a graph's.
    Construct,
}

struct Allocation {
    owner: Owner,
    cost: Cost,
    /// The serial of the construct that made it.
    construct: u64,
    /// [`History::uses`] when it was allocated.
    uses: u64,
    /// Where the allocation that it repeats was made.
    repeats: Option<SiteId>,
}

/// The last transfer of a range that was not a repeat.
#[derive(Clone, Copy)]
struct Content {
    direction: Activity,
    host: u64,
    hash: u64,
    site: SiteId,
    /// The serial of the allocation that last had these bytes, or 0.
    allocation: u64,
    /// The construct that has last downloaded them, if no upload has followed.
    downloaded_in: Option<u64>,
    /// That they were still there when that allocation was released.
    evidence: Evidence,
}

#[derive(Default)]
pub(super) struct History {
    /// How often anything may have read the device's memory.
    uses: u64,
    allocations: Ranges<Allocation>,
    /// Where memory that has been freed was allocated, by its owner and size.
    freed: BTreeMap<(Owner, u64), SiteId>,
    /// The uploads since the last use, by device address.
    unread: Ranges<Cost>,
    /// By host address, since that outlasts a mapping.
    mapped: Ranges<Content>,
    /// By device address, for a routine's memory and the device's global variables.
    unmapped: Ranges<Content>,
    data: Data,
}

impl History {
    pub(super) fn analyse(&mut self, operation: &Operation, findings: &mut Findings) {
        let range = span(operation.event.address, operation.event.bytes);
        match operation.event.activity {
            Activity::Kernel | Activity::Compute => self.note_use(),
            Activity::Free => {
                if operation.root == Activity::Compute {
                    self.note_use();
                }
                self.free(operation, findings);
            }
            idle @ (Activity::EnterData | Activity::ExitData | Activity::Update) => self.data.note_idle(idle),
            _ if range.is_empty() || range.start == 0 => {}
            Activity::Allocate => self.allocate(range, operation),
            // Nothing is known of its effect, or else no line of the program stands for it.
            _ if !operation.is_done || operation.construct.is_replay => {
                let Unjudged { unfinished, replayed, .. } = &mut findings.unjudged;
                *(if operation.construct.is_replay { replayed } else { unfinished }) +=
                    u64::from(operation.event.activity != Activity::Fill);
                self.note_use();
                self.forget(range);
            }
            Activity::Fill => {
                let displaced = self.unread.take(&range);
                add_overwritten(displaced, &range, operation, findings);
                self.forget(range);
            }
            _ => self.transfer(range, operation, findings),
        }
        self.limit_size(findings);
    }

    pub(super) fn note_use(&mut self) {
        self.uses += 1;
        self.unread = Ranges::default();
    }

    /// The bytes at these device addresses have become unknown.
    pub(super) fn forget(&mut self, range: Range<u64>) {
        let (contents, key) = self.contents(range);
        contents.take(&key);
    }

    /// Anything may have happened to the device's memory.
    pub(super) fn interrupt(&mut self) {
        *self = Self { data: std::mem::take(&mut self.data), ..Self::default() };
    }

    /// What is still allocated or unread counts as waste only if the process reached its end.
    pub(super) fn finish(mut self, state: State, findings: &mut Findings) {
        if state == State::Finished {
            for upload in self.unread.drain() {
                findings.add(Waste::AbandonedUpload, upload, SiteId::NONE);
            }
            for allocation in self.allocations.drain() {
                self.end_allocation(allocation, findings);
            }
        }
        findings.data.extend(self.data.finish((state == State::Finished).then_some(Obstacle::LeftMapped)));
    }

    /// The owner of the memory at these device addresses. A mapping's has the host address of their start.
    fn owner(&self, range: &Range<u64>) -> Option<Owner> {
        let (whole, allocation) = self.allocations.find(range)?;
        Some(match allocation.owner {
            Owner::Mapping(host) => Owner::Mapping(host.wrapping_add(range.start.wrapping_sub(whole.start))),
            owner => owner,
        })
    }

    /// Where the contents of these device addresses are kept, and under which range.
    fn contents(&mut self, range: Range<u64>) -> (&mut Ranges<Content>, Range<u64>) {
        match self.owner(&range) {
            Some(Owner::Mapping(host)) => (&mut self.mapped, span(host, range.end - range.start)),
            _ => (&mut self.unmapped, range),
        }
    }

    fn allocate(&mut self, range: Range<u64>, operation: &Operation) {
        let (event, cost) = (&operation.event, operation.cost());
        let owner = match event.host {
            _ if operation.construct.is_replay => Owner::Construct,
            0 if operation.root.is_construct() => Owner::Construct,
            0 => Owner::Routine(event.site),
            host => Owner::Mapping(host),
        };
        let repeats = self.freed.remove(&(owner, event.bytes));
        if let Owner::Mapping(host) = owner {
            self.data.map(span(host, event.bytes), operation);
        }
        let construct = operation.construct.serial;
        self.allocations.insert(range, Allocation { owner, cost, construct, uses: self.uses, repeats });
    }

    fn free(&mut self, operation: &Operation, findings: &mut Findings) {
        let start = span(operation.event.address, 1);
        let Some((whole, _)) = self.allocations.find(&start) else {
            // It was allocated in a pause.
            self.unread.take(&span(start.start, operation.event.bytes));
            return self.forget(span(start.start, operation.event.bytes.max(1)));
        };
        for (range, upload) in self.unread.take(&whole) {
            findings.add(Waste::AbandonedUpload, upload, SiteId::NONE);
            // If this upload is dropped, the next upload of the same bytes is no longer a duplicate.
            self.forget(range);
        }
        for (_, mut allocation) in self.allocations.take(&start) {
            allocation.cost.time_ns = allocation.cost.time_ns.saturating_add(operation.cost().time_ns);
            if let Owner::Mapping(host) = allocation.owner {
                self.unmap(span(host, allocation.cost.bytes), &allocation, operation);
            }
            self.unmapped.take(&whole);
            self.end_allocation(allocation, findings);
        }
    }

    /// Keeps the contents of `host` in mind only if the device may still have had them.
    fn unmap(&mut self, host: Range<u64>, allocation: &Allocation, release: &Operation) {
        let is_whole =
            |(range, last): &(Range<u64>, Content)| *range == host && last.allocation == allocation.cost.serial;
        let kept = self.mapped.take(&host).into_iter().find(is_whole).and_then(|(_, last)| {
            let evidence = match release.replaced {
                Some(hash) => (hash == last.hash).then_some(Evidence::Seen)?,
                None if last.downloaded_in == Some(release.construct.serial) => Evidence::Seen,
                None => Evidence::Assumed,
            };
            Some(Content { evidence, ..last })
        });
        let ending = match kept {
            _ if allocation.uses == self.uses => Ending::Unused,
            Some(Content { evidence: Evidence::Seen, .. }) => Ending::Unchanged,
            _ => Ending::MaybeChanged,
        };
        self.data.unmap(&host, release, ending);
        if let Some(content) = kept {
            self.mapped.insert(host, content);
        }
    }

    fn end_allocation(&mut self, allocation: Allocation, findings: &mut Findings) {
        let Allocation { owner, cost, uses, repeats, .. } = allocation;
        if owner == Owner::Construct {
            return;
        }
        match repeats {
            _ if uses == self.uses => _ = findings.add(Waste::UnusedAllocation, cost, SiteId::NONE),
            Some(first) => _ = findings.add(Waste::RepeatedAllocation, cost, first),
            None => {}
        }
        if let Some(first) = repeats.or((uses != self.uses).then_some(cost.source.site)) {
            self.freed.insert((owner, cost.bytes), first);
        }
    }

    fn transfer(&mut self, range: Range<u64>, operation: &Operation, findings: &mut Findings) {
        let (event, is_upload) = (&operation.event, operation.event.activity == Activity::Upload);
        let found = self.allocations.find(&range).map(|(_, allocation)| allocation);
        let mapping = found.and_then(|allocation| match allocation.owner {
            Owner::Mapping(host) => Some(span(host, allocation.cost.bytes)),
            _ => None,
        });
        match (self.owner(&range), &mapping) {
            (Some(Owner::Construct), _) => return findings.uncount(event.activity, operation.cost()),
            // The runtime is attaching or detaching a pointer.
            (Some(Owner::Mapping(host)), Some(mapping)) if host != event.host && event.bytes == POINTER_BYTES => {
                findings.uncount(Activity::Upload, operation.cost());
                return self.attach(&range, mapping, operation, findings);
            }
            _ => {}
        }
        let allocation = found.map_or(0, |allocation| allocation.cost.serial);
        let is_fresh = found.is_some_and(|own| own.construct == operation.construct.serial || own.uses == self.uses);
        let (contents, key) = self.contents(range.clone());
        if operation.hash.is_none() {
            findings.unjudged.without_hash += 1;
        } else if operation.pauses > 0 && contents.get_mut(&key).is_none() {
            findings.unjudged.after_pause += 1;
        }
        let last = contents.get_mut(&key).filter(|last| last.host == event.host && Some(last.hash) == operation.hash);
        let repeated = last.and_then(|last| {
            let is_refill = is_upload && last.allocation != allocation;
            let evidence = match operation.replaced {
                _ if is_refill => is_fresh.then_some(last.evidence)?,
                Some(hash) => (hash == last.hash).then_some(Evidence::Seen)?,
                None => Evidence::Assumed,
            };
            Some((*last, Repeat { evidence, is_refill }))
        });
        let (direction, site) = repeated.map_or((event.activity, event.site), |(last, _)| (last.direction, last.site));
        let downloaded_in = (!is_upload).then_some(operation.construct.serial);
        match operation.hash {
            Some(hash) => {
                let (host, evidence) = (event.host, Evidence::Assumed);
                contents.insert(key, Content { direction, host, hash, site, allocation, downloaded_in, evidence })
            }
            None => contents.take(&key),
        };
        if let Some(mapping) = &mapping {
            self.data.transfer(mapping, operation, repeated.map(|(_, repeat)| repeat.evidence));
        }
        if let Some((_, repeat)) = repeated {
            let waste = match (direction, event.activity) {
                (Activity::Upload, Activity::Upload) => Waste::DuplicateUpload,
                (Activity::Upload, _) => Waste::ReturningDownload,
                (_, Activity::Upload) => Waste::ReturningUpload,
                _ => Waste::DuplicateDownload,
            };
            findings.add_repeat(waste, operation.cost(), site, repeat);
            if !is_upload {
                // The download may have to stay, and then it needs the upload.
                self.unread.take(&range);
            }
        } else if is_upload {
            let displaced = self.unread.insert(range.clone(), operation.cost());
            add_overwritten(displaced, &range, operation, findings);
        } else {
            // Something made these bytes, perhaps a library whose kernels are not in the trace.
            self.note_use();
        }
    }

    /// What a construct maps only to point at an array, such as Fortran's descriptor, has the array's name. It is not
    /// the array, and goes wherever that goes.
    fn attach(&mut self, pointer: &Range<u64>, mapping: &Range<u64>, operation: &Operation, findings: &mut Findings) {
        let Some((whole, allocation)) = self.allocations.find(pointer) else { return };
        let (cost, is_new) = (allocation.cost, allocation.construct == operation.construct.serial);
        if !is_new || cost.bytes > DESCRIPTOR_BYTES || cost.source.name == NameId::NONE {
            return self.data.block(mapping, Obstacle::Pointers);
        }
        findings.uncount(Activity::Allocate, cost);
        for (_, upload) in self.unread.take(&whole) {
            findings.uncount(Activity::Upload, upload);
        }
        self.mapped.take(mapping);
        self.data.remove(mapping);
        if let Some(allocation) = self.allocations.get_mut(&whole) {
            allocation.owner = Owner::Construct;
        }
    }

    fn limit_size(&mut self, findings: &mut Findings) {
        let sizes = [self.freed.len(), self.unread.len(), self.mapped.len(), self.unmapped.len()];
        if sizes.iter().any(|&size| size > MAX_ENTRIES) {
            findings.is_incomplete = true;
            self.freed = std::mem::take(&mut self.freed).into_iter().step_by(2).collect();
            self.unread.halve();
            self.mapped.halve();
            self.unmapped.halve();
        }
    }
}

/// `overwriter` has written `range`. Those of the `displaced` uploads that reach beyond it may still be read.
fn add_overwritten(
    displaced: Vec<(Range<u64>, Cost)>,
    range: &Range<u64>,
    overwriter: &Operation,
    findings: &mut Findings,
) {
    for (_, upload) in displaced.into_iter().filter(|(own, _)| range.start <= own.start && own.end <= range.end) {
        findings.add(Waste::OverwrittenUpload, upload, overwriter.event.site);
    }
}

//! What has happened to one device's memory, and whether that makes the next operation wasted.
//!
//! A trace does not say which bytes a kernel touches, so any kernel counts as a use of all that is on its device.

use super::operation::Operation;
use super::ranges::{Ranges, span};
use super::waste::{Cost, Findings, Waste};
use offload_trace::{Activity, SiteId};
use std::collections::BTreeMap;
use std::ops::Range;

/// The most entries in each table, except that of the live allocations.
const MAX_ENTRIES: usize = 1 << 16;
const POINTER_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// It maps the host's bytes from this address on.
    Mapping(u64),
    /// The program allocated it with a routine, at this place.
    Routine(SiteId),
    /// It is a construct's own, such as a `firstprivate` copy, which must be made anew.
    Construct,
}

struct Allocation {
    owner: Owner,
    cost: Cost,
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
            _ if range.is_empty() || range.start == 0 => {}
            Activity::Allocate => self.allocate(range, operation),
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

    pub(super) fn finish(mut self, findings: &mut Findings) {
        for upload in self.unread.drain() {
            findings.add(Waste::AbandonedUpload, upload, SiteId::NONE);
        }
        for allocation in self.allocations.drain() {
            self.end_allocation(allocation, findings);
        }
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
            0 if operation.root.is_construct() => Owner::Construct,
            0 => Owner::Routine(event.site),
            host => Owner::Mapping(host),
        };
        let repeats = self.freed.remove(&(owner, event.bytes));
        self.allocations.insert(range, Allocation { owner, cost, uses: self.uses, repeats });
    }

    fn free(&mut self, operation: &Operation, findings: &mut Findings) {
        let start = span(operation.event.address, 1);
        let Some((whole, _)) = self.allocations.find(&start) else { return };
        for (range, upload) in self.unread.take(&whole) {
            findings.add(Waste::AbandonedUpload, upload, SiteId::NONE);
            // If this upload is dropped, the next upload of the same bytes is no longer a duplicate.
            self.forget(range);
        }
        for (_, mut allocation) in self.allocations.take(&start) {
            allocation.cost.time_ns = allocation.cost.time_ns.saturating_add(operation.cost().time_ns);
            self.end_allocation(allocation, findings);
        }
    }

    fn end_allocation(&mut self, allocation: Allocation, findings: &mut Findings) {
        let Allocation { owner, cost, uses, repeats } = allocation;
        if owner == Owner::Construct {
            return;
        }
        match repeats {
            _ if uses == self.uses => findings.add(Waste::UnusedAllocation, cost, SiteId::NONE),
            Some(first) => findings.add(Waste::RepeatedAllocation, cost, first),
            None => {}
        }
        if let Some(first) = repeats.or((uses != self.uses).then_some(cost.source.site)) {
            self.freed.insert((owner, cost.bytes), first);
        }
    }

    fn transfer(&mut self, range: Range<u64>, operation: &Operation, findings: &mut Findings) {
        let event = &operation.event;
        match self.owner(&range) {
            Some(Owner::Construct) => return,
            // The runtime is attaching or detaching a pointer.
            Some(Owner::Mapping(host)) if host != event.host && event.bytes == POINTER_BYTES => return,
            _ => {}
        }
        let (contents, key) = self.contents(range.clone());
        let is_same = |(known, last): &(Range<u64>, &Content)| {
            *known == key && last.host == event.host && Some(last.hash) == operation.hash
        };
        if let Some((_, last)) = contents.find(&key).filter(is_same) {
            let waste = match (last.direction, event.activity) {
                (Activity::Upload, Activity::Upload) => Waste::DuplicateUpload,
                (Activity::Upload, _) => Waste::ReturningDownload,
                (_, Activity::Upload) => Waste::ReturningUpload,
                _ => Waste::DuplicateDownload,
            };
            return findings.add(waste, operation.cost(), last.site);
        }
        match operation.hash {
            Some(hash) => {
                contents.insert(key, Content { direction: event.activity, host: event.host, hash, site: event.site })
            }
            None => contents.take(&key),
        };
        if event.activity == Activity::Upload {
            let displaced = self.unread.insert(range.clone(), operation.cost());
            add_overwritten(displaced, &range, operation, findings);
        } else {
            // Something made these bytes, perhaps a library whose kernels are not in the trace.
            self.note_use();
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

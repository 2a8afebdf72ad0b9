//! The plan of one call, and the steps that `enter`, `exit` and `update` have in common.

use super::copier::Copier;
use super::item::Attach;
use super::lookup::Lookup;
use crate::memory::{Allocation, Placement};
use crate::sync::ThreadToken;
use crate::table::{ActiveCopy, Counter, DeviceValue, Effect, Entry, EntryId, Ranges, RemovedRange, State, Table};
use crate::{DevicePtr, Event, EventMask, HostRange, Label, ListenerRef, Operation, Overlap, Queue};
use std::ops::Range;
use std::sync::Arc;

/// What a call has decided under the lock, to be done with the lock released. Empty between calls, except `skipped`
/// and `copier`.
#[derive(Default)]
pub(super) struct Plan {
    /// For undoing a failed `enter`.
    pub(super) raised: Vec<RaisedCounter>,
    pub(super) new_ranges: Vec<NewRange>,
    /// How many new ranges have their memory, and have been reported to the listener.
    pub(super) announced: usize,
    pub(super) copies: Vec<PlannedCopy>,
    /// Offsets of attached pointers, which the copies leave out.
    pub(super) holes: Vec<Range<usize>>,
    pub(super) pointers: Vec<PlannedPointer>,
    /// How many of the pointers may have been written.
    pub(super) pointers_begun: usize,
    pub(super) removing: Vec<EntryId>,
    pub(super) removed: Vec<RemovedRange>,
    pub(super) pinned: Vec<EntryId>,
    /// From the first byte that it copies of pinned entries to the last.
    pub(super) copied_span: Option<HostRange>,
    /// Memory to free without an event: its release has been reported already, or its allocation never was.
    pub(super) to_free: Vec<Allocation>,
    /// Other queues' work that this call's queue must wait for.
    pub(super) prerequisites: Vec<Event>,
    pub(super) skipped: Vec<(usize, Overlap)>,
    pub(super) copier: Option<Arc<dyn Copier>>,
}

/// A counter that `enter` raised. Another thread may delete the range meanwhile, and map another in its place.
pub(super) struct RaisedCounter {
    pub(super) entry: EntryId,
    pub(super) generation: u32,
    pub(super) counter: Counter,
}

/// A range that the batch creates.
pub(super) struct NewRange {
    pub(super) entry: EntryId,
    pub(super) range: HostRange,
    pub(super) label: Label,
    /// `None` if it shares the host's bytes.
    pub(super) placement: Option<Placement>,
    /// Null until it has memory.
    pub(super) address: DevicePtr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy)]
pub(super) struct PlannedCopy {
    pub(super) item: u32,
    pub(super) direction: Direction,
    /// Indices into [`Plan::holes`].
    pub(super) holes: [u32; 2],
}

/// An attachment that is to be made.
pub(super) struct PlannedPointer {
    pub(super) pointer: Lookup,
    pub(super) target: Lookup,
    pub(super) host_value: usize,
    pub(super) label: Label,
    pub(super) when: Attach,
    /// What the device had, if the pointer was attached.
    pub(super) before: Option<DeviceValue>,
    /// Whether the device has another value, or may have.
    pub(super) needs_writing: bool,
}

impl PlannedPointer {
    #[inline]
    pub(super) fn value(target: &Lookup, host_value: usize) -> DevicePtr {
        target.translate(host_value).unwrap_or(DevicePtr(host_value))
    }

    #[inline]
    pub(super) fn device_value(&self) -> DevicePtr {
        Self::value(&self.target, self.host_value)
    }
}

impl Plan {
    /// Keeps the memory of a ready entry alive while the lock is released, even if another thread unmaps it.
    #[inline]
    pub(super) fn pin(&mut self, entry: &mut Entry, id: EntryId) {
        if entry.state == State::Ready {
            entry.pins += 1;
            self.pinned.push(id);
        }
    }

    /// Pins the entry of an item that is to be copied, unless this batch is creating or removing it.
    #[inline]
    pub(super) fn pin_for_copy(&mut self, entry: &mut Entry, lookup: &Lookup) {
        if entry.state == State::Ready {
            self.pin(entry, lookup.entry);
            self.copied_span = Some(self.copied_span.map_or(lookup.range, |span| span.hull(lookup.range)));
        }
    }

    /// Makes other threads wait to attach a pointer in the copied span, until [`Self::unpin`].
    #[inline]
    pub(super) fn begin_copying(&self, ranges: &mut Ranges) {
        if let Some(span) = self.copied_span {
            ranges.active_copies.push(ActiveCopy { owner: ThreadToken::current(), span });
        }
    }

    /// What the planned copies do, for recording as in flight.
    pub(super) fn copied(&self, lookups: &[Lookup]) -> impl Iterator<Item = (Effect, HostRange)> {
        self.copies.iter().map(|copy| (Effect::Copies, lookups[copy.item as usize].range))
    }

    /// Drops the plan's pins. The last batch to unpin a removed range frees its memory, after other queues' work on it.
    #[inline(always)]
    pub(super) fn unpin(&mut self, Table { ranges, in_flight, .. }: &mut Table, queue: &Queue) {
        if let Some(active) = self.copied_span.take().map(|span| ActiveCopy { owner: ThreadToken::current(), span })
            && let Some(index) = ranges.active_copies.iter().position(|&other| other == active)
        {
            ranges.active_copies.swap_remove(index);
        }
        while let Some(id) = self.pinned.pop() {
            if let Some(memory) = ranges.unpin(id) {
                self.to_free.push(memory);
                let conflicts = [(Effect::Uses, ranges[id].range)].into_iter();
                in_flight.list_prerequisites(queue.identity(), conflicts, &mut self.prerequisites);
            }
        }
    }

    /// Lists the work of other queues that must finish before `queue` uses `lookups`, attaches pointers and removes
    /// ranges.
    #[inline]
    pub(super) fn list_prerequisites(&mut self, table: &mut Table, queue: &Queue, lookups: &[Lookup]) {
        #[inline(never)]
        fn search(plan: &mut Plan, Table { ranges, in_flight, .. }: &mut Table, queue: &Queue, lookups: &[Lookup]) {
            let used = lookups.iter().map(|lookup| (Effect::Changes, ranges.reach(lookup)));
            let attached = plan.pointers.iter().map(|planned| {
                (if planned.needs_writing { Effect::Copies } else { Effect::Changes }, planned.pointer.range)
            });
            let removing = plan.removing.iter().map(|&id| (Effect::Uses, ranges[id].range));
            in_flight.list_prerequisites(
                queue.identity(),
                used.chain(attached).chain(removing),
                &mut plan.prerequisites,
            );
        }
        if !table.in_flight.is_empty() {
            search(self, table, queue, lookups);
        }
    }

    /// Orders `queue` after the work of other queues that the plan depends on.
    #[inline]
    pub(super) fn await_prerequisites(&mut self, queue: &Queue) {
        while let Some(event) = self.prerequisites.pop() {
            queue.wait_for(&event);
        }
    }

    #[inline]
    pub(super) fn remove_unheld(&mut self, ranges: &mut Ranges) {
        if !self.removing.is_empty() {
            ranges.remove_all(&self.removing, &mut self.removed, &mut self.to_free);
            self.removing.clear();
        }
    }

    /// Reports and releases what has left the table, and ends the call. The lock must not be held.
    #[inline]
    pub(super) fn finish(&mut self, queue: &Queue, listener: &ListenerRef<'_>) {
        self.copies.clear();
        self.holes.clear();
        self.pointers.clear();
        if !self.removed.is_empty() || !self.to_free.is_empty() {
            self.release_removed(queue, listener);
        }
    }

    #[inline]
    fn release_removed(&mut self, queue: &Queue, listener: &ListenerRef<'_>) {
        if listener.wants(EventMask::MAPPING | EventMask::MEMORY) {
            self.announce_removed(queue, listener);
        }
        let owned =
            |removed: &RemovedRange| Some(removed.placement.filter(|_| !removed.is_pinned)?.at(removed.address));
        queue.return_memory(self.removed.iter().filter_map(owned));
        self.removed.clear();
        if !self.to_free.is_empty() {
            queue.return_memory(self.to_free.drain(..));
        }
    }

    #[inline(never)]
    fn announce_removed(&self, queue: &Queue, listener: &ListenerRef<'_>) {
        let device = queue.device();
        for &RemovedRange { range, address, label, placement, .. } in &self.removed {
            let describe = || Operation::Unmap { device, range, address, label };
            listener.announce(EventMask::MAPPING, Some(queue.id()), describe);
            if placement.is_some() {
                let describe =
                    || Operation::Release { device, bytes: range.len(), host: Some(range.start), address, label };
                listener.announce_timed(EventMask::MEMORY, Some(queue.id()), describe, |done| {
                    queue.time_release(Some(done))
                });
            }
        }
    }
}

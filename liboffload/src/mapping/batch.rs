//! A construct's items, what became of them, and the working memory for carrying them out.

use super::entry::DeviceValue;
use super::residents::SharedLoan;
use super::table::EntryId;
use super::{Attach, Attachment, Counter, Item};
use crate::memory::{Allocation, Fit};
use crate::{DevicePtr, Event, HostRange, Label, Overlap};
use std::ops::Range;

/// What the last call found for an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// It is not mapped, or was skipped.
    Absent,
    /// It was mapped before the call.
    Present,
    /// The call mapped it.
    Created,
    /// It is a pointer between a mapped section and its base. It is translated, but not counted.
    Nearby,
}

/// The items and attachments of one construct. Reuse it, since it keeps its memory.
#[derive(Default)]
pub struct Batch {
    pub(super) items: Vec<Item>,
    pub(super) attachments: Vec<Attachment>,
    /// One for each item, after a call.
    pub(super) slots: Vec<Slot>,
    pub(super) last_call: LastCall,
    pub(super) work: Work,
    pub(super) loan: SharedLoan,
    /// Whether the loan may have anything.
    pub(super) has_loan: bool,
    /// Whether this entry is [brief](super::DataEnvironment::enter_briefly).
    pub(super) is_brief: bool,
    pub(super) kept: Kept,
}

/// The entries that a brief entry has pinned until its exit, since it holds them by no counter.
#[derive(Default)]
pub(super) struct Kept {
    /// The number of their table.
    pub(super) table: u64,
    pub(super) entries: Vec<EntryId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LastCall {
    Entry,
    /// An entry that moved no counter.
    Borrowing,
    #[default]
    Other,
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets the items and attachments.
    #[inline]
    pub fn clear(&mut self) {
        self.items.clear();
        self.attachments.clear();
        self.slots.clear();
        self.work.skipped.clear();
        self.forget_last_call();
    }

    #[inline(always)]
    pub(super) fn forget_last_call(&mut self) {
        if std::mem::take(&mut self.last_call) == LastCall::Borrowing {
            self.abandon_borrowing();
        }
    }

    #[cold]
    fn abandon_borrowing(&mut self) {
        self.end_borrowing();
    }

    /// Adds an item, and gives its index.
    #[inline(always)]
    pub fn push(&mut self, item: Item) -> usize {
        self.forget_last_call();
        self.items.push(item);
        self.items.len() - 1
    }

    /// Adds an attachment. Only an entry acts on it.
    #[inline]
    pub fn attach(&mut self, attachment: Attachment) {
        self.attachments.push(attachment);
    }

    /// The items, in the order in which they were added.
    #[inline]
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Whether there is nothing to do.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.attachments.is_empty()
    }

    /// What the last call found for the item at `index`.
    #[inline]
    pub fn presence(&self, index: usize) -> Presence {
        self.slots.get(index).map_or(Presence::Absent, |slot| slot.presence)
    }

    /// The device address for `host`, at the same distance from the item at `index`, unless that is absent.
    #[inline]
    pub fn translate(&self, index: usize, host: usize) -> Option<DevicePtr> {
        self.slots.get(index)?.translate(host)
    }

    /// The items that the last call left out under [`IfPartial::Skip`](super::IfPartial::Skip), by index.
    #[inline]
    pub fn skipped(&self) -> &[(usize, Overlap)] {
        &self.work.skipped
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.forget_last_call();
    }
}

/// Where an item was found.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// The item's range, after clipping.
    pub(super) range: HostRange,
    /// The device address of its start; with an `arrival`, only once that has memory.
    pub(super) address: DevicePtr,
    /// Meaningless when absent.
    pub(super) entry: EntryId,
    /// The index of the entry's [`Arrival`], if this batch creates it.
    pub(super) arrival: u32,
    pub(super) presence: Presence,
}

impl Slot {
    const NO_ARRIVAL: u32 = u32::MAX;

    #[inline]
    pub(super) fn absent(range: HostRange) -> Self {
        Self::found(range, DevicePtr(0), EntryId::default(), Presence::Absent)
    }

    #[inline(always)]
    pub(super) fn found(range: HostRange, address: DevicePtr, entry: EntryId, presence: Presence) -> Self {
        Self { range, address, entry, arrival: Self::NO_ARRIVAL, presence }
    }

    #[inline(always)]
    pub(super) fn is_arriving(&self) -> bool {
        self.arrival != Self::NO_ARRIVAL
    }

    /// Whether the item lies inside its entry.
    #[inline]
    pub(super) fn is_mapped(&self) -> bool {
        matches!(self.presence, Presence::Present | Presence::Created)
    }

    /// Whether the device copy is the host's own bytes, which then must never be written.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        self.address.0 == self.range.start
    }

    #[inline]
    pub(super) fn translate(&self, host: usize) -> Option<DevicePtr> {
        (self.presence != Presence::Absent).then(|| self.address.rebase(self.range.start, host))
    }
}

/// What a plan leaves to be done with the lock released. Empty between calls, but for `skipped`.
#[derive(Default)]
pub(super) struct Work {
    /// For undoing an entry.
    pub(super) raised: Vec<Raised>,
    pub(super) arrivals: Vec<Arrival>,
    /// How many of them listeners have heard of.
    pub(super) announced: usize,
    pub(super) copies: Vec<PlannedCopy>,
    pub(super) holes: Vec<Range<usize>>,
    pub(super) links: Vec<Link>,
    /// How many of them it has begun to write.
    pub(super) links_begun: usize,
    pub(super) leaving: Vec<EntryId>,
    pub(super) departures: Vec<Departure>,
    pub(super) pinned: Vec<EntryId>,
    /// From the first byte that it copies of pinned entries to the last.
    pub(super) copied_span: Option<HostRange>,
    /// Memory to give back unreported: its release was reported while this batch had it pinned, or its allocation never.
    pub(super) orphans: Vec<Allocation>,
    pub(super) prerequisites: Vec<Event>,
    pub(super) skipped: Vec<(usize, Overlap)>,
}

/// A counter that an entry raised. Another thread may delete the range meanwhile, and map another in its place.
pub(super) struct Raised {
    pub(super) entry: EntryId,
    pub(super) generation: u32,
    pub(super) counter: Counter,
}

/// A range that the batch creates.
pub(super) struct Arrival {
    pub(super) entry: EntryId,
    pub(super) range: HostRange,
    pub(super) label: Label,
    /// `None` if it shares the host's bytes.
    pub(super) fit: Option<Fit>,
    /// Null until it has memory.
    pub(super) address: DevicePtr,
}

/// A range that has been taken out of the table.
pub(super) struct Departure {
    pub(super) range: HostRange,
    pub(super) address: DevicePtr,
    pub(super) label: Label,
    /// `None` unless the table had allocated its memory.
    pub(super) fit: Option<Fit>,
    /// Whether another batch is using the memory, and so will give it back.
    pub(super) is_pinned: bool,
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
    /// Indices into [`Work::holes`].
    pub(super) holes: [u32; 2],
}

/// An attachment that applies.
pub(super) struct Link {
    pub(super) pointer: Slot,
    pub(super) target: Slot,
    pub(super) host_value: usize,
    pub(super) label: Label,
    pub(super) when: Attach,
    /// What the device had, if the pointer was attached.
    pub(super) before: Option<DeviceValue>,
    /// Whether the device has another value, or may have.
    pub(super) needs_writing: bool,
}

impl Link {
    #[inline]
    pub(super) fn value(target: &Slot, host_value: usize) -> DevicePtr {
        target.translate(host_value).unwrap_or(DevicePtr(host_value))
    }

    #[inline]
    pub(super) fn device_value(&self) -> DevicePtr {
        Self::value(&self.target, self.host_value)
    }
}

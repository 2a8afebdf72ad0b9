//! A construct's items, what became of them, and the working memory for carrying them out.

use super::table::EntryId;
use super::{Attach, Attachment, Counter, Item};
use crate::memory::{Allocation, Request};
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
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LastCall {
    Entry,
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
        self.last_call = LastCall::Other;
    }

    /// Adds an item, and gives its index.
    #[inline]
    pub fn push(&mut self, item: Item) -> usize {
        self.last_call = LastCall::Other;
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
    pub(super) arrival: Option<u32>,
    pub(super) presence: Presence,
}

impl Slot {
    #[inline]
    pub(super) fn absent(range: HostRange) -> Self {
        Self { range, address: DevicePtr(0), entry: EntryId::default(), arrival: None, presence: Presence::Absent }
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
    /// The counters that an entry raised, for undoing it.
    pub(super) raised: Vec<(EntryId, Counter)>,
    pub(super) arrivals: Vec<Arrival>,
    pub(super) copies: Vec<PlannedCopy>,
    pub(super) holes: Vec<Range<usize>>,
    pub(super) links: Vec<Link>,
    pub(super) leaving: Vec<EntryId>,
    pub(super) departures: Vec<Departure>,
    pub(super) pinned: Vec<EntryId>,
    /// Memory to give back unreported: its release was reported while this batch had it pinned, or its allocation never.
    pub(super) orphans: Vec<Allocation>,
    pub(super) prerequisites: Vec<Event>,
    pub(super) skipped: Vec<(usize, Overlap)>,
}

/// A range that the batch creates.
pub(super) struct Arrival {
    pub(super) entry: EntryId,
    pub(super) range: HostRange,
    pub(super) label: Label,
    /// `None` if it shares the host's bytes.
    pub(super) request: Option<Request>,
    /// Known once it has been announced.
    pub(super) address: Option<DevicePtr>,
    pub(super) allocation: Option<Allocation>,
}

/// A range that has been taken out of the table.
pub(super) struct Departure {
    pub(super) range: HostRange,
    pub(super) address: DevicePtr,
    pub(super) label: Label,
    /// Whether the table had allocated its memory.
    pub(super) is_owned: bool,
    /// `None` too if another batch has it pinned, and so will give it back.
    pub(super) allocation: Option<Allocation>,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

pub(super) struct PlannedCopy {
    pub(super) item: usize,
    pub(super) direction: Direction,
    /// Indices into [`Work::holes`].
    pub(super) holes: Range<usize>,
}

/// An attachment that needs writing or counting.
pub(super) struct Link {
    pub(super) pointer: Slot,
    pub(super) target: Slot,
    pub(super) host_value: usize,
    pub(super) label: Label,
    pub(super) when: Attach,
    pub(super) was_attached: bool,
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

//! One mapped range.

use super::counters::{Counter, Holds, LeaseIndex};
use super::sorted::SortedMap;
use crate::memory::Placement;
use crate::sync::ThreadToken;
use crate::types::Coverage;
use crate::{DevicePtr, HostRange, Label};
use std::ops::Range;

pub(crate) const POINTER_BYTES: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    /// The thread in `owner` is allocating and uploading it.
    Creating,
    /// The thread in `owner` is downloading it.
    Removing,
    /// No longer in the index.
    Removed,
}

/// Who owns the device memory of an associated range. To end the association, name the same lender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lender {
    /// The program, which allocated it.
    Program,
    /// A loaded image, in which it is a variable.
    Image,
}

#[derive(Clone, Copy)]
pub(crate) enum Storage {
    /// It has no memory yet, or uses the host's.
    None,
    Owned(Placement),
    /// The range was associated with memory that the table did not allocate.
    External(Lender),
}

/// Identifies one attempt at a plan.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct PlanId(pub(crate) u64);

pub(crate) struct Entry {
    pub(crate) range: HostRange,
    pub(crate) address: DevicePtr,
    pub(crate) state: State,
    /// The thread that is creating or removing it.
    pub(crate) owner: ThreadToken,
    /// While it is being created, its index among the plan's new ranges.
    pub(crate) new_index: u32,
    /// Differs from that of each range that had its [`EntryId`](super::EntryId) before.
    pub(crate) generation: u32,
    /// The last plan that touched it, and a bit for each counter that this plan has moved.
    plan_id: PlanId,
    moved: u8,
    /// Batches that are using its memory outside the lock.
    pub(crate) pins: u32,
    pub(crate) holds: Holds,
    /// Whether a [present cache](super::present_cache) may have it.
    pub(crate) is_cached: bool,
    /// The start of the object that the range is a section of.
    pub(crate) base: usize,
    pub(crate) label: Label,
    pub(crate) coverage: Coverage,
    pub(crate) storage: Storage,
    /// By the pointer's host address.
    attached: Option<Box<SortedMap<AttachedPointer>>>,
}

// Most of the host memory that a mapped object costs is its entry.
const _: () = assert!(size_of::<Entry>() <= 128);

/// What the device copy of an attached pointer holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DeviceValue {
    Known(DevicePtr),
    /// This thread is writing it.
    Claimed(ThreadToken),
    /// A write failed.
    #[default]
    Unknown,
}

#[derive(Default)]
pub(crate) struct AttachedPointer {
    pub(crate) value: DeviceValue,
    /// How many detaches it takes to undo the counted attachments.
    pub(crate) count: u32,
    /// Whether it has an attachment that is not counted.
    pub(crate) is_lasting: bool,
}

impl Entry {
    /// An entry that nobody holds yet, and that has no memory.
    #[inline]
    pub(crate) fn new(range: HostRange, label: Label, state: State, creator: LeaseIndex, plan_id: PlanId) -> Self {
        Self {
            range,
            address: DevicePtr(0),
            state,
            owner: ThreadToken::default(),
            new_index: 0,
            generation: 0,
            plan_id,
            moved: 0,
            pins: 0,
            holds: Holds::new(creator),
            is_cached: false,
            base: range.start,
            label,
            coverage: Coverage::Object,
            storage: Storage::None,
            attached: None,
        }
    }

    pub(crate) fn vacant() -> Self {
        Self::new(HostRange::at(0), Label::NONE, State::Removed, LeaseIndex::NONE, PlanId::default())
    }

    /// Whether the plan `plan_id` has created it.
    #[inline]
    pub(crate) fn is_created_by(&self, plan_id: PlanId) -> bool {
        self.state == State::Creating && self.plan_id == plan_id
    }

    /// Marks `counter` as moved by this plan. Returns `false` if it was marked already.
    #[inline]
    pub(crate) fn mark_moved(&mut self, counter: Counter, plan_id: PlanId) -> bool {
        let (before, bit) = (if self.plan_id == plan_id { self.moved } else { 0 }, 1 << counter as u8);
        (self.plan_id, self.moved) = (plan_id, before | bit);
        before & bit == 0
    }

    /// Whether nothing keeps a ready range in the table any more.
    #[inline]
    pub(crate) fn is_removable(&self) -> bool {
        self.holds.is_empty() && self.state == State::Ready
    }

    /// Who owns its memory, if that is external.
    pub(crate) fn lender(&self) -> Option<Lender> {
        if let Storage::External(lender) = self.storage { Some(lender) } else { None }
    }

    pub(crate) fn attached(&self, pointer: usize) -> Option<&AttachedPointer> {
        self.attached.as_ref()?.get(pointer)
    }

    #[inline]
    pub(crate) fn has_attached(&self) -> bool {
        self.attached.is_some()
    }

    /// From now on, copies leave the pointer alone.
    pub(crate) fn attach(&mut self, pointer: usize) -> &mut AttachedPointer {
        self.attached.get_or_insert_default().get_or_default(pointer)
    }

    /// Frees the host memory that it owns, before its place in the table is reused.
    #[inline]
    pub(super) fn vacate(&mut self) {
        self.holds.free_overflow();
        if self.attached.is_some() {
            self.attached = None;
        }
    }

    pub(crate) fn detach(&mut self, pointer: usize) {
        if let Some(attached) = &mut self.attached {
            attached.remove(pointer);
        }
    }

    /// Drops the claims that threads other than `survivor` have on its pointers.
    pub(crate) fn forget_claims(&mut self, survivor: ThreadToken) {
        let is_lost =
            |attached: &AttachedPointer| matches!(attached.value, DeviceValue::Claimed(owner) if owner != survivor);
        let pointers = self.attached.iter().flat_map(|attached| attached.from(0));
        let lost: Vec<_> = pointers.filter(|(_, attached)| is_lost(attached)).map(|&(pointer, _)| pointer).collect();
        for pointer in lost {
            self.attach(pointer).value = DeviceValue::Unknown;
        }
    }

    /// Adds the bytes of `range` that attached pointers take up, as sorted offsets from its start.
    pub(crate) fn list_holes(&self, range: HostRange, holes: &mut Vec<Range<usize>>) {
        let Some(attached) = &self.attached else { return };
        let reaching_in = attached.from(range.start.saturating_sub(POINTER_BYTES - 1)).map(|&(pointer, _)| pointer);
        holes.extend(reaching_in.take_while(|&pointer| pointer < range.end).map(|pointer| {
            pointer.saturating_sub(range.start)..(pointer + POINTER_BYTES).min(range.end) - range.start
        }));
    }
}

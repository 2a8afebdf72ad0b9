//! One mapped range.

use super::sorted::SortedMap;
use super::{Attach, Counter, Holder, Lender, MAX_LEASES, Obstacle, Release};
use crate::memory::Fit;
use crate::sync::ThreadToken;
use crate::{DevicePtr, HostRange, Label};
use std::ops::Range;

pub(super) const POINTER_BYTES: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    /// Its owner is allocating and filling it.
    Arriving,
    /// Its owner is copying it back.
    Leaving,
    /// No longer in the index.
    Gone,
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    /// It has none yet, or shares the host's.
    None,
    Owned(Fit),
    /// Counters do not remove such a range.
    Borrowed(Holder, Lender),
}

/// Tells one attempt at a plan from all others.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp(pub(super) u64);

pub(super) struct Entry {
    pub(super) range: HostRange,
    pub(super) address: DevicePtr,
    pub(super) state: State,
    /// The thread whose batch has it arriving or leaving, and which of that batch's arrivals it is.
    pub(super) owner: ThreadToken,
    pub(super) arrival: u32,
    /// Tells it from the ranges that had its place in the table before.
    pub(super) generation: u32,
    /// The last plan that touched it, and a bit for each counter that this plan has moved.
    stamp: Stamp,
    moved: u8,
    /// Batches that are using its memory outside the lock.
    pub(super) pins: u32,
    /// A counter that reaches the maximum stays there.
    counts: [u32; 2 * MAX_LEASES],
    /// A bit for each count that is not 0.
    held: u8,
    /// Whether a batch may be holding it [uncounted](super::residents).
    pub(super) is_lent: bool,
    pub(super) base: usize,
    pub(super) label: Label,
    pub(super) storage: Storage,
    /// By the pointer's host address.
    attached: Option<Box<SortedMap<AttachedPointer>>>,
}

// With its place in the index and the pool, a mapped object takes less than 200 bytes.
const _: () = assert!(size_of::<Entry>() <= 128);

/// What the device copy of an attached pointer holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum DeviceValue {
    Known(DevicePtr),
    /// This thread is writing it.
    Claimed(ThreadToken),
    /// A write failed.
    #[default]
    Unknown,
}

#[derive(Default)]
pub(super) struct AttachedPointer {
    pub(super) value: DeviceValue,
    /// How many detaches it takes to undo the counted attachments.
    pub(super) count: u32,
    /// Whether it has an attachment that is not counted.
    pub(super) is_lasting: bool,
}

impl AttachedPointer {
    /// Its value, unless a batch is writing that. `range` is the pointer's.
    pub(super) fn settled_value(&self, range: HostRange) -> Result<DeviceValue, Obstacle> {
        match self.value {
            DeviceValue::Claimed(owner) => Err(Obstacle::Busy { owner, range }),
            value => Ok(value),
        }
    }

    pub(super) fn add(&mut self, when: Attach) {
        match when {
            Attach::Counted => self.count = self.count.saturating_add(1),
            _ => self.is_lasting = true,
        }
    }
}

#[inline(always)]
fn position(holder: Holder, counter: Counter) -> usize {
    (2 * usize::from(holder.0) + counter as usize) % (2 * MAX_LEASES)
}

impl Entry {
    #[inline(always)]
    pub(super) fn new(range: HostRange, base: usize, label: Label, state: State, stamp: Stamp) -> Self {
        let (address, owner, arrival, generation, moved, pins, counts, held, is_lent, attached) = Default::default();
        let storage = Storage::None;
        Self {
            range,
            address,
            state,
            owner,
            arrival,
            generation,
            stamp,
            moved,
            pins,
            counts,
            held,
            is_lent,
            base,
            label,
            storage,
            attached,
        }
    }

    pub(super) fn vacant() -> Self {
        Self::new(HostRange::at(0), 0, Label::NONE, State::Gone, Stamp::default())
    }

    /// Whether the plan `stamp` has created it.
    #[inline(always)]
    pub(super) fn is_arriving_with(&self, stamp: Stamp) -> bool {
        self.state == State::Arriving && self.stamp == stamp
    }

    /// Whether the plan `stamp` has yet to move `counter`, which from now on it has.
    #[inline(always)]
    pub(super) fn first_move(&mut self, counter: Counter, stamp: Stamp) -> bool {
        let (before, bit) = (if self.stamp == stamp { self.moved } else { 0 }, 1 << counter as u8);
        (self.stamp, self.moved) = (stamp, before | bit);
        before & bit == 0
    }

    #[inline(always)]
    pub(super) fn count(&self, holder: Holder, counter: Counter) -> u32 {
        self.counts[position(holder, counter)]
    }

    #[inline(always)]
    pub(super) fn raise(&mut self, holder: Holder, counter: Counter) {
        let position = position(holder, counter);
        self.counts[position] = self.counts[position].saturating_add(1);
        self.held |= 1 << position;
    }

    #[inline(always)]
    pub(super) fn lower(&mut self, holder: Holder, counter: Counter, release: Release) {
        let position = position(holder, counter);
        match (release, self.counts[position]) {
            (Release::All, _) | (_, 0 | 1) => (self.counts[position], self.held) = (0, self.held & !(1 << position)),
            (Release::One, u32::MAX) => {}
            (Release::One, count) => self.counts[position] = count - 1,
        }
    }

    /// The sum of all its counters.
    pub(super) fn total(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    /// Whether nothing keeps a settled range in the table any more.
    #[inline(always)]
    pub(super) fn is_abandoned(&self) -> bool {
        self.held == 0 && self.state == State::Ready && !matches!(self.storage, Storage::Borrowed(..))
    }

    pub(super) fn attached(&self, pointer: usize) -> Option<&AttachedPointer> {
        self.attached.as_ref()?.get(pointer)
    }

    #[inline(always)]
    pub(super) fn has_attached(&self) -> bool {
        self.attached.is_some()
    }

    /// From now on, copies leave the pointer alone.
    pub(super) fn attach(&mut self, pointer: usize) -> &mut AttachedPointer {
        self.attached.get_or_insert_default().get_or_default(pointer)
    }

    #[inline(always)]
    pub(super) fn detach_all(&mut self) {
        if self.attached.is_some() {
            self.attached = None;
        }
    }

    pub(super) fn detach(&mut self, pointer: usize) {
        if let Some(attached) = &mut self.attached {
            attached.remove(pointer);
        }
    }

    /// Drops the claims that threads other than `survivor` have on its pointers.
    pub(super) fn forget_claims(&mut self, survivor: ThreadToken) {
        let is_lost = |known: &AttachedPointer| matches!(known.value, DeviceValue::Claimed(owner) if owner != survivor);
        let pointers = self.attached.iter().flat_map(|attached| attached.from(0));
        let lost: Vec<_> = pointers.filter(|(_, known)| is_lost(known)).map(|&(pointer, _)| pointer).collect();
        for pointer in lost {
            self.attach(pointer).value = DeviceValue::Unknown;
        }
    }

    /// Adds the bytes of `range` that attached pointers take up, as sorted offsets from its start.
    pub(super) fn list_holes(&self, range: HostRange, holes: &mut Vec<Range<usize>>) {
        let Some(attached) = &self.attached else { return };
        let reaching_in = attached.from(range.start.saturating_sub(POINTER_BYTES - 1)).map(|&(pointer, _)| pointer);
        holes.extend(reaching_in.take_while(|&pointer| pointer < range.end).map(|pointer| {
            pointer.saturating_sub(range.start)..(pointer + POINTER_BYTES).min(range.end) - range.start
        }));
    }
}

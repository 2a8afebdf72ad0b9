//! One mapped range.

use super::{Counter, Holder, Lender, MAX_LEASES, Release};
use crate::memory::Allocation;
use crate::sync::ThreadToken;
use crate::{DevicePtr, HostRange, Label};
use std::collections::BTreeMap;
use std::ops::Range;

pub(super) const POINTER_BYTES: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// `owner` is allocating and filling it, as arrival number `arrival` of its batch.
    Arriving {
        owner: ThreadToken,
        arrival: u32,
    },
    Ready,
    /// `owner` is copying it back.
    Leaving {
        owner: ThreadToken,
    },
    /// No longer in the index.
    Gone,
}

pub(super) enum Storage {
    /// It has none yet or any more, or shares the host's.
    None,
    Owned(Allocation),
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
    /// The last plan that touched it, and which counters that plan has moved.
    stamp: Stamp,
    has_moved: [bool; 2],
    /// Batches that are using its memory outside the lock.
    pub(super) pins: u32,
    /// A counter that reaches the maximum stays there.
    counts: [[u32; 2]; MAX_LEASES],
    pub(super) base: usize,
    pub(super) label: Label,
    pub(super) storage: Storage,
    attached: Option<Box<Attached>>,
}

/// By the pointer's host address.
#[derive(Default)]
struct Attached(BTreeMap<usize, AttachedPointer>);

#[derive(Default)]
pub(super) struct AttachedPointer {
    /// What the device has; `None` while it is being written.
    pub(super) value: Option<DevicePtr>,
    /// How many detaches it takes to undo the counted attachments.
    pub(super) count: u32,
    /// Whether it has an attachment that is not counted.
    pub(super) is_lasting: bool,
}

impl Entry {
    #[inline]
    pub(super) fn new(range: HostRange, base: usize, label: Label, state: State, stamp: Stamp) -> Self {
        Self {
            range,
            address: DevicePtr(0),
            state,
            stamp,
            has_moved: [false; 2],
            pins: 0,
            counts: Default::default(),
            base,
            label,
            storage: Storage::None,
            attached: None,
        }
    }

    #[inline]
    pub(super) fn is_stamped(&self, stamp: Stamp) -> bool {
        self.stamp == stamp
    }

    /// Whether the plan `stamp` has yet to move `counter`, which from now on it has.
    #[inline]
    pub(super) fn first_move(&mut self, counter: Counter, stamp: Stamp) -> bool {
        if self.stamp != stamp {
            (self.stamp, self.has_moved) = (stamp, [false; 2]);
        }
        !std::mem::replace(&mut self.has_moved[counter as usize], true)
    }

    #[inline]
    pub(super) fn count(&self, holder: Holder, counter: Counter) -> u32 {
        self.counts[usize::from(holder.0)][counter as usize]
    }

    #[inline]
    pub(super) fn raise(&mut self, holder: Holder, counter: Counter) {
        let count = &mut self.counts[usize::from(holder.0)][counter as usize];
        *count = count.saturating_add(1);
    }

    #[inline]
    pub(super) fn lower(&mut self, holder: Holder, counter: Counter, release: Release) {
        let count = &mut self.counts[usize::from(holder.0)][counter as usize];
        *count = match (release, *count) {
            (Release::One, u32::MAX) => u32::MAX,
            (Release::One, count) => count.saturating_sub(1),
            (Release::All, _) => 0,
        };
    }

    /// Whether nothing keeps a settled range in the table any more.
    #[inline]
    pub(super) fn is_abandoned(&self) -> bool {
        // Not an array comparison, whose wide loads would stall on the counter that was just stored.
        self.counts.as_flattened().iter().all(|&count| count == 0)
            && self.state == State::Ready
            && !matches!(self.storage, Storage::Borrowed(..))
    }

    pub(super) fn attached(&self, pointer: usize) -> Option<&AttachedPointer> {
        self.attached.as_ref()?.0.get(&pointer)
    }

    /// From now on, copies leave the pointer alone.
    pub(super) fn attach(&mut self, pointer: usize) -> &mut AttachedPointer {
        self.attached.get_or_insert_default().0.entry(pointer).or_default()
    }

    #[inline]
    pub(super) fn detach_all(&mut self) {
        self.attached = None;
    }

    pub(super) fn detach(&mut self, pointer: usize) {
        if let Some(attached) = &mut self.attached {
            attached.0.remove(&pointer);
        }
    }

    /// Adds the bytes of `range` that attached pointers take up, as sorted offsets from its start.
    #[inline]
    pub(super) fn list_holes(&self, range: HostRange, holes: &mut Vec<Range<usize>>) {
        let Some(attached) = &self.attached else { return };
        let reaching_in = range.start.saturating_sub(POINTER_BYTES - 1)..range.end;
        holes.extend(attached.0.range(reaching_in).map(|(&pointer, _)| {
            pointer.saturating_sub(range.start)..(pointer + POINTER_BYTES).min(range.end) - range.start
        }));
    }
}

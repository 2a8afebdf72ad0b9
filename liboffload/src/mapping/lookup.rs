//! Where an item lies in the table.

use crate::sync::ThreadToken;
use crate::table::{EntryId, Found, PlanId, Ranges, State};
use crate::{DevicePtr, Error, HostRange, Result};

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

/// Why a plan cannot be made now.
pub(super) enum PlanError {
    /// That thread is creating or removing the range, or writing or copying the pointer.
    Busy { owner: ThreadToken, range: HostRange },
    /// An item's policy refuses the batch.
    Refused(Box<Error>),
}

impl From<Error> for PlanError {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Refused(Box::new(error))
    }
}

/// Where an item was found.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    /// The item's range, after clipping.
    pub(super) range: HostRange,
    /// The device address of its start; for a new range, valid only once that has memory.
    pub(super) address: DevicePtr,
    /// Meaningless when absent.
    pub(super) entry: EntryId,
    /// The entry's index among the plan's new ranges, if this batch creates it.
    pub(super) new_index: u32,
    pub(super) presence: Presence,
}

impl Lookup {
    const NOT_NEW: u32 = u32::MAX;

    #[inline]
    pub(super) fn absent(range: HostRange) -> Self {
        Self::found(range, DevicePtr(0), EntryId::default(), Presence::Absent)
    }

    #[inline]
    pub(super) fn found(range: HostRange, address: DevicePtr, entry: EntryId, presence: Presence) -> Self {
        Self { range, address, entry, new_index: Self::NOT_NEW, presence }
    }

    #[inline]
    pub(super) fn is_new(&self) -> bool {
        self.new_index != Self::NOT_NEW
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

impl Ranges {
    /// The bytes that work can reach through `lookup`, which must have been found since the lock was taken. For a
    /// pointer, that is all of the range that it refers to.
    pub(super) fn reach(&self, lookup: &Lookup) -> HostRange {
        match lookup.presence {
            // An exit does not look for such a pointer again, so its entry may be stale.
            Presence::Nearby => self.find_nearby(lookup.range.start).map_or(lookup.range, |id| self[id].range),
            _ if lookup.is_mapped() && lookup.range.is_empty() => self[lookup.entry].range,
            _ => lookup.range,
        }
    }

    /// Describes `range` of entry `id`, unless another batch is changing that entry.
    #[inline]
    pub(super) fn lookup(&self, id: EntryId, range: HostRange, plan_id: PlanId) -> Result<Lookup, PlanError> {
        let entry = &self[id];
        let lookup = Lookup::found(range, entry.address.rebase(entry.range.start, range.start), id, Presence::Present);
        match entry.state {
            State::Ready => Ok(lookup),
            _ if entry.is_created_by(plan_id) => {
                Ok(Lookup { new_index: entry.new_index, presence: Presence::Created, ..lookup })
            }
            _ => Err(PlanError::Busy { owner: entry.owner, range }),
        }
    }

    /// Finds what a pointer with the value `address` refers to.
    pub(super) fn lookup_pointer(&self, address: usize, plan_id: PlanId) -> Result<Lookup, PlanError> {
        let range = HostRange::at(address);
        if let Found::Inside(id) = self.find(range) {
            return self.lookup(id, range, plan_id);
        }
        match self.find_nearby(address).filter(|_| address != 0).map(|id| self.lookup(id, range, plan_id)) {
            Some(Ok(lookup)) => Ok(Lookup { presence: Presence::Nearby, ..lookup }),
            // A neighbour that another batch is changing is most likely an unrelated object, so do not wait for it.
            Some(Err(_)) | None => Ok(Lookup::absent(range)),
        }
    }
}

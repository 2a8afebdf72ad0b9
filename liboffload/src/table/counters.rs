//! What each lease holds of one mapped range.

/// How many leases a device can have at once. The limit only stops a leak: a lease costs nothing in ranges that it does
/// not hold.
pub const MAX_LEASES: usize = 1024;

/// Tells a lease from the device's other live leases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LeaseIndex(pub(super) u16);

impl LeaseIndex {
    /// No lease has it.
    pub(super) const NONE: Self = Self(u16::MAX);
}

const _: () = assert!(MAX_LEASES <= LeaseIndex::NONE.0 as usize);

/// One of the two counters that a lease has on each range. A range is removed when no lease counts it or has it
/// associated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// For references that any later call may release, as those of `enter data`.
    Dynamic,
    /// For references that last to the end of a construct.
    Structured,
}

/// How far an exit lowers a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// By one.
    One,
    /// To zero.
    All,
}

/// One lease's holds on a range.
#[derive(Clone, Copy)]
struct LeaseHolds {
    lease: LeaseIndex,
    is_associated: bool,
    /// By [`Counter`]. A count that reaches the maximum stays there.
    counts: [u32; 2],
}

impl LeaseHolds {
    #[inline]
    const fn new(lease: LeaseIndex) -> Self {
        Self { lease, is_associated: false, counts: [0; 2] }
    }

    #[inline]
    fn is_empty(&self) -> bool {
        // Comparing both counts at once, just after one was written, causes a store-forwarding stall.
        !self.is_associated && self.counts[0] | self.counts[1] == 0
    }
}

/// All leases' holds on a range. A lease has at most one record, and an empty record may be given to another lease.
pub(crate) struct Holds {
    inline: [LeaseHolds; 2],
    /// Exists once more than two leases have held the range at one time.
    #[expect(clippy::box_collection, reason = "it takes one word of every entry, where a `Vec` would take three")]
    overflow: Option<Box<Vec<LeaseHolds>>>,
}

impl Holds {
    /// No holds, with the first record ready for `creator`.
    #[inline]
    pub(super) fn new(creator: LeaseIndex) -> Self {
        Self { inline: [LeaseHolds::new(creator), LeaseHolds::new(LeaseIndex::NONE)], overflow: None }
    }

    #[inline]
    fn records(&self) -> impl Iterator<Item = &LeaseHolds> {
        self.inline.iter().chain(self.overflow.as_deref().map_or(&[][..], Vec::as_slice))
    }

    #[inline]
    fn find(&self, lease: LeaseIndex) -> Option<&LeaseHolds> {
        self.records().find(|record| record.lease == lease)
    }

    #[inline]
    fn find_mut(&mut self, lease: LeaseIndex) -> Option<&mut LeaseHolds> {
        match &mut self.inline {
            [record, _] | [_, record] if record.lease == lease => Some(record),
            _ => self.overflow.as_mut()?.iter_mut().find(|record| record.lease == lease),
        }
    }

    /// Gives a record to a lease that has none.
    #[inline(never)]
    fn add(&mut self, lease: LeaseIndex) -> &mut LeaseHolds {
        if let Some(record) = self.inline.iter_mut().find(|record| record.is_empty()) {
            record.lease = lease;
            return record;
        }
        let overflow = self.overflow.get_or_insert_default();
        overflow.retain(|record| !record.is_empty());
        overflow.push(LeaseHolds::new(lease));
        overflow.last_mut().expect("it has just been added")
    }

    #[inline]
    pub(crate) fn count(&self, lease: LeaseIndex, counter: Counter) -> u32 {
        self.find(lease).map_or(0, |record| record.counts[counter as usize])
    }

    #[inline]
    pub(crate) fn raise(&mut self, lease: LeaseIndex, counter: Counter) {
        let record = if let Some(record) = self.find_mut(lease) { record } else { self.add(lease) };
        record.counts[counter as usize] = record.counts[counter as usize].saturating_add(1);
    }

    #[inline]
    pub(crate) fn lower(&mut self, lease: LeaseIndex, counter: Counter, release: Release) {
        let Some(record) = self.find_mut(lease) else { return };
        let count = &mut record.counts[counter as usize];
        match release {
            Release::All => *count = 0,
            Release::One if *count == u32::MAX => {}
            Release::One => *count = count.saturating_sub(1),
        }
    }

    pub(crate) fn associate(&mut self, lease: LeaseIndex) {
        let record = if let Some(record) = self.find_mut(lease) { record } else { self.add(lease) };
        record.is_associated = true;
    }

    /// Drops the lease's counts and its association.
    pub(crate) fn clear(&mut self, lease: LeaseIndex) {
        if let Some(record) = self.find_mut(lease) {
            *record = LeaseHolds::new(lease);
        }
    }

    pub(crate) fn is_associated_by(&self, lease: LeaseIndex) -> bool {
        self.find(lease).is_some_and(|record| record.is_associated)
    }

    /// How many leases have the range associated.
    pub(crate) fn associations(&self) -> usize {
        self.records().filter(|record| record.is_associated).count()
    }

    pub(crate) fn is_counted_by_others(&self, lease: LeaseIndex) -> bool {
        self.records().any(|record| record.lease != lease && record.counts != [0; 2])
    }

    /// The sum of all leases' counts.
    pub(crate) fn total(&self) -> u64 {
        self.records().flat_map(|record| record.counts).map(u64::from).sum()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        let [first, second] = &self.inline;
        first.is_empty()
            && second.is_empty()
            && self.overflow.as_ref().is_none_or(|overflow| overflow.iter().all(LeaseHolds::is_empty))
    }

    #[inline]
    pub(super) fn free_overflow(&mut self) {
        if self.overflow.is_some() {
            self.overflow = None;
        }
    }
}

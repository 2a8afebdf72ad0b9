//! The reference counts of one mapped range.

/// How many leases a device can have at once. Each costs every mapped range a pair of counters.
pub const MAX_LEASES: usize = 4;

/// Which of a range's pairs of counters belongs to a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LeaseIndex(pub(crate) u8);

/// One of the two counters that a lease has on each range. A range goes when all leases' counters are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// For holds that any later call may give up.
    Dynamic,
    /// For holds that last to the end of a block.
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

//! What the recorder has found out for advice, and no event shows. Where a trace has no such fact, it is not known.

/// Whether a directive has a clause that can keep its work on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Condition {
    /// It has none.
    Unconditional = 0,
    /// It has `if`, or OpenACC's `self`.
    Conditional = 1,
}

/// What became of a range of the host's memory between its mappings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lifetime {
    /// It stayed allocated.
    Lasting = 0,
    /// It was freed, and its address was mapped again.
    Renewed = 1,
}

//! What a front end asks for.

use crate::table::{Counter, Release};
use crate::types::Coverage;
use crate::{HostRange, Label};

/// What to do when no byte of an item is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfAbsent {
    /// Map it, in an `enter` and if it is not empty. Otherwise the same as `Skip`.
    Create,
    /// Like `Create`, but the host's bytes serve as the device copy. Only for a device that reaches host memory.
    Share,
    /// Leave the item out.
    Skip,
    /// Refuse the batch with [`Error::NotPresent`](crate::Error::NotPresent).
    Fail,
}

/// What to do when only some bytes of an item are mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfPartial {
    /// Refuse the batch with [`Error::PartlyPresent`](crate::Error::PartlyPresent).
    Fail,
    /// Act on the mapped bytes if they lie in one mapped range, and fail otherwise.
    Clip,
    /// Act on the mapped range if there is one alone and it lies wholly inside the item, and otherwise as `Skip`.
    Enclose,
    /// Leave the item out, and list it in [`Batch::skipped`](super::Batch::skipped).
    Skip,
}

/// When to copy an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// Never.
    Never,
    /// When this batch creates the range (uploads) or removes it (downloads).
    OnChange,
    /// Whenever the item is present.
    Always,
}

/// How long an item's host bytes stay as they are, for an upload on an asynchronous queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Until the copy has finished.
    Lasting,
    /// Only until the call returns, so the call copies them to a staging buffer.
    Fleeting,
}

/// One range of a construct, and the policy for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Item {
    /// The bytes. An empty range stands for a pointer, and finds the range that it points into.
    pub range: HostRange,
    /// The start of the object that the range is a section of. The device copy keeps its alignment.
    pub base: usize,
    /// The device copy's address equals the host's modulo at least this, up to 256.
    pub alignment: u16,
    /// The name for messages and listeners.
    pub label: Label,
    /// Kept with a range that this item creates.
    pub coverage: Coverage,
    /// The counter to move, if any. An item that creates a range needs one.
    pub counter: Option<Counter>,
    /// See [`IfAbsent`].
    pub if_absent: IfAbsent,
    /// See [`IfPartial`].
    pub if_partial: IfPartial,
    /// Skip the item silently, whatever [`IfPartial`] says, if it partly overlaps only ranges whose device copy is the
    /// host memory itself. For an item that kernels can use in place.
    pub passes_over_shared: bool,
    /// Used by `enter` and `update`.
    pub upload: Transfer,
    /// See [`Source`].
    pub source: Source,
    /// Used by `exit` and `update`.
    pub download: Transfer,
    /// Used by `exit`.
    pub release: Release,
}

impl Item {
    /// An item that moves the dynamic counter if it is present, and creates and copies nothing.
    #[inline]
    pub const fn new(range: HostRange) -> Self {
        Self {
            range,
            base: range.start,
            alignment: 1,
            label: Label::NONE,
            coverage: Coverage::Object,
            counter: Some(Counter::Dynamic),
            if_absent: IfAbsent::Skip,
            if_partial: IfPartial::Fail,
            passes_over_shared: false,
            upload: Transfer::Never,
            source: Source::Lasting,
            download: Transfer::Never,
            release: Release::One,
        }
    }

    /// The counter that holds the range, if this item creates the range when it is absent.
    #[inline]
    pub(super) fn creates(&self) -> Option<Counter> {
        self.counter.filter(|_| matches!(self.if_absent, IfAbsent::Create | IfAbsent::Share) && !self.range.is_empty())
    }
}

/// When to attach a pointer that is itself mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attach {
    /// When its target is present, and this batch creates the range of either.
    OnChange,
    /// When its target is present.
    IfPresent,
    /// Every time. If its target is absent, it gets the host's value.
    Always,
    /// When its target is present, and until as many calls to [`detach`](super::DataEnvironment::detach). The others
    /// last as long as the pointer is mapped.
    Counted,
}

/// Makes the device copy of a pointer point at the device copy of its target, after a batch's items are mapped.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Attachment {
    /// The host address of the pointer.
    pub pointer: usize,
    /// The pointer's value on the host.
    pub value: usize,
    /// A host address in the mapped section of its target.
    pub target: usize,
    /// See [`Attach`].
    pub when: Attach,
    /// The name for listeners.
    pub label: Label,
}

impl Attachment {
    /// Attaches the pointer at `pointer`, whose host value is `value`, to the range that this value points into.
    #[inline]
    pub const fn new(pointer: usize, value: usize, when: Attach) -> Self {
        Self { pointer, value, target: value, when, label: Label::NONE }
    }
}

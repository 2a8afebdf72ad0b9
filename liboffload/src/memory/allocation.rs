//! Requests for device memory, and the blocks that satisfy them.

use super::size_class::{MAX_ALIGNMENT, MIN_ALIGNMENT, SizeClass};
use crate::{DevicePtr, HostRange, Label, MemoryKind};

/// A request for device memory.
#[derive(Clone, Copy)]
pub(crate) struct AllocationRequest {
    pub(crate) placement: Placement,
    pub(crate) bytes: usize,
    /// The host address that it is for.
    pub(crate) host: Option<usize>,
    pub(crate) label: Label,
}

/// The size class of an allocation's block, and the allocation's offset in it.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub(super) class: SizeClass,
    /// From the block's start to the allocation's.
    pub(super) padding: u8,
    pub(super) kind: MemoryKind,
}

impl Placement {
    /// For a part of a shared block.
    pub(crate) const PART: Self = Self { class: SizeClass::PART, padding: 0, kind: MemoryKind::Device };

    pub(crate) fn anonymous(bytes: usize, kind: MemoryKind) -> Self {
        Self { class: SizeClass::fitting(bytes, alignment_for_size(bytes)), padding: 0, kind }
    }

    /// Memory for `range` of the object at `base`. Compiled code relies on the object's alignment, which compilers do
    /// not pass, so the copy is aligned like the original.
    #[inline]
    pub(crate) fn mirroring(range: HostRange, base: usize, min_alignment: usize) -> Self {
        let largest = 1 << range.len().clamp(64, MAX_ALIGNMENT).ilog2();
        let min_alignment = if min_alignment <= MIN_ALIGNMENT {
            MIN_ALIGNMENT
        } else {
            min_alignment.min(MAX_ALIGNMENT).next_power_of_two()
        };
        let alignment = (1 << (base | largest).trailing_zeros()).max(min_alignment);
        let padding = range.start & (alignment - 1);
        Self {
            class: SizeClass::fitting(range.len() + padding, alignment),
            padding: padding as u8,
            kind: MemoryKind::Device,
        }
    }

    /// For the same allocation, aligned as before, in a part that starts at `offset` in a shared block.
    pub(crate) fn as_part(self, offset: usize) -> Self {
        let alignment = self.class.layout().map_or(MAX_ALIGNMENT, |layout| layout.align());
        Self { padding: (usize::from(self.padding).wrapping_sub(offset) & (alignment - 1)) as u8, ..Self::PART }
    }

    /// How many bytes before the allocation are its own, and unused.
    pub(crate) fn padding(self) -> u8 {
        self.padding
    }

    /// Takes over the allocation at `address`, which was made with this placement.
    #[inline]
    pub(crate) fn at(self, address: DevicePtr) -> Allocation {
        Allocation { address, placement: self }
    }
}

/// A type is at least as large as its alignment.
#[inline]
fn alignment_for_size(bytes: usize) -> usize {
    1 << bytes.clamp(MIN_ALIGNMENT, MAX_ALIGNMENT).ilog2()
}

/// Owns a block until it is passed to [`Memory::put`](super::Memory::put).
#[must_use]
pub(crate) struct Allocation {
    address: DevicePtr,
    pub(super) placement: Placement,
}

impl Allocation {
    pub(crate) fn address(&self) -> DevicePtr {
        self.address
    }

    #[inline]
    pub(super) fn block(&self) -> DevicePtr {
        DevicePtr(self.address.0 - usize::from(self.placement.padding))
    }
}

//! Addresses on the host and on devices, and kinds of memory.

use crate::DeviceId;
use std::fmt;

/// An address in a device's memory. The host must not dereference it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DevicePtr(pub usize);

impl DevicePtr {
    /// The device address of host address `to`, given that `self` is that of `from`.
    ///
    /// The result may lie outside the allocation, as the base of an array section does.
    #[inline]
    pub const fn rebase(self, from: usize, to: usize) -> Self {
        Self(self.0.wrapping_add(to.wrapping_sub(from)))
    }

    /// The address `bytes` further on.
    #[inline]
    pub const fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl fmt::Display for DevicePtr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A run of host addresses. It is only numbers, and says nothing of whether the memory is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostRange {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl HostRange {
    /// `len` bytes from `start`, or `None` if no object can be that large or they pass the end of the address space.
    #[inline]
    pub fn new(start: usize, len: usize) -> Option<Self> {
        let end = start.checked_add_signed(isize::try_from(len).ok()?)?;
        Some(Self { start, end })
    }

    /// The empty range that stands for a pointer's value.
    #[inline]
    pub const fn at(address: usize) -> Self {
        Self { start: address, end: address }
    }

    /// The first address.
    #[inline]
    pub const fn start(self) -> usize {
        self.start
    }

    /// One past the last address.
    #[inline]
    pub const fn end(self) -> usize {
        self.end
    }

    /// The size in bytes.
    #[inline]
    pub const fn len(self) -> usize {
        self.end - self.start
    }

    /// Whether the range has no bytes.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether all of `other` lies in this range.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The bytes that both have; empty if none.
    #[inline]
    pub(crate) fn intersection(self, other: Self) -> Self {
        let start = self.start.max(other.start);
        Self { start, end: self.end.min(other.end).max(start) }
    }

    /// The smallest range that contains both.
    pub(crate) fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

impl fmt::Display for HostRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x}", self.len(), self.start)
    }
}

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An address in the host's memory.
    Host(usize),
    /// An address in a device's memory.
    Device(DeviceId, DevicePtr),
}

impl Place {
    /// The address, in whichever memory it is.
    #[inline]
    pub const fn address(self) -> usize {
        match self {
            Self::Host(address) | Self::Device(_, DevicePtr(address)) => address,
        }
    }

    /// Whether this process can use the address as it is.
    #[inline]
    pub(crate) fn is_in_process(self) -> bool {
        match self {
            Self::Host(_) => true,
            Self::Device(device, _) => device.kind().shares_addresses(),
        }
    }

    /// The place `bytes` further on.
    #[inline]
    pub const fn offset(self, bytes: usize) -> Self {
        match self {
            Self::Host(address) => Self::Host(address.wrapping_add(bytes)),
            Self::Device(device, address) => Self::Device(device, address.offset(bytes)),
        }
    }
}

/// Who can reach an allocation. On a CPU device, the three are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The device alone.
    Device,
    /// Host memory that the device can reach too.
    Host,
    /// Memory that moves between them on demand.
    Shared,
}

/// How much of a struct a mapped range covers. The core only keeps it, for front ends that count members one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// An object or an array section, mapped for its own sake.
    Object,
    /// One member of a struct, without the rest of it.
    OneMember,
    /// From the first to the last of several members of a struct, without the rest of it.
    SeveralMembers,
}

//! Translated pointers that a kernel may change, and that the host then gets back as host addresses.

use crate::diagnostics::Warning;
use frontend::abi::read_pointer;
use gcc_abi::source::Site;
use liboffload::{DevicePtr, HostRange};
use std::ptr;

struct Returned {
    host: usize,
    copy: usize,
    /// What the kernel started with.
    before: usize,
}

/// The pointers of one launch.
#[derive(Default)]
pub(super) struct ReturnedPointers {
    all: Vec<Returned>,
    /// The kernel's data, into any of which it may make them point.
    ranges: Vec<(HostRange, DevicePtr)>,
    /// Set for an async kernel, whose pointers may be gone when it ends.
    async_site: Option<Site>,
}

impl ReturnedPointers {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.all.clear();
    }

    pub(super) fn add(&mut self, host: usize, copy: usize, before: usize) {
        self.all.push(Returned { host, copy, before });
    }

    /// For a kernel that the host waits for.
    pub(super) fn translate_by(&mut self, ranges: impl Iterator<Item = (HostRange, DevicePtr)>) {
        self.async_site = None;
        self.ranges.clear();
        self.ranges.extend(ranges);
    }

    /// For an async kernel.
    pub(super) fn only_warn(&mut self, site: Site) {
        self.async_site = Some(site);
    }

    /// Call it after the kernel has run.
    ///
    /// # Safety
    /// The copies must be valid, and unless the kernel is async, so must the host's pointers.
    #[cold]
    pub(super) unsafe fn write_back(&mut self) {
        for Returned { host, copy, before } in self.all.drain(..) {
            // SAFETY: the caller vouches for the copy.
            let after = unsafe { read_pointer(copy) };
            match self.async_site {
                _ if after == before => {}
                Some(site) => Warning::PointerNotReturned.once_for(site),
                None => {
                    let on_host = |(range, address): &(HostRange, DevicePtr)| {
                        let offset = after.wrapping_sub(address.0);
                        (offset <= range.len()).then(|| (offset == range.len(), range.start() + offset))
                    };
                    // The inside of one range comes before the end of another.
                    let value = self.ranges.iter().filter_map(on_host).min().map_or(after, |(_, value)| value);
                    // SAFETY: the caller vouches for the host's pointer.
                    unsafe { ptr::with_exposed_provenance_mut::<usize>(host).write_unaligned(value) };
                }
            }
        }
    }
}

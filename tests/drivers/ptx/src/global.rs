//! The embedder's memory. This is the only file that touches it.

use crate::device::{Device, Span};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

const HINTS: usize = 128;

/// A span, for as long as the device keeps it valid.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    start: u64,
    size: u64,
    host: *mut u8,
    cache: PhantomData<&'a ()>,
}

/// Runs `$body` with `$cell` as the atomic integer of `$bytes` bytes at `$address`, if the extent has one there.
macro_rules! with_cell {
    ($extent:expr, $address:expr, $bytes:expr, $cell:ident => $body:expr) => {
        with_cell!(@ $extent, $address, $bytes, $cell, $body, 1 AtomicU8, 2 AtomicU16, 4 AtomicU32, 8 AtomicU64)
    };
    (@ $extent:expr, $address:expr, $bytes:expr, $cell:ident, $body:expr, $($size:literal $atomic:ident),*) => {
        match $bytes {
            $($size => $extent.pointer($address, $size).map(|pointer| {
                // SAFETY: `pointer` checked the bounds and the alignment, and `Device` promises the rest.
                let $cell = unsafe { $atomic::from_ptr(pointer.cast()) };
                $body
            }),)*
            _ => None,
        }
    };
}

#[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "the widest of the macro's cases")]
impl Extent<'_> {
    const EMPTY: Self = Self { start: 0, size: 0, host: std::ptr::null_mut(), cache: PhantomData };

    fn contains(self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    #[inline]
    fn pointer(self, address: u64, bytes: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        let is_valid = offset < self.size.saturating_sub(bytes - 1) && address.is_multiple_of(bytes);
        is_valid.then(|| self.host.wrapping_add(offset as usize))
    }

    #[inline]
    pub(crate) fn load(self, address: u64, bytes: u64) -> Option<u64> {
        with_cell!(self, address, bytes, cell => cell.load(Acquire).into())
    }

    #[inline]
    pub(crate) fn store(self, address: u64, bytes: u64, value: u64) -> Option<()> {
        with_cell!(self, address, bytes, cell => cell.store(value as _, Release))
    }

    /// Replaces the value atomically unless `change` gives `None`, and returns the old one.
    pub(crate) fn update(self, address: u64, bytes: u64, mut change: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
        with_cell!(self, address, bytes, cell => {
            let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, |old| change(old.into()).map(|new| new as _));
            old.into()
        })
    }
}

/// The spans that the device has given since it was last asked whether to stop.
pub(crate) struct Global<'a> {
    pub(crate) device: &'a dyn Device,
    /// An instruction mostly uses the span that it used last.
    hints: [Extent<'a>; HINTS],
    known: BTreeMap<u64, Extent<'a>>,
}

impl<'a> Global<'a> {
    pub(crate) fn new(device: &'a dyn Device) -> Self {
        Self { device, hints: [Extent::EMPTY; HINTS], known: BTreeMap::new() }
    }

    /// The extent that holds `address`, or an empty one. `user` is any number that stands for who asks.
    #[inline]
    pub(crate) fn extent(&mut self, address: u64, user: usize) -> Extent<'_> {
        if !self.hints[user % HINTS].contains(address) {
            self.hints[user % HINTS] = self.look_up(address);
        }
        self.hints[user % HINTS]
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> Extent<'a> {
        if let Some((_, known)) = self.known.range(..=address).next_back().filter(|(_, known)| known.contains(address))
        {
            return *known;
        }
        let Some(Span { addresses, host }) = self.device.resolve(address) else { return Extent::EMPTY };
        assert_eq!(host as u64 % 16, addresses.start % 16, "a span's host memory is not aligned like its addresses");
        let extent = Extent { start: addresses.start, size: addresses.end - addresses.start, host, cache: PhantomData };
        self.known.insert(extent.start, extent);
        extent
    }

    pub(crate) fn is_cancelled(&mut self) -> bool {
        *self = Self::new(self.device);
        self.device.is_cancelled()
    }

    /// Sets `size` bytes that were just allocated.
    pub(crate) fn fill(&mut self, address: u64, size: u64, byte: u8) -> Option<()> {
        let extent = self.extent(address, 0);
        let start = extent.pointer(address, 1)?;
        extent.pointer(address.checked_add(size.saturating_sub(1))?, 1)?;
        // SAFETY: the first and the last byte are in one span, and nobody else has been told of them yet.
        unsafe { start.write_bytes(byte, size as usize) };
        Some(())
    }
}

//! Lays out a frame's slots and private copies.

use crate::map::ListItem;
use frontend::abi::read_pointer;
use std::ops::Range;
use std::ptr;

const WORD: usize = size_of::<usize>();

/// How much room a frame needs.
#[derive(Clone, Copy)]
pub struct FrameSize {
    pub(super) slots: usize,
    pub(super) copy_bytes: usize,
}

impl FrameSize {
    /// For a frame without private copies.
    #[inline]
    pub fn new(slots: usize) -> Self {
        Self { slots, copy_bytes: 0 }
    }

    /// Adds room for one private copy and its padding.
    #[inline]
    pub fn add_copy(&mut self, bytes: usize, alignment: usize) {
        self.copy_bytes += bytes + alignment.max(WORD);
    }
}

/// Where a private copy is.
#[derive(Clone, Copy)]
pub struct PrivateCopy {
    /// In the host's frame.
    pub address: usize,
    /// As the kernel sees it, which differs on a GPU.
    pub kernel_address: usize,
}

/// A private copy that starts with a translated pointer.
#[derive(Clone, Copy)]
pub struct PointerCopy {
    /// Where it is.
    pub copy: PrivateCopy,
    /// The pointer's value there.
    pub value: usize,
}

/// Fills one frame. It panics if it is asked for more than the frame's [`FrameSize`] has room for.
pub struct FrameWriter<'a> {
    slots: &'a mut Vec<usize>,
    /// Where the first copy is.
    start: usize,
    /// The addresses that no copy has yet.
    free: Range<usize>,
    /// Added to an address in the frame, with wrapping, to get the kernel's.
    shift: usize,
    /// The host's bytes that were copied last, and where their copy is.
    last_source: Range<usize>,
    last_copy: usize,
}

impl<'a> FrameWriter<'a> {
    /// # Safety
    /// `storage` must be the writer's alone to write for `'a`.
    #[inline]
    pub(super) unsafe fn new(slots: &'a mut Vec<usize>, storage: Range<usize>, kernel_start: usize) -> Self {
        slots.clear();
        let shift = kernel_start.wrapping_sub(storage.start);
        Self { slots, start: storage.start, free: storage, shift, last_source: 0..0, last_copy: 0 }
    }

    /// Sets the next slot.
    #[inline]
    pub fn push(&mut self, slot: usize) {
        self.slots.push(slot);
    }

    /// The value of an earlier slot.
    #[inline]
    pub fn slot(&self, index: usize) -> usize {
        self.slots[index]
    }

    /// Makes a private pointer with this value.
    #[inline]
    pub fn word(&mut self, value: usize) -> PrivateCopy {
        let copy = self.reserve(ListItem { address: 0, size: WORD, alignment: WORD });
        // SAFETY: `reserve` has checked the room.
        unsafe { set_pointer(copy, value) }.copy
    }

    /// Sets the pointer that the kernel sees at `kernel_address`, if that is in one of the copies so far.
    #[inline]
    pub fn set_if_private(&mut self, kernel_address: usize, value: usize) {
        let address = kernel_address.wrapping_sub(self.shift);
        if (self.start..self.free.start).contains(&address) && self.free.start - address >= WORD {
            // SAFETY: those bytes are in the frame.
            unsafe { set_pointer(PrivateCopy { address, kernel_address }, value) };
        }
    }

    /// Takes room for a copy of `item`, and leaves filling it to the caller.
    #[inline]
    pub fn reserve(&mut self, item: ListItem) -> PrivateCopy {
        let kernel_address = self.free.start.wrapping_add(self.shift).next_multiple_of(item.alignment.max(WORD));
        let address = kernel_address.wrapping_sub(self.shift);
        assert!(address <= self.free.end && item.size <= self.free.end - address, "the frame's size left out a copy");
        self.free.start = address + item.size;
        self.last_source = item.address..item.address + item.size;
        self.last_copy = address;
        PrivateCopy { address, kernel_address }
    }

    /// Copies `item` into the frame.
    ///
    /// # Safety
    /// Its bytes must be readable.
    #[inline]
    pub unsafe fn copy(&mut self, item: ListItem) -> PrivateCopy {
        let copy = self.reserve(item);
        let source = ptr::with_exposed_provenance::<u8>(item.address);
        // SAFETY: the caller vouches for the source, and `reserve` has checked the room.
        unsafe { ptr::copy_nonoverlapping(source, ptr::with_exposed_provenance_mut(copy.address), item.size) };
        copy
    }

    /// Copies an object that starts with a pointer, and puts that pointer through `translate`.
    ///
    /// # Safety
    /// The object's bytes must be readable, and at least as many as a pointer has.
    #[inline]
    pub unsafe fn copy_with_pointer(
        &mut self,
        object: ListItem,
        translate: impl FnOnce(usize) -> usize,
    ) -> PointerCopy {
        // SAFETY: the caller vouches for the object, and its copy is as large.
        unsafe { set_pointer(self.copy(object), translate(read_pointer(object.address))) }
    }

    /// Copies the pointer of a [`Pointer`](crate::map::MapKind::Pointer) or [`Attach`](crate::map::MapKind::Attach)
    /// entry, and puts it through `translate`.
    ///
    /// gcc lists such a pointer right after the item that it belongs with, so the last copy comes first. A descriptor's
    /// data pointer lies inside that copy, and is set there. A dummy argument's hidden pointer points at it.
    ///
    /// # Safety
    /// There must be a readable pointer at the item's address.
    #[inline]
    pub unsafe fn copy_pointer(&mut self, pointer: ListItem, translate: impl FnOnce(usize) -> usize) -> PointerCopy {
        // SAFETY: the caller vouches for the pointer.
        let on_host = unsafe { read_pointer(pointer.address) };
        let value = self.in_last_copy(on_host, 1).map_or_else(|| translate(on_host), |copy| copy.kernel_address);
        // SAFETY: as above, and either copy has a pointer's bytes.
        unsafe {
            let copy = self.in_last_copy(pointer.address, WORD);
            set_pointer(copy.unwrap_or_else(|| self.copy(ListItem { size: WORD, ..pointer })), value)
        }
    }

    /// Where the last copy has the host's `bytes` at `host`, if it has them all.
    #[inline]
    fn in_last_copy(&self, host: usize, bytes: usize) -> Option<PrivateCopy> {
        (self.last_source.contains(&host) && bytes <= self.last_source.end - host).then(|| {
            let address = self.last_copy + (host - self.last_source.start);
            PrivateCopy { address, kernel_address: address.wrapping_add(self.shift) }
        })
    }
}

/// # Safety
/// `copy` must have room for a pointer.
#[inline]
unsafe fn set_pointer(copy: PrivateCopy, value: usize) -> PointerCopy {
    // SAFETY: the caller vouches for the room.
    unsafe { ptr::with_exposed_provenance_mut::<usize>(copy.address).write_unaligned(value) };
    PointerCopy { copy, value }
}

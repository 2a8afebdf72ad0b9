//! A frame in host memory.

use super::writer::{FrameSize, FrameWriter};
use std::mem::MaybeUninit;

/// The function that gcc outlines for the host.
pub type HostFunction = unsafe extern "C" fn(slots: *const usize);

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Chunk(#[expect(dead_code, reason = "it is reached through pointers")] [MaybeUninit<u8>; 64]);

/// A kernel's slots and private copies. Writing it again reuses its memory.
#[derive(Default)]
pub struct Frame {
    pub(super) slots: Vec<usize>,
    pub(super) storage: Vec<Chunk>,
}

/// A frame's private copies, as they were before a kernel could change them.
pub struct Snapshot(Vec<Chunk>);

impl Frame {
    /// Makes it a frame without private copies.
    #[inline]
    pub fn set_slots(&mut self, slots: impl Iterator<Item = usize>) {
        self.slots.clear();
        self.slots.extend(slots);
    }

    /// Starts it afresh, for a kernel that runs in this process.
    #[inline]
    pub fn writer(&mut self, size: FrameSize) -> FrameWriter<'_> {
        let start = self.resize_storage(size.copy_bytes);
        // SAFETY: the storage has those bytes, and the writer borrows the frame.
        unsafe { FrameWriter::new(&mut self.slots, start..start + size.copy_bytes, start) }
    }

    /// What the kernel gets.
    #[inline]
    pub fn slots(&self) -> &[usize] {
        &self.slots
    }

    /// Calls `function` on this thread. It may change the private copies.
    ///
    /// # Safety
    /// The frame must have been written for that function, and the addresses in its slots must be valid.
    #[inline]
    pub unsafe fn call(&mut self, function: HostFunction) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { function(self.slots.as_ptr()) }
    }

    /// How many bytes it keeps for private copies.
    #[inline]
    pub fn storage_capacity(&self) -> usize {
        self.storage.capacity() * size_of::<Chunk>()
    }

    /// For a frame that is called more than once.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.storage.clone())
    }

    /// Puts the private copies back in place, where the slots point. The snapshot must be of the present contents.
    #[inline]
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.storage.copy_from_slice(&snapshot.0);
    }

    /// Returns the storage's address.
    #[inline]
    pub(super) fn resize_storage(&mut self, bytes: usize) -> usize {
        self.storage.resize(bytes.div_ceil(size_of::<Chunk>()), Chunk([MaybeUninit::new(0); _]));
        self.storage.as_mut_ptr().expose_provenance()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map::ListItem;
    use frontend::abi::read_pointer;

    fn item<T>(value: &T, alignment: usize) -> ListItem {
        ListItem { address: std::ptr::from_ref(value).expose_provenance(), size: size_of::<T>(), alignment }
    }

    #[test]
    fn a_pointer_is_set_inside_the_last_copy_or_points_at_it_or_is_translated() {
        let (descriptor, scalar, unrelated) = ([0x5000_usize, 7], 42_usize, 0x6000_usize);
        let hidden_pointer = item(&scalar, 8).address;
        let mut size = FrameSize::new(0);
        for (bytes, alignment) in [(16, 256), (8, 8), (8, 8), (8, 8)] {
            size.add_copy(bytes, alignment);
        }
        let mut frame = Frame::default();
        let mut writer = frame.writer(size);
        let translate = |host| host + 1;
        // SAFETY: the items are the variables above, and the copies are in the frame.
        unsafe {
            let copy = writer.copy(item(&descriptor, 256));
            let inside = writer.copy_pointer(item(&descriptor[0], 8), translate);
            assert_eq!((copy.address % 256, inside.copy.address), (0, copy.address));
            assert_eq!([read_pointer(copy.address), read_pointer(copy.address + 8)], [0x5001, 7]);

            writer.copy(item(&scalar, 8));
            let outer = writer.copy_pointer(item(&hidden_pointer, 8), translate);
            assert_ne!(outer.value, hidden_pointer);
            assert_eq!(read_pointer(read_pointer(outer.copy.address)), 42);

            assert_eq!(read_pointer(writer.copy_pointer(item(&unrelated, 8), translate).copy.address), 0x6001);
        }
    }

    #[test]
    #[should_panic(expected = "left out a copy")]
    fn a_copy_that_the_size_left_out_is_refused() {
        let mut size = FrameSize::new(1);
        size.add_copy(8, 8);
        Frame::default().writer(size).reserve(item(&[0_usize; 3], 8));
    }
}

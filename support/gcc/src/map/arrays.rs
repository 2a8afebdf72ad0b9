//! The three parallel arrays that each of gcc's data entry points takes.

use frontend::abi::slice;
use std::cell::Cell;

/// A larger alignment is lowered to 4096 bytes, which bounds the padding before a private copy.
const MAX_LOG2_ALIGNMENT: u8 = 12;

/// The numbers of one entry. Its [kind](super::MapKind) says what they mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListItem {
    /// A host address, which is 0 for an absent optional argument or an unallocated array.
    pub address: usize,
    /// In bytes.
    pub size: usize,
    /// That of the item's type, in bytes.
    pub alignment: usize,
}

impl ListItem {
    /// Whether it stands for all the sections of a clause with an `iterator` modifier.
    #[inline]
    pub fn is_iterator(self) -> bool {
        self.size == usize::MAX
    }

    /// Those sections. The address is that of a count, which pairs of address and size follow.
    ///
    /// # Safety
    /// The item must be [such a one](Self::is_iterator), of a construct that is being met.
    pub unsafe fn iterations(self) -> impl ExactSizeIterator<Item = Self> {
        let count = std::ptr::with_exposed_provenance::<usize>(self.address);
        // SAFETY: the caller vouches for the list.
        let pairs = unsafe { slice(count.add(1).cast::<[usize; 2]>(), *count) };
        pairs.iter().map(move |&[address, size]| Self { address, size, ..self })
    }
}

/// One entry of the arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapEntry {
    /// For [`MapKind::decode`](super::MapKind::decode). It is left as it is, so that a front end can look up its own
    /// meaning in a table.
    pub code: u8,
    /// Its address, size and alignment.
    pub item: ListItem,
}

impl MapEntry {
    #[inline]
    fn new(address: usize, size: usize, kind: u16) -> Self {
        let [code, log2_alignment] = kind.to_le_bytes();
        Self { code, item: ListItem { address, size, alignment: 1 << log2_alignment.min(MAX_LOG2_ALIGNMENT) } }
    }
}

/// A directive's addresses, sizes and kinds.
#[derive(Clone, Copy)]
pub struct MapArrays<'a> {
    addresses: &'a [Cell<usize>],
    sizes: &'a [usize],
    /// The low byte is the code, and the high byte the alignment's logarithm.
    kinds: &'a [u16],
}

impl<'a> MapArrays<'a> {
    /// Takes an entry point's arguments.
    ///
    /// # Safety
    /// Each array must have `count` elements and last for `'a`, and no other thread may use the addresses.
    #[inline]
    pub unsafe fn new(count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16) -> Self {
        // SAFETY: the caller vouches for the arrays, and a `Cell` has the layout of its content.
        unsafe {
            Self { addresses: slice(addresses.cast(), count), sizes: slice(sizes, count), kinds: slice(kinds, count) }
        }
    }

    /// The entries, in order.
    #[inline]
    pub fn entries(self) -> impl ExactSizeIterator<Item = MapEntry> + 'a {
        let entries = self.addresses.iter().zip(self.sizes).zip(self.kinds);
        entries.map(|((address, &size), &kind)| MapEntry::new(address.get(), size, kind))
    }

    /// The entry at `index`, if there is one.
    #[inline]
    pub fn get(self, index: usize) -> Option<MapEntry> {
        Some(MapEntry::new(self.addresses.get(index)?.get(), *self.sizes.get(index)?, *self.kinds.get(index)?))
    }

    /// If `place` is where the array keeps an entry's address, that entry's index.
    #[inline]
    pub fn index_of_address(self, place: usize) -> Option<usize> {
        Some(place.wrapping_sub(self.addresses.as_ptr().addr()) / size_of::<usize>())
            .filter(|&index| index < self.addresses.len())
    }

    /// Only their codes.
    #[inline]
    pub fn codes(self) -> impl Iterator<Item = u8> + 'a {
        self.kinds.iter().map(|&kind| kind as u8)
    }

    /// Answers a [`UseDevicePointer`](super::MapKind::UseDevicePointer) entry. The program reads the array afterwards.
    #[inline]
    pub fn set_address(self, index: usize, address: usize) {
        self.addresses[index].set(address);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map::{Direction, MapKind, Modifier};

    #[test]
    fn entries_have_their_kinds_and_alignments_and_take_an_answer() {
        let (mut addresses, sizes, kinds) = ([0x1000, 0x2000, 0x3000], [64, 0, 8], [0x0363, 0x000e, 0x2096]);
        // SAFETY: the arrays are that long.
        let arrays = unsafe { MapArrays::new(3, addresses.as_mut_ptr(), sizes.as_ptr(), kinds.as_ptr()) };
        let decoded = Vec::from_iter(arrays.entries().map(|entry| (MapKind::decode(entry.code).unwrap(), entry.item)));
        let item = |address, size, alignment| ListItem { address, size, alignment };
        let expected = [
            (MapKind::Data(Direction::Both, Modifier::Implicit), item(0x1000, 64, 8)),
            (MapKind::UseDevicePointer, item(0x2000, 0, 1)),
            (MapKind::Data(Direction::From, Modifier::AlwaysPresent), item(0x3000, 8, 4096)),
        ];
        assert_eq!(decoded, expected);
        arrays.set_address(1, 0x7000);
        assert_eq!(addresses, [0x1000, 0x7000, 0x3000]);
    }
}

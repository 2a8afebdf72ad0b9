//! How clang describes an executable's or a library's device images, kernels and variables.

use super::error::AbiError;
use super::image_section;
use super::producer::{self, Generation};
use crate::library::{Contents, Entry, Translator};
use frontend::abi::slice;
use std::ffi::c_char;

const LINK: u32 = 0x1;
const INDIRECT: u32 = 0x8;
const REQUIRES: u32 = 0x10;
const VIRTUAL_TABLE: u32 = 0x20;
/// A bit of a `requires` directive's clauses.
pub(super) const UNIFIED_SHARED_MEMORY: u64 = 0x8;
const ENTRY_VERSION: u16 = 1;
const OPENMP_KIND: u16 = 1;
/// It is set in the id of a kernel from clang 23. Libraries that have the same inline function share its regions' ids,
/// but a call suits only a kernel from its own generation of clang.
pub(super) const CLANG_23_KERNEL: usize = 1 << 63;

#[repr(C)]
pub(super) struct Descriptor {
    image_count: i32,
    images: *const DeviceImage,
    entries_begin: *const u8,
    entries_end: *const u8,
}

#[repr(C)]
struct DeviceImage {
    start: *const u8,
    end: *const u8,
    entries_begin: *const u8,
    entries_end: *const u8,
}

/// Up to clang 19.
#[repr(C)]
struct ShortEntry {
    address: usize,
    name: *const c_char,
    size: usize,
    flags: u32,
    data: u32,
}

/// From clang 20.
#[repr(C)]
struct LongEntry {
    zero: u64,
    version: u16,
    kind: u16,
    flags: u32,
    address: usize,
    name: *const c_char,
    size: usize,
    data: u64,
    auxiliary: usize,
}

impl Descriptor {
    /// # Safety
    /// The descriptor must be as clang makes them, and the result be dropped when it is unregistered.
    pub(super) unsafe fn read(&self) -> Result<Contents, AbiError> {
        let between = |start: *const u8, end: *const u8| {
            // SAFETY: the caller vouches for the bounds.
            unsafe { slice(start, end.addr().saturating_sub(start.addr())) }
        };
        // SAFETY: the caller vouches for the array.
        let images = unsafe { slice(self.images, usize::try_from(self.image_count).unwrap_or(0)) };
        let mut unwrapped = Vec::new();
        for image in images {
            unwrapped.extend(image_section::unwrap(between(image.start, image.end))?);
        }
        let generation = producer::generation_of_images(std::ptr::from_ref(self).addr(), &unwrapped)?;
        // SAFETY: the caller vouches for the entries.
        let mut entries = unsafe { read_entries(between(self.entries_begin, self.entries_end)) }?;
        mark_kernels(&mut entries, generation);
        let translator = if generation == Some(Generation::Clang23) { Translator::Kernel } else { Translator::Runtime };
        Ok(Contents { images: unwrapped, entries, translator })
    }
}

/// Where the generation is not known, each kernel is there for both.
fn mark_kernels(entries: &mut Vec<Entry>, generation: Option<Generation>) {
    for index in 0..entries.len() {
        let Entry::Kernel { id, name } = entries[index] else { continue };
        let marked = Entry::Kernel { id: id | CLANG_23_KERNEL, name };
        match generation {
            Some(Generation::UpTo22) => {}
            Some(Generation::Clang23) => entries[index] = marked,
            None => entries.push(marked),
        }
    }
}

/// # Safety
/// Each entry's name must be null, or a C string that lasts as long as the result.
unsafe fn read_entries(mut table: &[u8]) -> Result<Vec<Entry>, AbiError> {
    let mut entries = Vec::new();
    while table.len() >= size_of::<ShortEntry>() {
        // SAFETY: the table has that many bytes left, and any bytes will do.
        let short = unsafe { table.as_ptr().cast::<ShortEntry>().read_unaligned() };
        // The long form starts with zero, and has an address where the short one has its size. A short `requires`
        // entry starts with zero too, but has no size.
        let is_short = short.address != 0 || (short.size == 0 && short.flags == REQUIRES && !is_long_header(&short));
        let (entry, len) = if is_short {
            let ShortEntry { address, name, size, flags, data } = short;
            let (zero, version, kind, data, auxiliary) = (0, ENTRY_VERSION, OPENMP_KIND, data.into(), 0);
            (LongEntry { zero, version, kind, flags, address, name, size, data, auxiliary }, size_of::<ShortEntry>())
        } else if table.len() >= size_of::<LongEntry>() {
            // SAFETY: as above.
            (unsafe { table.as_ptr().cast::<LongEntry>().read_unaligned() }, size_of::<LongEntry>())
        } else {
            return Err(AbiError::TruncatedEntries);
        };
        if entry.version != ENTRY_VERSION {
            return Err(AbiError::UnknownEntryVersion(entry.version));
        }
        // SAFETY: the caller vouches for the name.
        entries.extend(unsafe { entry.classify() });
        table = &table[len..];
    }
    Ok(entries)
}

/// Whether the second word is the version, kind and flags of a long `requires` entry, rather than a name.
fn is_long_header(entry: &ShortEntry) -> bool {
    entry.name.addr() >> 32 == REQUIRES as usize
}

impl LongEntry {
    /// `None` for an entry that this runtime has no use for.
    ///
    /// # Safety
    /// As for [`read_entries`].
    unsafe fn classify(&self) -> Option<Entry> {
        if self.kind != OPENMP_KIND {
            return None;
        }
        if self.flags & REQUIRES != 0 {
            return (self.data & UNIFIED_SHARED_MEMORY != 0).then_some(Entry::RequiresSharedMemory);
        }
        // SAFETY: the caller vouches for the name.
        let name = unsafe { frontend::abi::string(self.name) }?;
        let host = self.address;
        Some(match self.size {
            bytes if self.flags & VIRTUAL_TABLE != 0 => Entry::VirtualTable { host, bytes, name: name.to_str().ok()? },
            _ if self.flags & INDIRECT != 0 => Entry::IndirectFunction { host, name: name.to_str().ok()? },
            0 => Entry::Kernel { id: host, name: name.to_str().ok()? },
            _ if self.flags & LINK != 0 || name.to_bytes().ends_with(b"_decl_tgt_ref_ptr") => {
                Entry::Reference { host, name, is_link: self.flags & LINK != 0 }
            }
            bytes => Entry::Variable { host, bytes, name },
        })
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use proptest::prelude::*;

    /// Either form of entry, with anything at all in the fields that are not pointers to follow.
    fn entry() -> impl Strategy<Value = Vec<u64>> {
        let (small, name) =
            (|| prop_oneof![0..3u64, 0..64u64, any::<u64>()], c"name".as_ptr().expose_provenance() as u64);
        (any::<bool>(), small(), small(), small(), 1..u64::MAX).prop_map(
            move |(is_short, version, flags, size, address)| match is_short {
                true => vec![address, name, size, flags],
                false => vec![0, version & 0xffff | 1 << 16 | flags << 32, address, name, size, flags, 0],
            },
        )
    }

    fn meaningful_entry() -> impl Strategy<Value = Entry> {
        (0..7, 1..1usize << 47, 1..1usize << 40).prop_map(|(kind, host, bytes)| match kind {
            0 => Entry::Kernel { id: host, name: "name" },
            1 => Entry::Variable { host, bytes, name: c"name" },
            2 => Entry::Reference { host, name: c"name", is_link: true },
            3 => Entry::Reference { host, name: c"name_decl_tgt_ref_ptr", is_link: false },
            4 => Entry::IndirectFunction { host, name: "name" },
            5 => Entry::VirtualTable { host, bytes, name: "name" },
            _ => Entry::RequiresSharedMemory,
        })
    }

    /// The words that clang 19 and clang 22 write for it.
    fn encode(entry: Entry) -> [Vec<usize>; 2] {
        let (address, name, size, flags, data) = match entry {
            Entry::Kernel { id, .. } => (id, c"name", 0, 0, 0),
            Entry::Variable { host, bytes, name } => (host, name, bytes, 0, 0),
            Entry::Reference { host, name, is_link } => (host, name, 8, usize::from(is_link), 0),
            Entry::IndirectFunction { host, .. } => (host, c"name", 8, 0x8, 0),
            Entry::VirtualTable { host, bytes, .. } => (host, c"name", bytes, 0x20, 0),
            Entry::RequiresSharedMemory => (0, c"", 0, 0x10, 0x8),
        };
        let name = name.as_ptr().expose_provenance();
        [
            vec![address, name, size, flags | data << 32],
            vec![0, 1 | 1 << 16 | flags << 32, address, name, size, data, 0],
        ]
    }

    proptest! {
        #[test]
        fn entries_come_back_from_either_form(entries in prop::collection::vec((meaningful_entry(), 0..2usize), 0..8)) {
            let words = entries.iter().flat_map(|&(entry, form)| encode(entry)[form].clone());
            let table = Vec::from_iter(words.flat_map(usize::to_ne_bytes));
            // SAFETY: every name is a C string.
            let read = unsafe { read_entries(&table) };
            assert_eq!(read.unwrap(), Vec::from_iter(entries.iter().map(|&(entry, _)| entry)));
        }

        #[test]
        fn a_table_gives_at_most_its_own_entries(entries in prop::collection::vec(entry(), 0..6), cut in 0..30usize) {
            let bytes: Vec<u8> = entries.concat().into_iter().flat_map(u64::to_ne_bytes).collect();
            // SAFETY: every name is a C string.
            let read = unsafe { read_entries(&bytes[..bytes.len().saturating_sub(cut)]) };
            assert!(read.map_or(0, |read| read.len()) <= entries.len());
        }
    }
}

//! How clang describes an executable's or a library's device images, kernels and variables.

use super::slice;
use crate::error::{Error, Result};
use std::ffi::{CStr, c_char};

const LINK: u32 = 0x1;
const INDIRECT: u32 = 0x8;
const REQUIRES: u32 = 0x10;
const VIRTUAL_TABLE: u32 = 0x20;
const ENTRY_VERSION: u16 = 1;
const OPENMP_KIND: u16 = 1;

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

/// Something that host and device code both have. `name` is its symbol in the images.
pub(crate) enum Entry {
    /// A `target` construct, which is known by the address `id`.
    Kernel {
        id: usize,
        name: &'static str,
    },
    Variable {
        host: usize,
        bytes: usize,
        name: &'static CStr,
    },
    /// The pointer through which device code reaches a `link` variable, or any variable under shared memory.
    Reference {
        host: usize,
        name: &'static CStr,
        is_link: bool,
    },
    /// `name` is a device variable that holds the address of the device's version of the function at `host`.
    IndirectFunction {
        host: usize,
        name: &'static str,
    },
    Requires(u64),
}

/// What a descriptor says. It is `'static` only until the descriptor is unregistered.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) images: Vec<&'static [u8]>,
    pub(crate) entries: Vec<Entry>,
}

impl Descriptor {
    /// # Safety
    /// The descriptor must be as clang makes them, and the result be dropped when it is unregistered.
    pub(super) unsafe fn read(&self) -> Result<Contents> {
        let between = |start: *const u8, end: *const u8| {
            // SAFETY: the caller vouches for the bounds.
            unsafe { slice(start, end.addr().saturating_sub(start.addr())) }
        };
        // SAFETY: the caller vouches for the array.
        let images = unsafe { slice(self.images, usize::try_from(self.image_count).unwrap_or(0)) };
        Ok(Contents {
            images: images.iter().map(|image| between(image.start, image.end)).collect(),
            // SAFETY: the caller vouches for the entries.
            entries: unsafe { read_entries(between(self.entries_begin, self.entries_end)) }?,
        })
    }
}

unsafe fn read_entries(mut table: &[u8]) -> Result<Vec<Entry>> {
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
            return Err(Error::TruncatedEntries);
        };
        if entry.version != ENTRY_VERSION {
            return Err(Error::UnknownEntryVersion(entry.version));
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
    unsafe fn classify(&self) -> Option<Entry> {
        if self.kind != OPENMP_KIND || self.flags & VIRTUAL_TABLE != 0 {
            return None;
        }
        if self.flags & REQUIRES != 0 {
            return Some(Entry::Requires(self.data));
        }
        // SAFETY: the caller vouches for the name.
        let name = unsafe { frontend::abi::string(self.name) }?;
        let host = self.address;
        Some(match self.size {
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

    proptest! {
        #[test]
        fn a_table_gives_at_most_its_own_entries(entries in prop::collection::vec(entry(), 0..6), cut in 0..30usize) {
            let bytes: Vec<u8> = entries.concat().into_iter().flat_map(u64::to_ne_bytes).collect();
            // SAFETY: every name is a C string.
            let read = unsafe { read_entries(&bytes[..bytes.len().saturating_sub(cut)]) };
            assert!(read.map_or(0, |read| read.len()) <= entries.len());
        }
    }
}

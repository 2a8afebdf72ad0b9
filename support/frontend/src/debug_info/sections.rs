//! The DWARF sections of one ELF file, decompressed.

use host_process::descriptor::above_standard;
use memmap2::Mmap;
use object::read::elf::ElfFile64;
use object::{CompressionFormat, Endianness, Object, ObjectSection};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::Path;

/// The bytes of a DWARF section.
pub type DwarfBytes<'a> = gimli::EndianSlice<'a, gimli::NativeEndian>;
pub(super) type Dwarf<'a> = gimli::Dwarf<DwarfBytes<'a>>;
pub(super) type Elf<'a> = ElfFile64<'a, Endianness>;
/// All bytes of a file, mapped or read.
pub(super) type Contents = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// Only a regular file is opened, since opening a pipe could block.
pub(super) fn read(path: &Path) -> Option<Contents> {
    /// A build may overwrite the file while the program runs, which a copy survives.
    const LARGEST_COPY: u64 = 64 << 20;
    let mut file = path.is_file().then(|| above_standard(|| File::open(path)))?.ok()?;
    if file.metadata().ok()?.len() > LARGEST_COPY {
        // SAFETY: as for any reader of such files, it is up to the user not to change it in place.
        return Some(Box::new(unsafe { Mmap::map(&file) }.ok()?));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(Box::new(bytes))
}

pub(super) struct Sections {
    contents: Contents,
    /// By their names without `.debug_`.
    parts: BTreeMap<String, Part>,
}

enum Part {
    InFile(Range<usize>),
    Decompressed(Vec<u8>),
}

impl Sections {
    pub(super) fn new(contents: Contents) -> Option<Self> {
        /// Large, and of no use here.
        const UNREAD: [&str; 6] = ["frame", "gnu_pubnames", "gnu_pubtypes", "macro", "macro.dwo", "names"];
        /// zlib's limit, far above real debug information. A damaged size would otherwise fill gigabytes.
        const BEST_RATIO: u64 = 1032;
        let mut parts = BTreeMap::new();
        for section in Elf::parse(&**contents).ok()?.sections() {
            let name = section.name().unwrap_or_default();
            let name = name.strip_prefix(".debug_").or_else(|| name.strip_prefix(".zdebug_"));
            let Some(name) = name.filter(|name| !UNREAD.contains(name)) else { continue };
            let range = section.compressed_file_range().ok()?;
            let part = if range.format == CompressionFormat::None {
                Part::InFile(range.offset as usize..range.offset.checked_add(range.compressed_size)? as usize)
            } else if range.uncompressed_size / BEST_RATIO > range.compressed_size {
                continue;
            } else {
                Part::Decompressed(section.uncompressed_data().map(Vec::from).unwrap_or_default())
            };
            // A .dwo file has a section of the same name for each type unit, before that of its compilation unit.
            parts.insert(name.to_owned(), part);
        }
        Some(Self { contents, parts })
    }

    pub(super) fn open(path: &Path) -> Option<Self> {
        Self::new(read(path)?)
    }

    pub(super) fn elf(&self) -> Option<Elf<'_>> {
        Elf::parse(&**self.contents).ok()
    }

    pub(super) fn has_dwarf(&self) -> bool {
        !self.get(Some(".debug_info")).is_empty()
    }

    pub(super) fn dwarf(&self) -> Dwarf<'_> {
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(self.get(Some(id.name()))));
        dwarf
    }

    /// Those of a .dwo file.
    pub(super) fn split_dwarf<'a>(&'a self, parent: &Dwarf<'a>) -> Dwarf<'a> {
        let Ok(mut dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(self.get(id.dwo_name())));
        dwarf.make_dwo(parent);
        dwarf
    }

    /// Those of a .dwp file.
    pub(super) fn package(&self) -> gimli::Result<gimli::DwarfPackage<DwarfBytes<'_>>> {
        gimli::DwarfPackage::load(|id| Ok(self.get(id.dwo_name())), self.get(None))
    }

    fn get(&self, name: Option<&str>) -> DwarfBytes<'_> {
        let bytes = name.and_then(|name| match self.parts.get(name.strip_prefix(".debug_")?)? {
            Part::InFile(range) => self.contents.get(range.clone()),
            Part::Decompressed(bytes) => Some(&bytes[..]),
        });
        DwarfBytes::new(bytes.unwrap_or_default(), gimli::NativeEndian)
    }
}

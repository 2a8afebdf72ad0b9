//! Maps the file that an object was loaded from, which may have been renamed, deleted or replaced since.

use super::object::Object;
use host_process::descriptor::above_standard;
use memmap2::Mmap;
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// All bytes of an object's file, or of one with the same layout.
pub struct MappedFile {
    bytes: Mmap,
    path: PathBuf,
    metadata: Metadata,
}

impl Deref for MappedFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl MappedFile {
    /// `None` if no such file can be read.
    pub fn of(object: &Object) -> Option<Self> {
        let open = |path: &Path| Self::open(path).filter(|file| file.has_layout_of(object));
        if object.is_executable()
            && let Some(file) = ["/proc/self/exe", "/proc/thread-self/exe"].iter().find_map(|link| open(link.as_ref()))
        {
            return Some(file);
        }
        // The loader's name may be relative to a folder that the program has left.
        open(&object.path()).or_else(|| open(mapped_at(object.extent().start())?.path.as_ref()))
    }

    /// Whether it is the very file that `object` was loaded from.
    pub fn is_source_of(&self, object: &Object) -> bool {
        let identity = |address| mapped_at(address).map(|file| file.device_and_inode);
        identity(self.as_ptr().addr()).is_some_and(|own| Some(own) == identity(object.extent().start()))
    }

    /// The name by which it was opened.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn open(path: &Path) -> Option<Self> {
        // A device image's path names a descriptor, which may be a pipe by now. Opening that could block.
        let file = path.is_file().then(|| above_standard(|| File::open(path)))?.ok()?;
        // SAFETY: the loader has mapped the same file, so changing it in place would break the program anyway.
        let bytes = unsafe { Mmap::map(&file) }.ok()?;
        Some(Self { bytes, path: path.to_owned(), metadata: file.metadata().ok()? })
    }

    fn has_layout_of(&self, object: &Object) -> bool {
        let segments = FileHeader64::<LE>::parse(&**self).and_then(|header| header.program_headers(LE, &**self));
        let loaded = object.segments.iter().map(|each| [each.p_offset, each.p_vaddr, each.p_filesz, each.p_memsz]);
        segments.is_ok_and(|segments| {
            segments
                .iter()
                .map(|each| [each.p_offset(LE), each.p_vaddr(LE), each.p_filesz(LE), each.p_memsz(LE)])
                .eq(loaded)
        })
    }
}

/// What the kernel says of a mapping's file.
struct Source {
    device_and_inode: [String; 2],
    path: String,
}

/// The list is in order of address. New mappings are low, so it is seldom read far.
fn mapped_at(address: usize) -> Option<Source> {
    let mut maps = BufReader::new(above_standard(|| File::open("/proc/thread-self/maps")).ok()?);
    let mut line = Vec::new();
    while maps.read_until(b'\n', &mut line).ok()? > 0 {
        let text = String::from_utf8_lossy(&line);
        let mut fields = text.trim_end_matches('\n').splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        if (usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?).contains(&address) {
            let device_and_inode = [fields.nth(2)?, fields.next()?].map(str::to_owned);
            return Some(Source { device_and_inode, path: fields.next()?.trim_start().to_owned() });
        }
        line.clear();
    }
    None
}

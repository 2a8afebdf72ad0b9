//! Reads a loaded object's section headers and symbol table, which are only in its file.

use super::lock::Hold;
use super::object::Object;
use host_process::descriptor::above_standard;
use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC, STT_OBJECT};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, ReadCache, ReadRef};
use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::File;
use std::ops::{Deref, Range};
use std::ptr;

/// A section of a loaded object, which stays loaded while this exists. It dereferences to the section's bytes.
pub struct Section {
    /// `'static` only while the hold lasts.
    bytes: &'static [u8],
    hold: Hold,
}

impl Deref for Section {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes
    }
}

impl Object {
    /// A section's bytes in memory. The object stays loaded for good, since the slice can outlive the hold.
    #[deprecated(note = "use `loaded_section`, which lets the object be unloaded afterwards")]
    pub fn section(&self, name: &str) -> Option<(&'static [u8], Hold)> {
        let Section { bytes, hold } = self.loaded_section(name)?;
        hold.leak();
        Some((bytes, Hold::of(self)?))
    }

    /// A section's bytes in memory. `None` if it is missing, empty or not loaded.
    pub fn loaded_section(&self, name: &str) -> Option<Section> {
        let file = self.open()?;
        let sections = FileHeader64::<LE>::parse(&file).and_then(|header| header.sections(LE, &file)).ok()?;
        let (_, section) = sections.section_by_name(LE, name.as_bytes())?;
        let (start, len) = (self.bias.wrapping_add(section.sh_addr(LE) as usize), section.sh_size(LE) as usize);
        // The file may have been replaced since it was loaded.
        let segment = self.segment_at(libc::PT_LOAD, start).filter(|segment| segment.p_flags & libc::PF_R != 0)?;
        let is_loaded =
            len <= self.span(segment).end - start && self.offset_in_file(start) == Some(section.sh_offset(LE));
        let hold = (is_loaded && len > 0).then(|| Hold::of(self)).flatten()?;
        // SAFETY: the bytes lie in a readable segment of a loaded object.
        Some(Section { bytes: unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(start), len) }, hold })
    }

    /// A copy of a section that need not be loaded, from its file.
    pub fn section_in_file(&self, name: &str) -> Option<Vec<u8>> {
        let file = self.open()?;
        let sections = FileHeader64::<LE>::parse(&file).and_then(|header| header.sections(LE, &file)).ok()?;
        Some(sections.section_by_name(LE, name.as_bytes())?.1.data(LE, &file).ok()?.to_vec())
    }

    /// The size of each variable in its file's symbol table, by address.
    pub fn variable_sizes(&self) -> Option<HashMap<usize, usize>> {
        let file = self.open()?;
        let sections = FileHeader64::<LE>::parse(&file).and_then(|header| header.sections(LE, &file)).ok()?;
        let tables = [SHT_DYNSYM, SHT_SYMTAB].into_iter().filter_map(|kind| sections.symbols(LE, &file, kind).ok());
        let variables = tables
            .flat_map(|table| table.iter())
            .filter(|symbol| symbol.st_type() == STT_OBJECT && symbol.st_size(LE) > 0);
        Some(
            variables
                .map(|symbol| (self.bias.wrapping_add(symbol.st_value(LE) as usize), symbol.st_size(LE) as usize))
                .collect(),
        )
    }

    /// The name and addresses of each variable in its file's symbol tables for which `is_wanted` holds.
    pub fn variables_named(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, Range<usize>)> {
        let mut found = Vec::new();
        self.visit_symbols(STT_OBJECT, |_, name, range| {
            found.extend(name.to_str().ok().filter(|name| is_wanted(name)).map(|name| (name.to_owned(), range)));
        });
        found
    }

    /// The addresses of functions in its file's symbol tables, which need not be exported.
    pub(crate) fn functions<const N: usize>(&self, names: [&str; N]) -> [Option<usize>; N] {
        let mut found = [None; N];
        self.visit_symbols(STT_FUNC, |file, name, range| {
            if let Some(index) = names.iter().position(|wanted| name.to_bytes() == wanted.as_bytes())
                && self.is_loaded_from(file, range.start, range.len())
            {
                found[index] = Some(range.start);
            }
        });
        found
    }

    /// Calls `visit` with the file, and the name and addresses of each symbol of that type that it defines.
    fn visit_symbols(&self, symbol_type: u8, mut visit: impl FnMut(&ReadCache<File>, &CStr, Range<usize>)) {
        let Some(file) = self.open() else { return };
        let sections =
            FileHeader64::<LE>::parse(&file).and_then(|header| header.sections(LE, &file)).unwrap_or_default();
        for table in [SHT_DYNSYM, SHT_SYMTAB].into_iter().filter_map(|kind| sections.symbols(LE, &file, kind).ok()) {
            // In one piece, since the cache would make a system call for each name.
            let strings = sections.section(table.string_section()).and_then(|section| section.data(LE, &file));
            let strings = strings.unwrap_or_default();
            for symbol in table.iter().filter(|symbol| symbol.st_type() == symbol_type && !symbol.is_undefined(LE)) {
                let name =
                    strings.get(symbol.st_name(LE) as usize..).and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
                let address = self.bias.wrapping_add(symbol.st_value(LE) as usize);
                if let Some(name) = name {
                    visit(&file, name, address..address.saturating_add(symbol.st_size(LE) as usize));
                }
            }
        }
    }

    /// Whether the code at `address` is the file's, which may have been replaced since it was loaded.
    fn is_loaded_from(&self, file: &ReadCache<File>, address: usize, len: usize) -> bool {
        let segment = self.segment_at(libc::PT_LOAD, address).filter(|segment| segment.p_flags & libc::PF_R != 0);
        let in_file = self.offset_in_file(address).and_then(|offset| file.read_bytes_at(offset, len as u64).ok());
        segment.is_some_and(|segment| (1..=self.span(segment).end - address).contains(&len))
            // SAFETY: the bytes lie in a readable segment of a loaded object.
            && in_file == Some(unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(address), len) })
    }

    /// A device image's path names a descriptor, which the program may have reused for a pipe. Opening that could block.
    fn open(&self) -> Option<ReadCache<File>> {
        let path = Some(self.path()).filter(|path| path.is_file())?;
        above_standard(|| File::open(path)).ok().map(ReadCache::new)
    }
}

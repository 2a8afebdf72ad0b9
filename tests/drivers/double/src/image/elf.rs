//! What the two vendors' ELF files have in common.

use super::Global;
use crate::status::{INVALID_IMAGE, Result};
use object::elf::{FileHeader64, SHT_NOBITS, SectionHeader64};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};

pub(super) type File<'a> = ElfFile64<'a, LE>;
pub(super) type Symbol<'a, 'file> = ElfSymbol64<'a, 'file, LE>;

/// Finds the file's size from its headers.
///
/// # Safety
/// `start` points to a whole ELF file, which lives for `'a`.
pub(super) unsafe fn open<'a>(start: *const u8) -> Result<File<'a>> {
    // SAFETY: the headers are in the file, and with `object`'s feature `unaligned` they need no alignment.
    let bytes = unsafe {
        let header = &*start.cast::<FileHeader64<LE>>();
        let (table, count) = (header.e_shoff.get(LE) as usize, header.e_shnum.get(LE).into());
        let sections: &[SectionHeader64<LE>] = std::slice::from_raw_parts(start.add(table).cast(), count);
        let stored = sections.iter().filter(|section| section.sh_type.get(LE) != SHT_NOBITS);
        let ends = stored.map(|section| (section.sh_offset.get(LE) + section.sh_size.get(LE)) as usize);
        let segments =
            header.e_phoff.get(LE) as usize + usize::from(header.e_phnum.get(LE) * header.e_phentsize.get(LE));
        std::slice::from_raw_parts(start, ends.fold(segments.max(table + size_of_val(sections)), usize::max))
    };
    Ok(File::parse(bytes).map_err(|_| INVALID_IMAGE)?)
}

/// The variable that a symbol names, without its pointers.
pub(super) fn global(file: &File, symbol: &Symbol) -> Option<Global> {
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let (offset, size) = ((symbol.address() - section.address()) as usize, symbol.size() as usize);
    let is_variable = symbol.elf_symbol().st_type() == object::elf::STT_OBJECT && size > 0;
    is_variable.then_some(Global {
        name: symbol.name().ok()?.to_owned(),
        size,
        initial: section.data().ok()?.get(offset..offset + size).unwrap_or_default().to_vec(),
        pointers: vec![],
        is_exported: true,
    })
}

/// Where `address` is in a symbol.
pub(super) fn offset_in(symbol: &Symbol, address: u64) -> Option<usize> {
    address.checked_sub(symbol.address()).filter(|&offset| offset < symbol.size()).map(|offset| offset as usize)
}

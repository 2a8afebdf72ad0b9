//! Whether an image's code refers to one of its variables. The answer may be yes by mistake, but not no.
//!
//! The client's variable is exported, so linkers often keep it after they have dropped all code that used it.

use object::read::elf::{ElfFile64, ElfSymbol64, Rela, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SectionIndex, SectionKind, elf};
use std::ops::Range;

/// No call can do without the pointers at the client's start. This has room for them, and for the few bytes from an
/// instruction that reads the program counter to the constant that is added to it.
const POINTER_BYTES: u64 = 64;

pub(crate) fn is_used(file: &ElfFile64<'_, LE>, variable: &ElfSymbol64<'_, '_, LE>) -> bool {
    let pointers = variable.address()..variable.address().saturating_add(POINTER_BYTES);
    // A cubin's variables get their addresses as it is loaded, so every use has a relocation.
    has_relocation(file, variable).unwrap_or(true)
        || file.elf_header().e_machine.get(LE) == elf::EM_AMDGPU && has_relative_address(file, &pointers)
}

/// Fails if the file cannot be read.
fn has_relocation(file: &ElfFile64<'_, LE>, variable: &ElfSymbol64<'_, '_, LE>) -> object::Result<bool> {
    let (sections, data, name) = (file.elf_section_table(), file.data(), variable.name_bytes()?);
    let extent = variable.address()..variable.address().saturating_add(variable.size());
    for section in sections.iter() {
        let mut relocations = Vec::new();
        if let Some((plain, _)) = section.rel(LE, data)? {
            relocations.extend(plain.iter().map(|&relocation| elf::Rela64::from(relocation)));
        } else if let Some((with_addends, _)) = section.rela(LE, data)? {
            relocations.extend(with_addends);
        } else {
            continue;
        }
        // Debug information has every variable's address.
        if memchr::memmem::find(sections.section_name(LE, section)?, b"debug_").is_some() {
            continue;
        }
        let symbols = sections.symbol_table_by_index(LE, data, SectionIndex(section.sh_link(LE) as usize))?;
        for relocation in relocations {
            let refers = match relocation.symbol(LE, false) {
                Some(index) => symbols.symbol_name(LE, symbols.symbol(index)?)? == name,
                None => extent.contains(&relocation.r_addend(LE).cast_unsigned()),
            };
            if refers {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// AMD's code adds a constant to the program counter, which leaves no relocation. Taking every word for such a constant
/// needs no knowledge of any processor's instructions.
fn has_relative_address(file: &ElfFile64<'_, LE>, targets: &Range<u64>) -> bool {
    file.sections().filter(|section| section.kind() == SectionKind::Text).any(|section| {
        let places = (0..).map(|index: u64| section.address().wrapping_add(4 * index));
        let leads_there = |(place, word): (u64, &[u8; 4])| {
            targets.contains(&place.wrapping_add_signed(i32::from_le_bytes(*word).into()))
        };
        section.data().map_or(true, |code| places.zip(code.as_chunks().0).any(leads_there))
    })
}

//! Prepares the file of an executable or library that a process has already, so that it can be loaded once more.
//!
//! The second load has variables of its own. It runs none of its code, and leaves to the first its name, its
//! thread-local storage and what others look up in it.

use crate::arch::code::RelocationKind;
use crate::arch::relocation_kind;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Rela64, Sym64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, Pod, U32, U64};
use std::error::Error;

/// What a second load has as the physical address of its dynamic segment, which loaders ignore.
pub const SECOND_LOAD_MARK: u64 = u64::from_le_bytes(*b"offload2");

const DROPPED_TAGS: [u32; 9] = [
    elf::DT_PREINIT_ARRAY,
    elf::DT_PREINIT_ARRAYSZ,
    elf::DT_INIT,
    elf::DT_INIT_ARRAY,
    elf::DT_INIT_ARRAYSZ,
    elf::DT_FINI,
    elf::DT_FINI_ARRAY,
    elf::DT_FINI_ARRAYSZ,
    elf::DT_SONAME,
];

/// Those that name other objects, or versions of their symbols.
const DEPENDENCY_TAGS: [u32; 6] =
    [elf::DT_NEEDED, elf::DT_VERNEED, elf::DT_VERNEEDNUM, elf::DT_VERDEF, elf::DT_VERDEFNUM, elf::DT_VERSYM];

/// Bytes to write over an image's own.
pub struct Edit {
    /// Where in the file.
    pub offset: usize,
    /// The new bytes.
    pub bytes: Vec<u8>,
}

/// The edits that make `image` loadable beside its first load. Fails with the reason if none would.
///
/// The loader then leaves two kinds of relocation undone, [`RelocationKind::ThreadLocal`] and
/// [`RelocationKind::Resolved`], and gives null for an import that it does not find.
pub fn prepare_second_load(image: &[u8]) -> Result<Vec<Edit>, String> {
    Editor::run(image, Imports::ByLoader)
}

/// A copy of `image` for a second load in another process. It has no imports and brings in no library, so that no
/// constructor runs. The loader does only its [`RelocationKind::Relative`] relocations.
pub fn prepare_unbound_load(image: &[u8]) -> Result<Vec<u8>, String> {
    let mut copy = image.to_vec();
    for Edit { offset, bytes } in Editor::run(image, Imports::ByCaller)? {
        copy[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(copy)
}

/// Who binds a second load's imports.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Imports {
    ByLoader,
    ByCaller,
}

struct Editor<'a> {
    image: &'a [u8],
    imports: Imports,
    edits: Vec<Edit>,
}

type Outcome = Result<(), Box<dyn Error>>;

impl Editor<'_> {
    fn run(image: &[u8], imports: Imports) -> Result<Vec<Edit>, String> {
        let mut editor = Editor { image, imports, edits: Vec::new() };
        editor.edit_all().map_err(|error| error.to_string())?;
        Ok(editor.edits)
    }

    fn edit_all(&mut self) -> Outcome {
        let header = FileHeader64::<LE>::parse(self.image)?;
        if header.e_type(LE) != elf::ET_DYN {
            return Err("it was linked for a fixed address, not as a PIE".into());
        }
        self.edit_segments(header.program_headers(LE, self.image)?)?;
        self.edit_symbols(&header.sections(LE, self.image)?)
    }

    /// `old` must lie in the image.
    fn replace<T: Pod>(&mut self, old: &[T], new: impl IntoIterator<Item = T>) {
        let bytes = object::bytes_of_slice(&Vec::from_iter(new)).to_vec();
        self.edits.push(Edit { offset: old.as_ptr().addr() - self.image.as_ptr().addr(), bytes });
    }

    fn edit_segments(&mut self, segments: &[ProgramHeader64<LE>]) -> Outcome {
        for segment in segments {
            if let Some(entries) = segment.dynamic(LE, self.image)? {
                self.edit_dynamic(entries)?;
            }
        }
        let edited = |&segment: &ProgramHeader64<LE>| match segment.p_type(LE) {
            elf::PT_TLS => ProgramHeader64 { p_type: U32::new(LE, elf::PT_NULL), ..segment },
            elf::PT_DYNAMIC => ProgramHeader64 { p_paddr: U64::new(LE, SECOND_LOAD_MARK), ..segment },
            _ => segment,
        };
        self.replace(segments, segments.iter().map(edited));
        Ok(())
    }

    fn edit_dynamic(&mut self, entries: &[Dyn64<LE>]) -> Outcome {
        let mut kept = Vec::new();
        for entry in entries {
            let value = match entry.tag32(LE) {
                Some(tag) if DROPPED_TAGS.contains(&tag) => continue,
                Some(tag) if self.imports == Imports::ByCaller && DEPENDENCY_TAGS.contains(&tag) => continue,
                Some(elf::DT_FLAGS_1) => {
                    entry.d_val(LE) & !u64::from(elf::DF_1_PIE | elf::DF_1_NOOPEN | elf::DF_1_NODELETE)
                }
                _ => entry.d_val(LE),
            };
            kept.push(Dyn64 { d_val: U64::new(LE, value), ..*entry });
        }
        self.replace(entries, kept);
        Ok(())
    }

    fn edit_symbols(&mut self, sections: &SectionTable<'_, FileHeader64<LE>>) -> Outcome {
        let symbols = sections.symbols(LE, self.image, elf::SHT_DYNSYM)?.symbols();
        if symbols.is_empty() {
            return Err("its section headers have been removed".into());
        }
        let mut is_used = vec![false; symbols.len()];
        for section in sections.iter().filter(|section| section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0) {
            let Some((relocations, _)) = section.rela(LE, self.image)? else { continue };
            let mut edited = relocations.to_vec();
            for relocation in &mut edited {
                let kind = relocation_kind(relocation.r_type(LE, false));
                let is_done = match kind.ok_or("it has an unknown kind of relocation")? {
                    RelocationKind::ThreadLocal { .. } | RelocationKind::Resolved => false,
                    RelocationKind::Relative => true,
                    _ => self.imports == Imports::ByLoader,
                };
                if is_done {
                    *is_used.get_mut(relocation.r_sym(LE, false) as usize).ok_or("a symbol is missing")? = true;
                } else {
                    *relocation = Rela64 { r_info: U64::new(LE, 0), ..*relocation };
                }
            }
            self.replace(relocations, edited);
        }
        let imports = self.imports;
        let edited = |(&symbol, is_used): (&Sym64<LE>, bool)| {
            let is_dropped = imports == Imports::ByCaller && symbol.is_undefined(LE);
            let st_name = if is_dropped { U32::new(LE, 0) } else { symbol.st_name };
            let binding = match symbol.st_bind() {
                _ if !is_used => elf::STB_LOCAL,
                elf::STB_GLOBAL if symbol.is_undefined(LE) => elf::STB_WEAK,
                binding => binding,
            };
            Sym64 { st_name, st_info: binding << 4 | symbol.st_type(), ..symbol }
        };
        self.replace(symbols, symbols.iter().zip(is_used).map(edited));
        Ok(())
    }
}

//! What a loaded object's file says of its sections and symbols. All addresses are those in this process.

use frontend::loader::{self, MappedFile, Object};
use liboffload::HostRange;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};
use std::cell::OnceCell;
use std::ops::Range;

type Elf = FileHeader64<LE>;

/// Only a gcc that was built with offload targets writes these two, and only if they are not empty.
const KERNEL_TABLE: &str = ".gnu.offload_funcs";
const VARIABLE_TABLE: &str = ".gnu.offload_vars";

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Code,
    /// Data that the program may change.
    Variables,
    /// Data that only the dynamic loader changes.
    Constants,
    /// The global offset table.
    Slots,
}

struct Section {
    addresses: Range<usize>,
    role: Role,
    /// Empty if the file has none of its bytes.
    in_file: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub(super) range: HostRange,
    table: u32,
    index: SymbolIndex,
}

#[derive(Default)]
struct Symbols {
    /// Functions and variables, in order of address.
    sorted: Vec<Symbol>,
    has_static_variables: bool,
}

pub(super) struct Binary {
    pub(super) object: Object,
    pub(super) file: MappedFile,
    sections: Vec<Section>,
    symbols: OnceCell<Symbols>,
    pub(super) relocations: OnceCell<Vec<super::relocations::Relocation>>,
}

impl Binary {
    /// `None` if its file is gone, or has no section headers.
    pub(super) fn open(object: Object) -> Option<Self> {
        let file = MappedFile::of(&object)?;
        let table = section_table(&file).filter(|table| !table.is_empty())?;
        let mut sections = Vec::new();
        for header in table.iter() {
            let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
            let role = match table.section_name(LE, header).ok()? {
                _ if !has(elf::SHF_ALLOC) || has(elf::SHF_TLS) => continue,
                _ if has(elf::SHF_EXECINSTR) => Role::Code,
                b".got" | b".got.plt" => Role::Slots,
                b".data.rel.ro" | b".bss.rel.ro" | b".init_array" | b".preinit_array" => Role::Constants,
                name if name.starts_with(b".gnu.offload_") || !has(elf::SHF_WRITE) => Role::Constants,
                _ => Role::Variables,
            };
            let start = object.bias().wrapping_add(header.sh_addr(LE) as usize);
            let (offset, bytes) = header.file_range(LE).unwrap_or_default();
            let in_file = offset as usize..offset.checked_add(bytes)? as usize;
            sections.push(Section { addresses: start..start.checked_add(header.sh_size(LE) as usize)?, role, in_file });
        }
        Some(Self { object, file, sections, symbols: OnceCell::new(), relocations: OnceCell::new() })
    }

    pub(super) fn section_table(&self) -> SectionTable<'_, Elf> {
        section_table(&self.file).unwrap_or_default()
    }

    pub(super) fn section(&self, name: &str) -> Option<Range<usize>> {
        let (_, header) = self.section_table().section_by_name(LE, name.as_bytes())?;
        let start = self.object.bias().wrapping_add(header.sh_addr(LE) as usize);
        Some(start..start.checked_add(header.sh_size(LE) as usize)?)
    }

    pub(super) fn role(&self, address: usize) -> Option<Role> {
        self.section_at(address).map(|section| section.role)
    }

    /// The file's bytes from `address` to the end of its section. In memory, a debugger may have put breakpoints there.
    pub(super) fn bytes_from(&self, address: usize) -> &[u8] {
        let rest = |section: &Section| self.file.get(section.in_file.clone())?.get(address - section.addresses.start..);
        self.section_at(address).and_then(rest).unwrap_or_default()
    }

    /// The address and the bytes of each section of code.
    pub(super) fn code(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let sections = self.sections.iter().filter(|section| section.role == Role::Code);
        sections.map(|section| (section.addresses.start, self.bytes_from(section.addresses.start)))
    }

    /// Whether its code may hold addresses as plain numbers.
    pub(super) fn has_fixed_address(&self) -> bool {
        Elf::parse(&*self.file).is_ok_and(|header| header.e_type(LE) == elf::ET_EXEC)
    }

    /// Whether gcc has listed its kernels and declared variables.
    pub(super) fn has_tables(&self) -> bool {
        self.tables().next().is_some()
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = Range<usize>> {
        [KERNEL_TABLE, VARIABLE_TABLE].into_iter().filter_map(|name| self.section(name))
    }

    /// Whether the loader may write at `address` without changing a page's protection.
    pub(super) fn is_writable(&self, address: usize) -> bool {
        self.object.writable_segments().any(|segment| (segment.start()..segment.end()).contains(&address))
    }

    pub(super) fn kernel_table(&self) -> Vec<usize> {
        self.words_of(KERNEL_TABLE)
    }

    pub(super) fn variable_table(&self) -> Vec<usize> {
        self.words_of(VARIABLE_TABLE)
    }

    /// A section's contents in memory.
    pub(super) fn words_of(&self, section: &str) -> Vec<usize> {
        self.section(section).unwrap_or_default().step_by(size_of::<usize>()).map_while(loader::read_word).collect()
    }

    /// Whether it uses a symbol of another object whose name starts with `prefix`.
    pub(super) fn imports(&self, prefix: &str) -> bool {
        let table = self.symbol_table(elf::SHT_DYNSYM);
        let mut imports = table.iter().filter(|symbol| symbol.is_undefined(LE));
        imports.any(|symbol| table.symbol_name(LE, symbol).is_ok_and(|name| name.starts_with(prefix.as_bytes())))
    }

    /// The function or variable that has the byte at `address`.
    pub(super) fn symbol_at(&self, address: usize) -> Option<Symbol> {
        let sorted = &self.symbols().sorted;
        let before = &sorted[..sorted.partition_point(|symbol| symbol.range.start() <= address)];
        before.last().copied().filter(|symbol| address < symbol.range.end())
    }

    /// The program's variable that has the byte at `address`. gcc keeps a directive's sizes and kinds among them.
    pub(super) fn variable_at(&self, address: usize) -> Option<HostRange> {
        let is_programs = self.role(address) == Some(Role::Variables) && !self.name_at(address)?.starts_with('.');
        self.symbol_at(address).filter(|_| is_programs).map(|symbol| symbol.range)
    }

    /// Those of all its functions and variables.
    pub(super) fn symbol_ranges(&self) -> impl Iterator<Item = HostRange> {
        self.symbols().sorted.iter().map(|symbol| symbol.range)
    }

    /// The first function or variable that starts after `address`.
    pub(super) fn symbol_after(&self, address: usize) -> Option<Symbol> {
        let sorted = &self.symbols().sorted;
        sorted.get(sorted.partition_point(|symbol| symbol.range.start() <= address)).copied()
    }

    /// Whether it has not been stripped, so that an address without a symbol belongs to no variable.
    pub(super) fn has_all_symbols(&self) -> bool {
        self.symbols().has_static_variables
    }

    pub(super) fn name_at(&self, address: usize) -> Option<&str> {
        let Symbol { table, index, .. } = self.symbol_at(address)?;
        let table = self.symbol_table(table);
        str::from_utf8(table.symbol_name(LE, table.symbol(index).ok()?).ok()?).ok()
    }

    pub(super) fn symbol_table(&self, kind: u32) -> SymbolTable<'_, Elf> {
        self.section_table().symbols(LE, &*self.file, kind).unwrap_or_default()
    }

    fn section_at(&self, address: usize) -> Option<&Section> {
        self.sections.iter().find(|section| section.addresses.contains(&address))
    }

    fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| {
            let mut symbols = Symbols::default();
            for table in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
                for (index, symbol) in self.symbol_table(table).enumerate() {
                    let start = self.object.bias().wrapping_add(symbol.st_value(LE) as usize);
                    if let Some(range) = HostRange::new(start, symbol.st_size(LE) as usize)
                        && matches!(symbol.st_type(), elf::STT_OBJECT | elf::STT_FUNC)
                        && !(range.is_empty() || symbol.is_undefined(LE))
                    {
                        symbols.sorted.push(Symbol { range, table, index });
                        symbols.has_static_variables |= symbol.is_local() && symbol.st_type() == elf::STT_OBJECT;
                    }
                }
            }
            symbols.sorted.sort_by_key(|symbol| (symbol.range.start(), symbol.range.end()));
            symbols
        })
    }
}

fn section_table(file: &[u8]) -> Option<SectionTable<'_, Elf>> {
    Elf::parse(file).and_then(|header| header.sections(LE, file)).ok()
}

//! Reads a shared object's dynamic symbols, and works out the edits that rebind its imports.

use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, U16, U64};
use rustc_hash::FxHashMap;

/// A function or variable that an image defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    /// From the address at which the image is loaded.
    pub offset: usize,
    /// Its size.
    pub bytes: usize,
}

/// What an image itself defines. `dlsym` would also search its dependencies, and could find the host's copy of a symbol.
#[derive(Default)]
pub struct Symbols {
    functions: FxHashMap<Box<[u8]>, Definition>,
    variables: FxHashMap<Box<[u8]>, Definition>,
}

impl Symbols {
    /// Fails with the reason if the image is not a whole shared object.
    pub fn read(image: &[u8]) -> Result<Self, String> {
        let table = dynamic_symbols(image)?;
        let mut symbols = Self::default();
        for symbol in table.iter() {
            let name = table.symbol_name(LE, symbol).map_err(reason)?;
            let of_kind = match symbol.st_type() {
                _ if symbol.is_undefined(LE) => continue,
                elf::STT_FUNC => &mut symbols.functions,
                elf::STT_OBJECT => &mut symbols.variables,
                _ => continue,
            };
            let (offset, bytes) = (symbol.st_value(LE) as usize, symbol.st_size(LE) as usize);
            of_kind.insert(name.into(), Definition { offset, bytes });
        }
        Ok(symbols)
    }

    /// The function called `name`.
    pub fn function(&self, name: &str) -> Option<Definition> {
        self.functions.get(name.as_bytes()).copied()
    }

    /// The variable called `name`.
    pub fn variable(&self, name: &str) -> Option<Definition> {
        self.variables.get(name.as_bytes()).copied()
    }
}

/// A symbol record to write over one of an image's own.
pub struct SymbolEdit {
    /// Where in the file.
    pub offset: usize,
    /// The new record.
    pub symbol: Sym64<LE>,
}

/// The edits that bind each import to the address that `resolve` gives for its name, if it gives one.
pub fn bind_imports(image: &[u8], resolve: impl Fn(&[u8]) -> Option<usize>) -> Result<Vec<SymbolEdit>, String> {
    let table = dynamic_symbols(image)?;
    let mut edits = Vec::new();
    for import in table.iter().filter(|symbol| symbol.is_undefined(LE)) {
        if let Some(address) = resolve(table.symbol_name(LE, import).map_err(reason)?) {
            // The loader does not look up a hidden, absolute symbol, so even the image's constructors use this address.
            let (st_shndx, st_value) = (U16::new(LE, elf::SHN_ABS), U64::new(LE, address as u64));
            let symbol = Sym64 { st_other: elf::STV_HIDDEN, st_shndx, st_value, ..*import };
            edits.push(SymbolEdit { offset: std::ptr::from_ref(import).addr() - image.as_ptr().addr(), symbol });
        }
    }
    Ok(edits)
}

fn dynamic_symbols(image: &[u8]) -> Result<SymbolTable<'_, FileHeader64<LE>>, String> {
    let header = FileHeader64::<LE>::parse(image).map_err(reason)?;
    if header.e_type(LE) != elf::ET_DYN {
        return Err("it is not a shared object".to_owned());
    }
    // The dynamic loader would map a segment that passes the end of the file, and fault on touching it.
    if header.program_headers(LE, image).map_err(reason)?.iter().any(|segment| segment.data(LE, image).is_err()) {
        return Err("a segment passes the end of the file".to_owned());
    }
    header.sections(LE, image).and_then(|all| all.symbols(LE, image, elf::SHT_DYNSYM)).map_err(reason)
}

fn reason(error: object::Error) -> String {
    error.to_string()
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use object::elf::SectionHeader64;
    use object::{U32, bytes_of, bytes_of_slice};
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    #[derive(Clone, Copy, Debug)]
    enum Symbol {
        Function(Definition),
        Variable(Definition),
        Import,
    }

    fn symbol() -> impl Strategy<Value = Symbol> {
        let definition = || any::<(usize, usize)>().prop_map(|(offset, bytes)| Definition { offset, bytes });
        prop_oneof![
            definition().prop_map(Symbol::Function),
            definition().prop_map(Symbol::Variable),
            Just(Symbol::Import)
        ]
    }

    fn zeroed<T: object::Pod>() -> T {
        *object::from_bytes(&[0; 64]).unwrap().0
    }

    /// A shared object that has only a table of these symbols.
    fn write_image(symbols: &BTreeMap<String, Symbol>) -> Vec<u8> {
        let (mut records, mut names) = (vec![zeroed::<Sym64<LE>>()], vec![0]);
        for (name, &symbol) in symbols {
            let (kind, section, Definition { offset, bytes }) = match symbol {
                Symbol::Function(definition) => (elf::STT_FUNC, 1, definition),
                Symbol::Variable(definition) => (elf::STT_OBJECT, 1, definition),
                Symbol::Import => (elf::STT_FUNC, elf::SHN_UNDEF, Definition { offset: 0, bytes: 0 }),
            };
            records.push(Sym64 {
                st_name: U32::new(LE, names.len() as u32),
                st_info: elf::STB_GLOBAL << 4 | kind,
                st_other: 0,
                st_shndx: U16::new(LE, section),
                st_value: U64::new(LE, offset as u64),
                st_size: U64::new(LE, bytes as u64),
            });
            names.extend(name.bytes().chain([0]));
        }
        let (mut header, mut sections) = (zeroed::<FileHeader64<LE>>(), [zeroed::<SectionHeader64<LE>>(); 3]);
        let (ident, records) = (&mut header.e_ident, bytes_of_slice(&records));
        (ident.magic, ident.class, ident.data, ident.version) = (elf::ELFMAG, elf::ELFCLASS64, elf::ELFDATA2LSB, 1);
        header.e_type.set(LE, elf::ET_DYN);
        header.e_shoff.set(LE, size_of_val(&header) as u64);
        header.e_shentsize.set(LE, size_of_val(&sections[0]) as u16);
        header.e_shnum.set(LE, 3);
        header.e_shstrndx.set(LE, 2);
        sections[1].sh_link.set(LE, 2);
        let mut offset = size_of_val(&header) + size_of_val(&sections);
        for (index, kind, contents) in [(1, elf::SHT_DYNSYM, records), (2, elf::SHT_STRTAB, &names)] {
            sections[index].sh_type.set(LE, kind);
            sections[index].sh_offset.set(LE, offset as u64);
            sections[index].sh_size.set(LE, contents.len() as u64);
            offset += contents.len();
        }
        [bytes_of(&header), bytes_of_slice(&sections), records, &names].concat()
    }

    proptest! {
        #[test]
        fn symbols_are_read_as_written_and_a_bound_import_is_defined(
            written in prop::collection::btree_map("[a-z_]{1,12}", symbol(), 1..12),
        ) {
            let mut image = write_image(&written);
            let resolve = |name: &[u8]| (name.len() % 2 == 1).then_some(name.len());
            for edit in bind_imports(&image, resolve).unwrap() {
                image[edit.offset..][..size_of_val(&edit.symbol)].copy_from_slice(bytes_of(&edit.symbol));
            }
            let read = Symbols::read(&image).unwrap();
            for (name, symbol) in written {
                let expected = match symbol {
                    Symbol::Function(definition) => (Some(definition), None),
                    Symbol::Variable(definition) => (None, Some(definition)),
                    Symbol::Import => (resolve(name.as_bytes()).map(|offset| Definition { offset, bytes: 0 }), None),
                };
                assert_eq!((read.function(&name), read.variable(&name)), expected);
            }
        }
    }
}

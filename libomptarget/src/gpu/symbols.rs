//! Reads an image's symbol table.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;

const KERNEL_ENVIRONMENT: &str = "_kernel_environment";
const VIRTUAL_TABLE: &str = "_ZTV";

/// What an image's file defines, with the initial bytes of each variable that has any.
#[derive(Default)]
pub(crate) struct Symbols<'a> {
    contents: FxHashMap<&'a str, Option<&'a [u8]>>,
    /// In the order of the symbol table.
    pub(super) names: Vec<&'a str>,
}

impl<'a> Symbols<'a> {
    pub(crate) fn read(image: &'a [u8]) -> Self {
        let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else { return Self::default() };
        let defined = file.symbols().chain(file.dynamic_symbols()).filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            Some((symbol.name().ok()?, section.data_range(symbol.address(), symbol.size()).ok().flatten()))
        });
        let mut symbols = Self::default();
        for (name, bytes) in defined {
            if symbols.contents.insert(name, bytes).is_none() {
                symbols.names.push(name);
            }
        }
        symbols
    }

    /// Each kernel but a bare one has a constant that describes it to the device runtime.
    pub(crate) fn kernel_environments(&self) -> impl Iterator<Item = &'a [u8]> {
        self.names.iter().filter(|name| name.ends_with(KERNEL_ENVIRONMENT)).filter_map(|name| self.contents(name))
    }

    pub(crate) fn kernel_environment(&self, kernel: &str) -> Option<&'a [u8]> {
        self.contents(&format!("{kernel}{KERNEL_ENVIRONMENT}"))
    }

    /// The names of C++ virtual tables.
    pub(crate) fn virtual_tables(&self) -> impl Iterator<Item = &'a str> {
        self.names.iter().copied().filter(|name| name.starts_with(VIRTUAL_TABLE))
    }

    /// It is much faster than reading the symbols.
    pub(crate) fn may_have_virtual_tables(image: &[u8]) -> bool {
        memchr::memmem::find(image, VIRTUAL_TABLE.as_bytes()).is_some()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.contents.contains_key(name)
    }

    fn contents(&self, name: &str) -> Option<&'a [u8]> {
        *self.contents.get(name)?
    }
}

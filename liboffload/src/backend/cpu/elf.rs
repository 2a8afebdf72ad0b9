//! Reads a CPU image's symbols, and works out the edits that rebind its imports.

use crate::backend::FunctionInfo;
use crate::{DevicePtr, Global, Import};
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, Sym};
use object::{LittleEndian as LE, U16, U64};
use rustc_hash::FxHashMap;

/// Something that the image defines.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    /// From the address at which the image is loaded.
    pub(super) offset: usize,
    pub(super) bytes: usize,
}

#[derive(Default)]
pub(crate) struct Symbols {
    pub(super) functions: FxHashMap<Box<[u8]>, Definition>,
    pub(super) variables: FxHashMap<Box<[u8]>, Definition>,
    /// Symbol records to write over the image's own, at these file offsets.
    pub(super) edits: Vec<(u64, Sym64<LE>)>,
}

// `dlsym` would also search the image's dependencies, and could find the host's copy of a symbol.
impl Symbols {
    pub(crate) fn function(&self, base: DevicePtr, name: &str) -> Option<FunctionInfo> {
        let found = self.functions.get(name.as_bytes())?;
        Some(FunctionInfo { handle: base.offset(found.offset).0, max_threads: u32::MAX })
    }

    pub(crate) fn global(&self, base: DevicePtr, name: &str) -> Option<Global> {
        let found = self.variables.get(name.as_bytes())?;
        Some(Global { address: base.offset(found.offset), bytes: found.bytes })
    }
}

/// Fails with the reason if the image is not a whole shared object.
pub(crate) fn read(image: &[u8], imports: &[Import<'_>]) -> Result<Symbols, String> {
    let reason = |error: object::Error| error.to_string();
    let header = FileHeader64::<LE>::parse(image).map_err(reason)?;
    if header.e_type(LE) != elf::ET_DYN {
        return Err("it is not a shared object".to_owned());
    }
    // The dynamic loader would map a segment that passes the end of the file, and fault on touching it.
    if header.program_headers(LE, image).map_err(reason)?.iter().any(|segment| segment.data(LE, image).is_err()) {
        return Err("a segment passes the end of the file".to_owned());
    }
    let table = header.sections(LE, image).and_then(|all| all.symbols(LE, image, elf::SHT_DYNSYM)).map_err(reason)?;

    let mut symbols = Symbols::default();
    for symbol in table.iter() {
        let name = table.symbol_name(LE, symbol).map_err(reason)?;
        if !symbol.is_undefined(LE) {
            let of_kind = match symbol.st_type() {
                elf::STT_FUNC => &mut symbols.functions,
                elf::STT_OBJECT => &mut symbols.variables,
                _ => continue,
            };
            let (offset, bytes) = (symbol.st_value(LE) as usize, symbol.st_size(LE) as usize);
            of_kind.insert(name.into(), Definition { offset, bytes });
        } else if let Some(import) = imports.iter().find(|import| import.name.as_bytes() == name) {
            let position = std::ptr::from_ref(symbol).addr() - image.as_ptr().addr();
            symbols.edits.push((position as u64, bound_to(symbol, import.function)));
        }
    }
    Ok(symbols)
}

/// The loader takes a hidden, absolute symbol at its word, so even the image's constructors call `function`.
fn bound_to(symbol: &Sym64<LE>, function: usize) -> Sym64<LE> {
    let (st_shndx, st_value) = (U16::new(LE, elf::SHN_ABS), U64::new(LE, function as u64));
    Sym64 { st_other: elf::STV_HIDDEN, st_shndx, st_value, ..*symbol }
}

#[cfg(test)]
mod fuzz {
    proptest::proptest! {
        #[test]
        fn edits_lie_inside_any_image_that_is_accepted(image in crate::fuzz::damaged_elf()) {
            let imports = [crate::Import { name: "__cxa_finalize", function: 1 }];
            for (position, symbol) in super::read(&image, &imports).map_or(Vec::new(), |symbols| symbols.edits) {
                assert!(position as usize + size_of_val(&symbol) <= image.len());
            }
        }
    }
}

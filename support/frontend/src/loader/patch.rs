//! Reads a loaded object's dynamic section, and rewrites the slots through which it calls functions.

use super::list::{self, for_each_object};
use super::object::Object;
use host_process::arch::{GOT_RELOCATIONS, page_floor, page_size};
use libc::Elf64_Sym;
use object::NativeEndian;
use object::elf::{self, Rela64};
use std::ffi::CStr;
use std::ops::ControlFlow;
use std::ptr::{self, with_exposed_provenance as at};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The tags in the dynamic section that give a table's address and its size in bytes.
#[derive(Clone, Copy)]
struct Table {
    address: u32,
    bytes: u32,
}

const STRINGS: Table = Table { address: elf::DT_STRTAB, bytes: elf::DT_STRSZ };
const RELOCATIONS: Table = Table { address: elf::DT_RELA, bytes: elf::DT_RELASZ };
const PLT_RELOCATIONS: Table = Table { address: elf::DT_JMPREL, bytes: elf::DT_PLTRELSZ };
const DESTRUCTORS: Table = Table { address: elf::DT_FINI_ARRAY, bytes: elf::DT_FINI_ARRAYSZ };

/// Makes the objects that contain `addresses` call `replacement` wherever they would call `symbol`.
///
/// # Safety
/// `replacement` must be a function that can stand in for `symbol`, and the objects must be fully relocated.
pub unsafe fn redirect(addresses: &[usize], symbol: &CStr, replacement: usize) {
    for_each_containing(addresses, |object| {
        for slot in object.slots_for(symbol).unwrap_or_default() {
            // SAFETY: the caller vouches for the replacement.
            unsafe { object.overwrite(slot, replacement) };
        }
    });
}

/// Puts `replacement` in place of the destructor that the library at `address` runs first, and gives that one.
///
/// # Safety
/// The library must be fully relocated, and `replacement` must call what it replaces.
pub(crate) unsafe fn replace_first_destructor(address: usize, replacement: extern "C" fn()) -> Option<usize> {
    let mut replaced = None;
    for_each_containing(&[address], |object| {
        // They run from the last to the first.
        if let Some(slot) =
            object.table::<usize>(DESTRUCTORS).and_then(<[_]>::last).filter(|_| !object.0.is_executable())
        {
            // SAFETY: the caller vouches for the replacement.
            replaced = unsafe { object.overwrite(ptr::from_ref(slot).expose_provenance(), replacement as usize) };
        }
    });
    replaced
}

/// Stores words in `object`, as pairs of address and value, even where the loader has protected what it relocated.
///
/// # Safety
/// The addresses must be in the object's writable segments, and nothing may use the object yet.
pub unsafe fn relocate(object: &Object, words: &[(usize, usize)]) -> std::io::Result<()> {
    let relro = object.segments.iter().find(|segment| segment.p_type == libc::PT_GNU_RELRO);
    let pages =
        relro.map(|segment| object.span(segment)).map_or(0..0, |span| page_floor(span.start)..page_floor(span.end));
    // SAFETY: the pages are the object's, and end with the protection that they had.
    let protect =
        |flags| match unsafe { libc::mprotect(ptr::with_exposed_provenance_mut(pages.start), pages.len(), flags) } {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        };
    protect(libc::PROT_READ | libc::PROT_WRITE)?;
    for &(address, value) in words {
        // SAFETY: the caller vouches for the address.
        unsafe { ptr::with_exposed_provenance_mut::<usize>(address).write_unaligned(value) };
    }
    protect(libc::PROT_READ)
}

/// The addresses in an object's table of destructors. They would run from the last to the first.
pub(crate) fn destructors(object: &Object) -> Vec<usize> {
    let mut destructors = Vec::new();
    for_each_containing(&[object.extent().start()], |object| {
        destructors.extend(object.table::<usize>(DESTRUCTORS).unwrap_or_default().iter().filter(|&&entry| entry != 0));
    });
    destructors
}

/// The loaded objects that define or import `symbol`. Unlike a lookup, this runs no library's constructors early.
pub fn objects_naming(symbol: &CStr) -> Vec<Object> {
    objects_where(|object| object.has_text(symbol.to_bytes_with_nul()))
}

/// Whether the object that contains `address` calls another's function whose name starts with `prefix`.
///
/// The name is compared with its final zero, so a prefix that ends with one matches only the whole name.
pub fn imports(address: usize, prefix: &[u8]) -> bool {
    let mut is_found = false;
    for_each_containing(&[address], |object| is_found = object.imports(prefix));
    is_found
}

/// Whether the object that contains `address` uses another's thread-local variable.
pub fn imports_thread_locals(address: usize) -> bool {
    let mut is_found = false;
    for_each_containing(&[address], |object| {
        let is_wanted = |(_, symbol): (_, &Elf64_Sym)| symbol.st_info & 0xf == elf::STT_TLS;
        is_found = object.relocations().is_some_and(|mut relocations| relocations.any(is_wanted));
    });
    is_found
}

/// Whether any loaded object [`imports`] such a function.
pub fn is_imported(prefix: &[u8]) -> bool {
    !objects_importing(prefix).is_empty()
}

/// Each loaded object that [`imports`] such a function.
pub fn objects_importing(prefix: &[u8]) -> Vec<Object> {
    objects_where(|object| object.imports(prefix))
}

/// What the loaded objects' slots for `symbol` hold. One that has not been bound yet leads back into its own object.
pub fn bindings(symbol: &CStr) -> Vec<usize> {
    let mut bound = Vec::new();
    for_each_object(|listed| {
        let object = Pinned(listed.to_object());
        let slots = object.slots().into_iter().flatten();
        let imported = slots.filter(|&(_, own, name)| own.st_shndx == elf::SHN_UNDEF && name == symbol);
        // SAFETY: each slot is an aligned word of an object that stays loaded.
        let read =
            |slot| unsafe { AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(slot)) }.load(Ordering::Relaxed);
        bound.extend(imported.map(|(slot, ..)| read(slot)));
        ControlFlow::Continue(())
    });
    bound
}

/// Whether the executable [`imports`] such a function.
pub fn executable_imports(prefix: &[u8]) -> bool {
    !objects_where(|object| object.0.is_executable() && object.imports(prefix)).is_empty()
}

fn objects_where(is_wanted: impl Fn(&Pinned) -> bool) -> Vec<Object> {
    let mut objects = Vec::new();
    for_each_object(|listed| {
        objects.extend(Some(Pinned(listed.to_object())).filter(&is_wanted).map(|object| object.0));
        ControlFlow::Continue(())
    });
    objects
}

fn for_each_containing(addresses: &[usize], mut visit: impl FnMut(Pinned)) {
    list::for_each_containing(addresses, |object| visit(Pinned(object)));
}

/// An object that the loader is keeping loaded, inside a walk of its list. Its tables can be read.
struct Pinned(Object);

impl Pinned {
    fn value(&self, tag: u32) -> Option<usize> {
        let span = self.0.span(self.0.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?);
        // SAFETY: see the type.
        let pairs: &[[usize; 2]] = unsafe { std::slice::from_raw_parts(at(span.start), span.len() / 16) };
        pairs.iter().take_while(|pair| pair[0] != 0).find(|pair| pair[0] == tag as usize).map(|pair| pair[1])
    }

    /// The loader has added the bias to some of them in place.
    fn address(&self, tag: u32) -> Option<usize> {
        self.value(tag).map(|value| if value < self.0.bias { value + self.0.bias } else { value })
    }

    /// `T` must be the type of the table's entries.
    fn table<T>(&self, tags: Table) -> Option<&[T]> {
        // SAFETY: see the type.
        Some(unsafe {
            std::slice::from_raw_parts(at(self.address(tags.address)?), self.value(tags.bytes)? / size_of::<T>())
        })
    }

    /// Whether its symbols' names have these bytes anywhere.
    fn has_text(&self, text: &[u8]) -> bool {
        let strings = self.table::<u8>(STRINGS).unwrap_or_default();
        // SAFETY: both are slices.
        !unsafe { libc::memmem(strings.as_ptr().cast(), strings.len(), text.as_ptr().cast(), text.len()) }.is_null()
    }

    fn imports(&self, prefix: &[u8]) -> bool {
        let is_wanted = |(_, symbol, name): (_, &Elf64_Sym, &CStr)| {
            symbol.st_shndx == elf::SHN_UNDEF && name.to_bytes_with_nul().starts_with(prefix)
        };
        // A second load is no further part of the program.
        !self.0.is_second_load() && self.has_text(prefix) && self.slots().is_some_and(|mut slots| slots.any(is_wanted))
    }

    /// The addresses of the slots that the loader fills with `symbol`.
    fn slots_for(&self, symbol: &CStr) -> Option<Vec<usize>> {
        Some(self.slots()?.filter(|&(_, _, name)| name == symbol).map(|(slot, ..)| slot).collect())
    }

    /// The address of each slot that the loader fills, with its symbol and that symbol's name.
    fn slots(&self) -> Option<impl Iterator<Item = (usize, &Elf64_Sym, &CStr)>> {
        let strings = self.address(STRINGS.address)?;
        let for_slots = self
            .relocations()?
            .filter(|(relocation, _)| GOT_RELOCATIONS.contains(&relocation.r_type(NativeEndian, false)));
        Some(for_slots.map(move |(relocation, symbol)| {
            // SAFETY: see the type. The offset comes from one of the object's symbols.
            let name = unsafe { CStr::from_ptr(at(strings + symbol.st_name as usize)) };
            (self.0.bias + relocation.r_offset.get(NativeEndian) as usize, symbol, name)
        }))
    }

    /// Each with its symbol, which is an empty one if it has none.
    fn relocations(&self) -> Option<impl Iterator<Item = (&Rela64<NativeEndian>, &Elf64_Sym)>> {
        let symbols = at::<Elf64_Sym>(self.address(elf::DT_SYMTAB)?);
        let tables =
            [RELOCATIONS, PLT_RELOCATIONS].into_iter().filter_map(|tags| self.table::<Rela64<NativeEndian>>(tags));
        Some(tables.flatten().map(move |relocation| {
            // SAFETY: see the type. The index comes from one of the object's relocations.
            (relocation, unsafe { &*symbols.add(relocation.r_sym(NativeEndian, false) as usize) })
        }))
    }

    /// Gives the old value, unless the slot had the new one already or cannot be written.
    ///
    /// # Safety
    /// `slot` must be one of this object's function pointers, and `value` must be able to replace it.
    unsafe fn overwrite(&self, slot: usize, value: usize) -> Option<usize> {
        // SAFETY: the slot is an aligned word of this object.
        let cell = unsafe { AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(slot)) };
        if cell.load(Ordering::Relaxed) == value {
            return None;
        }
        // The loader protects only the whole pages of that segment.
        let relro = self.0.segment_at(libc::PT_GNU_RELRO, slot);
        let is_protected = relro.is_some_and(|segment| slot < page_floor(self.0.span(segment).end));
        let page = ptr::with_exposed_provenance_mut(page_floor(slot));
        // SAFETY: the page stays readable, and ends with the protection that it had.
        let protect = |protection| unsafe { libc::mprotect(page, page_size(), protection) } == 0;
        if is_protected && !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return None;
        }
        let old = cell.swap(value, Ordering::AcqRel);
        if is_protected {
            protect(libc::PROT_READ);
        }
        Some(old)
    }
}

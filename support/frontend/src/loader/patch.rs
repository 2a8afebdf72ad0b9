//! Rewrites the slots through which a loaded object calls functions.

use super::{Object, for_each_object};
use host_process::arch::{GOT_RELOCATIONS, page_floor, page_size};
use libc::Elf64_Sym;
use std::ffi::CStr;
use std::ops::ControlFlow;
use std::ptr::{self, with_exposed_provenance as at};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Tags of the dynamic section. A table has one for its address and one for its size.
const STRINGS: usize = 5;
const STRING_BYTES: usize = 10;
const SYMBOLS: usize = 6;
const RELOCATIONS: (usize, usize) = (7, 8);
const CALL_RELOCATIONS: (usize, usize) = (23, 2);
const DESTRUCTORS: (usize, usize) = (26, 28);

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

/// The destructors of each loaded library whose file name starts with `prefix`, in the order in which they would run.
pub(crate) fn destructors_of_library(prefix: &str) -> Vec<unsafe extern "C" fn()> {
    let mut destructors = Vec::new();
    for_each_object(|listed| {
        let object = Pinned(listed.to_object());
        let file_name = object.0.name().to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if file_name.starts_with(prefix.as_bytes()) {
            let table = object.table::<Option<unsafe extern "C" fn()>>(DESTRUCTORS).unwrap_or_default();
            destructors.extend(table.iter().rev().flatten());
        }
        ControlFlow::Continue(())
    });
    destructors
}

/// The loaded objects that define or import `symbol`. Unlike a lookup, this runs no library's constructors early.
pub fn objects_naming(symbol: &CStr) -> Vec<Object> {
    let (name, mut objects) = (symbol.to_bytes_with_nul(), Vec::new());
    for_each_object(|listed| {
        let object = Pinned(listed.to_object());
        let strings = object.table::<u8>((STRINGS, STRING_BYTES)).unwrap_or_default();
        // SAFETY: both are slices.
        if !unsafe { libc::memmem(strings.as_ptr().cast(), strings.len(), name.as_ptr().cast(), name.len()) }.is_null()
        {
            objects.push(object.0);
        }
        ControlFlow::Continue(())
    });
    objects
}

fn for_each_containing(addresses: &[usize], mut visit: impl FnMut(Pinned)) {
    super::for_each_containing(addresses, |object| visit(Pinned(object)));
}

/// An object that the loader is keeping loaded, so that its tables are there to read, as the loader itself did.
struct Pinned(Object);

impl Pinned {
    fn value(&self, tag: usize) -> Option<usize> {
        let span = self.0.span(self.0.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?);
        // SAFETY: see the type.
        let pairs: &[[usize; 2]] = unsafe { std::slice::from_raw_parts(at(span.start), span.len() / 16) };
        pairs.iter().take_while(|pair| pair[0] != 0).find(|pair| pair[0] == tag).map(|pair| pair[1])
    }

    /// The loader has added the bias to some of them in place.
    fn address(&self, tag: usize) -> Option<usize> {
        self.value(tag).map(|value| if value < self.0.bias { value + self.0.bias } else { value })
    }

    /// `T` must be the type of the table's entries.
    fn table<T>(&self, (start, bytes): (usize, usize)) -> Option<&[T]> {
        // SAFETY: see the type.
        Some(unsafe { std::slice::from_raw_parts(at(self.address(start)?), self.value(bytes)? / size_of::<T>()) })
    }

    fn slots_for(&self, symbol: &CStr) -> Option<Vec<usize>> {
        let (strings, symbols) = (self.address(STRINGS)?, self.address(SYMBOLS)?);
        // SAFETY: see the type.
        let name =
            |index| unsafe { CStr::from_ptr(at(strings + (*at::<Elf64_Sym>(symbols).add(index)).st_name as usize)) };
        let tables = [RELOCATIONS, CALL_RELOCATIONS].into_iter().filter_map(|tags| self.table::<[usize; 3]>(tags));
        let fills_it =
            |&&[_, info, _]: &&[usize; 3]| GOT_RELOCATIONS.contains(&(info as u32)) && name(info >> 32) == symbol;
        Some(tables.flatten().filter(fills_it).map(|[offset, ..]| self.0.bias + offset).collect())
    }

    /// Gives the old value, unless the slot had the new one already or cannot be written.
    unsafe fn overwrite(&self, slot: usize, value: usize) -> Option<usize> {
        let page = ptr::with_exposed_provenance_mut(page_floor(slot));
        // The loader protects only the whole pages of that segment.
        let protected =
            self.0.segment_at(libc::PT_GNU_RELRO, slot).filter(|segment| slot < page_floor(self.0.span(segment).end));
        // SAFETY: the slot is an aligned word of this object, and its page gets back the protection that it had.
        unsafe {
            let cell = AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(slot));
            let unprotect =
                || protected.is_none() || libc::mprotect(page, page_size(), libc::PROT_READ | libc::PROT_WRITE) == 0;
            (cell.load(Ordering::Relaxed) != value && unprotect()).then(|| {
                let old = cell.swap(value, Ordering::AcqRel);
                protected.inspect(|_| _ = libc::mprotect(page, page_size(), libc::PROT_READ));
                old
            })
        }
    }
}

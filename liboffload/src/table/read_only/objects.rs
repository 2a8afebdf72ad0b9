//! The constants of the executable and its libraries, by their program headers.

use crate::HostRange;
use host_process::arch::{page_size, weak_symbol};
use libc::{Elf64_Ehdr, Elf64_Phdr};
use std::ffi::{c_int, c_void};
use std::ptr::with_exposed_provenance as at;

/// The executable or a library. Do not store one for a library, which may be unloaded.
#[derive(Clone, Copy)]
pub(super) struct LoadedObject {
    bias: usize,
    segments: &'static [Elf64_Phdr],
}

/// What the loader protects: segments without the right to write, and RELRO, which has constants that hold addresses.
fn holds_constants(segment: &Elf64_Phdr) -> bool {
    segment.p_type == libc::PT_GNU_RELRO || segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W == 0
}

impl LoadedObject {
    pub(super) fn executable() -> Option<Self> {
        // SAFETY: the kernel says where the executable's program headers are, and they stay there.
        let (headers, segments) = unsafe {
            let [headers, count] = [libc::AT_PHDR, libc::AT_PHNUM].map(|key| libc::getauxval(key) as usize);
            (headers, (headers != 0).then(|| std::slice::from_raw_parts(at::<Elf64_Phdr>(headers), count))?)
        };
        let own = segments.iter().find(|segment| segment.p_type == libc::PT_PHDR)?;
        Some(Self { bias: headers.wrapping_sub(own.p_vaddr as usize), segments })
    }

    fn span(self, segment: &Elf64_Phdr) -> HostRange {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        HostRange { start, end: start + segment.p_memsz as usize }
    }

    pub(super) fn end_of_constants(self) -> usize {
        let constants = self.segments.iter().filter(|segment| holds_constants(segment));
        constants.map(|segment| self.span(segment).end).max().unwrap_or(usize::MAX)
    }

    /// `None` if `range` is not in this object.
    pub(super) fn is_constant(self, range: HostRange) -> Option<bool> {
        let around = self.segments.iter().filter(|segment| self.span(segment).contains(range));
        around.map(holds_constants).max()
    }
}

/// `None` if `range` is in no library. The caller's program is using the range, so its library stays meanwhile.
pub(super) fn is_library_constant(range: HostRange) -> Option<bool> {
    let Some(find_object) = find_object() else { return search_all(range) };
    let mut found = FoundObject::default();
    // SAFETY: it only compares the address, and `found` has the layout that it fills.
    if unsafe { find_object(range.start, &mut found) } != 0 {
        return None;
    }
    // SAFETY: the C library has just described a loaded object.
    unsafe { found.object() }.map_or_else(|| search_all(range), |object| object.is_constant(range))
}

/// `struct dl_find_object`.
#[derive(Default)]
#[repr(C)]
struct FoundObject {
    flags: u64,
    map_start: usize,
    map_end: usize,
    link_map: usize,
    rest: [u64; 8],
}

impl FoundObject {
    /// `None` if its first page does not have its headers, which no common linker produces.
    ///
    /// # Safety
    /// It must describe an object that stays loaded while the result is used.
    unsafe fn object(&self) -> Option<LoadedObject> {
        // SAFETY: the object's first page is mapped, and a `link_map` begins with the bias.
        unsafe {
            let header = &*self.map_start.is_multiple_of(page_size()).then(|| at::<Elf64_Ehdr>(self.map_start))?;
            let (offset, count) = (header.e_phoff as usize, usize::from(header.e_phnum));
            let is_near = offset.saturating_add(count * size_of::<Elf64_Phdr>()) <= page_size();
            (header.e_ident.starts_with(b"\x7fELF") && is_near).then(|| LoadedObject {
                bias: at::<usize>(self.link_map).read(),
                segments: std::slice::from_raw_parts(at(self.map_start + offset), count),
            })
        }
    }
}

/// `_dl_find_object`, from glibc 2.35 on, which takes no lock. The reference is weak, since `dlsym` would wait for the
/// loader.
fn find_object() -> Option<unsafe extern "C" fn(usize, &mut FoundObject) -> c_int> {
    let address = weak_symbol!("_dl_find_object");
    // SAFETY: it is null, or the function, which has this type.
    unsafe { std::mem::transmute::<*const c_void, _>(address) }
}

/// Goes through all loaded objects, under the lock of the loader's list.
#[cold]
fn search_all(range: HostRange) -> Option<bool> {
    type Search = (HostRange, Option<bool>);
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that it keeps during the call, and `search` is the one below.
        unsafe {
            let (info, (range, answer)) = (&*info, &mut *search.cast::<Search>());
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            *answer = LoadedObject { bias: info.dlpi_addr as usize, segments }.is_constant(*range);
            answer.is_some().into()
        }
    }
    let mut search: Search = (range, None);
    // SAFETY: `step` expects this very type of argument.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut search).cast()) };
    search.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_searches_tell_a_librarys_constants_from_its_variables() {
        // SAFETY: the first gives a constant string of the C library's, and the second the address of a variable.
        let (constant, variable) =
            unsafe { (libc::gnu_get_libc_version().addr(), libc::dlsym(libc::RTLD_NEXT, c"opterr".as_ptr()).addr()) };
        let local = 0u32;
        for search in [is_library_constant, search_all] {
            let ranges = [constant, variable, (&raw const local).addr()].map(|start| HostRange::new(start, 4).unwrap());
            assert_eq!(ranges.map(search), [Some(true), Some(false), None]);
        }
    }
}

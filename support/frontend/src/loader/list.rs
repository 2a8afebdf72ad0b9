//! Walks the dynamic loader's list of objects.

use super::object::Object;
use libc::Elf64_Phdr;
use std::ffi::{CStr, c_int, c_void};
use std::ops::ControlFlow;

/// The loader's own description of an object. A walk skips most objects, so this copies nothing.
pub(super) struct Listed<'a>(pub(super) &'a libc::dl_phdr_info);

impl Listed<'_> {
    pub(super) fn segments(&self) -> &[Elf64_Phdr] {
        // SAFETY: the loader describes a live object.
        unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    pub(super) fn to_object(&self) -> Object {
        // SAFETY: as above.
        let name = unsafe { CStr::from_ptr(self.0.dlpi_name) }.into();
        Object { name, bias: self.0.dlpi_addr as usize, segments: self.segments().to_vec() }
    }

    /// Whether any of the sorted `addresses` lies in it.
    fn contains_any(&self, addresses: &[usize]) -> bool {
        let contains_one = |segment: &Elf64_Phdr| {
            let start = self.0.dlpi_addr.wrapping_add(segment.p_vaddr) as usize;
            let next = addresses.get(addresses.partition_point(|&address| address < start));
            segment.p_type == libc::PT_LOAD && next.is_some_and(|next| next - start < segment.p_memsz as usize)
        };
        // Reading an object's headers misses the cache, and the bias alone rules most objects out.
        addresses.last().is_some_and(|&last| self.0.dlpi_addr as isize <= last as isize)
            && self.segments().iter().any(contains_one)
    }
}

/// The loader keeps each object loaded while `visit` looks at it.
pub(super) fn for_each_object(mut visit: impl FnMut(Listed<'_>) -> ControlFlow<()>) {
    type Visit<'a> = &'a mut dyn FnMut(Listed<'_>) -> ControlFlow<()>;
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes a live object, and `visit` is the reference passed below.
        unsafe { (*visit.cast::<Visit<'_>>())(Listed(&*info)) }.is_break().into()
    }
    let mut visit: Visit<'_> = &mut visit;
    // The C library does not release this call's lock in a forked child.
    let _no_fork = crate::sync::Counted::new();
    // SAFETY: `step` expects this type of argument.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

/// The object that `address` lies in.
pub fn object_at(address: usize) -> Option<Object> {
    let mut found = None;
    for_each_object(|listed| {
        found = listed.contains_any(&[address]).then(|| listed.to_object());
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// Visits each object that has any of the `addresses`, in the order of loading.
pub(super) fn for_each_containing(addresses: &[usize], mut visit: impl FnMut(Object)) {
    let mut addresses = addresses.to_vec();
    addresses.sort_unstable();
    for_each_object(|listed| {
        if listed.contains_any(&addresses) {
            visit(listed.to_object());
        }
        ControlFlow::Continue(())
    });
}

/// The objects that have any of the `addresses`, in the order of loading.
pub fn objects_at(addresses: &[usize]) -> Vec<Object> {
    let mut objects = Vec::new();
    for_each_containing(addresses, |object| objects.push(object));
    objects
}

/// A code address as `addr2line` takes it: its file, and the offset there.
pub fn describe(address: usize) -> String {
    match object_at(address) {
        Some(object) => format!("{}+{:#x}", object.path().display(), address - object.bias()),
        None => format!("{address:#x}"),
    }
}

/// All loaded objects, in the order of loading.
pub fn objects() -> Vec<Object> {
    let (Listing::Added(objects) | Listing::All(objects)) = ObjectCursor::default().advance();
    objects
}

/// How far the loader's list of objects has been read.
#[derive(Clone, Copy, Default)]
pub struct ObjectCursor {
    position: usize,
    unloads: u64,
}

/// Loaded objects, in the order of loading.
pub enum Listing {
    /// Those that were loaded since the last listing.
    Added(Vec<Object>),
    /// All of them, since some have been unloaded.
    All(Vec<Object>),
}

impl ObjectCursor {
    /// Reads from here to the end of the list.
    pub fn advance(&mut self) -> Listing {
        let (before, mut objects) = (std::mem::take(self), Vec::new());
        for_each_object(|listed| {
            *self = Self { position: self.position + 1, unloads: listed.0.dlpi_subs };
            if self.position > before.position || self.unloads != before.unloads {
                objects.push(listed.to_object());
            }
            ControlFlow::Continue(())
        });
        if self.unloads == before.unloads { Listing::Added(objects) } else { Listing::All(objects) }
    }
}

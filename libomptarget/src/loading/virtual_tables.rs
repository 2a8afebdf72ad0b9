//! Pairs an image's C++ virtual tables with the host's by their names. clang 19 registers none, and clang 22 only
//! those of the classes that it sees mapped.

use crate::gpu::Symbols;
use frontend::loader::{self, Scope};
use liboffload::{DevicePtr, Image};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;

const WORD: usize = size_of::<usize>();
/// A table starts with an offset and a pointer to its type, so no object points at those.
const HEADER_BYTES: usize = 2 * WORD;

/// Gives both addresses of each word that an object may point at. `library` is an address in the image's library.
pub(super) fn pair(library: usize, image: &Image, symbols: &Symbols<'_>) -> Vec<(usize, DevicePtr)> {
    let wanted = BTreeSet::from_iter(symbols.virtual_tables());
    let Some(object) = wanted.first().and_then(|_| loader::object_at(library)) else { return Vec::new() };
    let mut on_host = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, range) in object.variables_named(|name| wanted.contains(name)) {
        on_host.entry(name).or_default().insert((range.start, range.len()));
    }
    let mut pairs = Vec::new();
    for (name, definitions) in on_host {
        // Classes in different files' anonymous namespaces can have the same name.
        let [(own, bytes)] = Vec::from_iter(definitions)[..] else { continue };
        let Some(table) = image.global(&name).ok().filter(|table| table.bytes == bytes) else { continue };
        // The loader may have bound the library to another's definition. Of two, the last is used on the way back.
        let bound = CString::new(name).ok().and_then(|name| Scope::GLOBAL.address(&name));
        for host in [own].into_iter().chain(bound) {
            // SAFETY: the library is loaded, and has a table of that size there.
            let points = unsafe { address_points(own, bytes) };
            pairs.extend(points.map(|at| (host + at, table.address.offset(at))));
        }
    }
    pairs
}

/// The offsets in a table that an object may point at. One is the table's end if its last part has no function, as for a
/// class that has only virtual bases.
///
/// # Safety
/// The host must have a virtual table of that size at `table`.
pub(super) unsafe fn address_points(table: usize, bytes: usize) -> impl Iterator<Item = usize> {
    // SAFETY: the caller vouches for the table.
    let words = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<isize>(table), bytes / WORD) };
    // A header's offset is negative but in the first part, where a virtual base's comes before it. Without RTTI its
    // pointer is null.
    let ends_with_header =
        matches!(*words, [.., before, offset, pointer] if offset < 0 || pointer == 0 || (offset == 0 && before != 0));
    (HEADER_BYTES..bytes).step_by(WORD).chain(ends_with_header.then_some(bytes))
}

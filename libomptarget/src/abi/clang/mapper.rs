//! How clang's user-defined mappers are called, and how they call back.

use super::map_bits::{Bases, MapBits, RawItem};
use super::source::site;
use crate::abi::export::entry_points;
use crate::clause::Clause;
use crate::stop;
use std::ffi::c_char;

/// It calls `__tgt_push_mapper_component` with `handle` for each part of the section.
pub(super) type Mapper = unsafe extern "C" fn(
    handle: &mut Handle<'_>,
    base: usize,
    begin: usize,
    size: i64,
    bits: MapBits,
    name: *const c_char,
);

/// The mapper only passes it back.
pub(super) struct Handle<'a> {
    visit: &'a mut dyn FnMut(&mut Clause),
    bases: Bases,
    /// The mapper numbers the members of its structs from this.
    parts: i64,
}

/// # Safety
/// `mapper` must be the one that clang passed for `item`, and the construct must be running.
pub(super) unsafe fn run(mapper: Mapper, item: RawItem, bases: Bases, visit: &mut dyn FnMut(&mut Clause)) {
    // SAFETY: the caller vouches for both.
    unsafe { mapper(&mut Handle { visit, bases, parts: 0 }, item.base, item.begin, item.size, item.bits, item.name) };
}

entry_points! {
    fn __tgt_push_mapper_component[caller](
        handle: &mut Handle<'_>, base: usize, begin: usize, size: i64, bits: MapBits, name: *const c_char,
    ) {
        if let Err(error) = MapBits::check(&[bits]) {
            stop::with_error(site(caller, None), "a mapper", error);
        }
        handle.parts += 1;
        // SAFETY: the ABI.
        (handle.visit)(&mut unsafe { RawItem { base, begin, size, bits, name }.decode(handle.bases) });
    }

    fn __tgt_mapper_num_components(handle: &Handle<'_>) -> i64 {
        handle.parts
    }
}

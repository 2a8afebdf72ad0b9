//! A `class` variable is a container: a pointer or descriptor for its object, and a pointer to its type's table.
//!
//! For one without a data clause, gfortran 12 maps only the container, like any small struct. Its table gives it away.

use super::Descriptor;
use crate::clause::Clause;
use crate::pointers::ADDRESSES;
use frontend::abi::read_pointer;
use frontend::loader;
use liboffload::HostRange;

const WORD: usize = size_of::<usize>();

/// The start of a type's table.
#[repr(C)]
struct TypeTable {
    /// 32 bits, and padding.
    hash: usize,
    bytes: usize,
    parent: usize,
    initial_value: usize,
    copy_function: usize,
}

#[inline(always)]
pub(crate) fn has_size_of_class(clause: &Clause) -> bool {
    (clause.size == 2 * WORD || Descriptor::is_size(clause.size.wrapping_sub(WORD)))
        && clause.alignment == WORD
        && clause.address != 0
}

/// If the clause is a container, gives its object.
#[inline(never)]
pub(crate) fn object_of_class(clause: &Clause) -> Option<HostRange> {
    if !has_size_of_class(clause) {
        return None;
    }
    let array = if clause.size == 2 * WORD { None } else { Some(Descriptor::within(clause, WORD)?) };
    // SAFETY: the clause has these words.
    let (object, table) = unsafe { (read_pointer(clause.address), read_pointer(clause.address + clause.size - WORD)) };
    let bytes = (ADDRESSES.contains(&object) && ADDRESSES.contains(&table)).then(|| size_of_type(table))??;
    array.map_or_else(|| HostRange::new(object, bytes), |array| array.hull(bytes))
}

#[cold]
fn size_of_type(table: usize) -> Option<usize> {
    const HASHES: std::ops::Range<usize> = 1..100_000_000;
    let is_static = |address, bytes| HostRange::new(address, bytes).is_some_and(loader::is_in_loaded_object);
    if !table.is_multiple_of(WORD) || !is_static(table, size_of::<TypeTable>()) {
        return None;
    }
    // SAFETY: the bytes are readable, and any value will do for each field.
    let table = unsafe { &*std::ptr::with_exposed_provenance::<TypeTable>(table) };
    let is_table = HASHES.contains(&table.hash)
        && (table.parent == 0 || is_static(table.parent, size_of::<TypeTable>()))
        && is_static(table.initial_value, table.bytes)
        && is_static(table.copy_function, 1);
    is_table.then_some(table.bytes)
}

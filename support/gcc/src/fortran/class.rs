//! A `class` variable is a container: a pointer or descriptor for its object, and a pointer to its type's table.
//!
//! For one without a data clause, gfortran 12 maps only the container, like any small struct. The pointer to the
//! table shows what it is.

use super::descriptor::Descriptor;
use crate::map::ListItem;
use frontend::abi::read_pointer;
use frontend::loader;
use host_process::arch::USER_ADDRESSES;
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

/// Whether `item` has the size and alignment of a container. This reads nothing.
#[inline]
pub fn has_size_of_class(item: ListItem) -> bool {
    (item.size == 2 * WORD || Descriptor::is_size(item.size.wrapping_sub(WORD)))
        && item.alignment == WORD
        && item.address != 0
}

/// If `item` is a container, returns the bytes of its object.
///
/// # Safety
/// The host must be able to read the item's bytes.
#[inline(never)]
pub unsafe fn object_of_class(item: ListItem) -> Option<HostRange> {
    if !has_size_of_class(item) {
        return None;
    }
    // SAFETY: the caller vouches for the bytes.
    let array = if item.size == 2 * WORD { None } else { Some(unsafe { Descriptor::within(item, WORD) }?) };
    // SAFETY: as above, and both words lie in them.
    let (object, table) = unsafe { (read_pointer(item.address), read_pointer(item.address + item.size - WORD)) };
    let bytes =
        (USER_ADDRESSES.contains(&object) && USER_ADDRESSES.contains(&table)).then(|| size_of_type(table))??;
    array.map_or_else(|| HostRange::new(object, bytes), |array| array.hull(bytes))
}

#[cold]
fn size_of_type(table: usize) -> Option<usize> {
    const HASHES: std::ops::Range<usize> = 1..100_000_000;
    let is_static = |address, bytes| HostRange::new(address, bytes).is_some_and(loader::is_in_loaded_object);
    if !table.is_multiple_of(WORD) || !is_static(table, size_of::<TypeTable>()) {
        return None;
    }
    // SAFETY: the bytes were just seen to lie in a loaded object, and any value will do for each field.
    let table = unsafe { &*std::ptr::with_exposed_provenance::<TypeTable>(table) };
    let is_table = HASHES.contains(&table.hash)
        && (table.parent == 0 || is_static(table.parent, size_of::<TypeTable>()))
        && is_static(table.initial_value, table.bytes)
        && is_static(table.copy_function, 1);
    is_table.then_some(table.bytes)
}

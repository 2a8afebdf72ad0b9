//! Reads the types of the kernels in a compilation unit.
//!
//! The function that gcc outlines takes a struct with one slot for each list item, which holds the variable's address.
//! Most slots have types in C and C++, but few in Fortran: `double **` for a pointer, and `long *` for a number.

use super::types::{KernelTypes, Kernels, SlotType, Struct};
use frontend::debug_info::{Entry, Unit};

/// Damaged debug information may have a cycle.
const MAX_DEPTH: usize = 16;

pub(super) fn read(unit: Unit<'_>) -> Kernels {
    let is_outlined = |entry: &Entry<'_>| entry.name().is_some_and(|name| name.contains("._omp_fn."));
    let entries = unit.root().into_iter().flat_map(Entry::descendants).map(|(_, entry)| entry);
    let kernels = entries.filter(|entry| entry.tag() == gimli::DW_TAG_subprogram).filter(is_outlined);
    kernels.flat_map(|kernel| kernel.ranges().map(move |range| (range.start, read_kernel(kernel)))).collect()
}

/// With link-time optimisation, a unit has the code of several languages, and only the origin's tells which.
fn is_fortran(kernel: Entry<'_>) -> bool {
    let producer = kernel.with_origins().last().and_then(|origin| origin.unit().root()?.text(gimli::DW_AT_producer));
    producer.is_some_and(|name| name.starts_with(b"GNU Fortran"))
}

fn read_kernel(kernel: Entry<'_>) -> KernelTypes {
    let (mut types, mut has_pointers) = (KernelTypes::default(), false);
    for (depth, entry) in kernel.descendants() {
        match entry.tag() {
            // With -g1, neither the argument nor the variables are listed.
            gimli::DW_TAG_formal_parameter if depth == 1 => {
                if let Some(arguments) = type_of(entry).and_then(type_of) {
                    types.other_slots = if is_fortran(kernel) { SlotType::ProbablyNumber } else { SlotType::Unknown };
                    read_slots(arguments, &mut types.slots);
                }
            }
            gimli::DW_TAG_variable => {
                has_pointers |= is_plain_pointer(entry);
                types.structs.extend(read_struct(entry));
            }
            _ => {}
        }
    }
    if has_pointers {
        types.other_slots = SlotType::Unknown;
    }
    types
}

/// The offset and type of each member and base class, if `ty` is a struct.
fn members(ty: Entry<'_>) -> impl Iterator<Item = (usize, Entry<'_>)> {
    let is_struct = matches!(ty.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type);
    let children = is_struct.then(|| ty.children()).into_iter().flatten();
    children.filter_map(|child| Some((number(child, gimli::DW_AT_data_member_location)?, type_of(child)?)))
}

fn number(entry: Entry<'_>, name: gimli::DwAt) -> Option<usize> {
    Some(entry.number(name)? as usize)
}

fn is_address(ty: Entry<'_>) -> bool {
    matches!(ty.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type)
}

fn read_slots(arguments: Entry<'_>, slots: &mut Vec<SlotType>) {
    /// Bounds the memory that damaged debug information can ask for.
    const MAX_SLOTS: usize = 1 << 16;
    for (offset, slot) in members(arguments) {
        let index = offset / size_of::<usize>();
        if index < MAX_SLOTS {
            slots.resize(slots.len().max(index + 1), SlotType::Unknown);
            slots[index] = type_of(slot).filter(|_| is_address(slot)).map_or(SlotType::Unknown, slot_type);
        }
    }
}

/// An iterator, or a lambda with one capture, is a struct around a pointer.
fn slot_type<'a>(ty: Entry<'a>) -> SlotType {
    let content = |&outer: &Entry<'a>| {
        let mut parts = members(outer).map(|(_, part)| part);
        parts.find(|&part| number(part, gimli::DW_AT_byte_size) == Some(size_of::<usize>()))
    };
    match std::iter::successors(Some(ty), content).take(MAX_DEPTH).last().map(Entry::tag) {
        Some(gimli::DW_TAG_pointer_type) => SlotType::Pointer,
        Some(gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type) => SlotType::Number,
        _ => SlotType::Unknown,
    }
}

fn read_struct(variable: Entry<'_>) -> Option<Struct> {
    fn list_pointers(ty: Entry<'_>, start: usize, depth: usize, offsets: &mut Vec<usize>) {
        for (offset, member) in members(ty) {
            let has_descriptor = member.attribute(gimli::DW_AT_data_location).is_some();
            if is_address(member) || has_descriptor {
                offsets.push(start.wrapping_add(offset));
            } else if depth < MAX_DEPTH {
                list_pointers(member, start.wrapping_add(offset), depth + 1, offsets);
            }
        }
    }
    let types = std::iter::successors(type_of(variable), |&ty| type_of(ty).filter(|_| is_address(ty)));
    let (ty, mut pointers) = (types.take(MAX_DEPTH).last()?, Vec::new());
    list_pointers(ty, 0, 0, &mut pointers);
    Some(Struct { bytes: number(ty, gimli::DW_AT_byte_size).filter(|_| !pointers.is_empty())?, pointers })
}

/// Fortran's dummy arrays are pointers too, but have clauses of their own.
fn is_plain_pointer(variable: Entry<'_>) -> bool {
    let pointer = type_of(variable).filter(|ty| ty.tag() == gimli::DW_TAG_pointer_type);
    pointer.is_some_and(|ty| type_of(ty).is_none_or(|target| target.tag() != gimli::DW_TAG_array_type))
}

/// Looks through qualifiers and typedefs.
pub(crate) fn type_of(entry: Entry<'_>) -> Option<Entry<'_>> {
    use gimli::{DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type};
    const ALIASES: [gimli::DwTag; 5] =
        [DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type];
    let types = std::iter::successors(entry.follow(gimli::DW_AT_type), |alias| alias.follow(gimli::DW_AT_type));
    types.take(MAX_DEPTH).find(|ty| !ALIASES.contains(&ty.tag()))
}

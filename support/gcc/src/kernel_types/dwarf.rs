//! Reads the types of the kernels in a file.
//!
//! The function that gcc outlines takes a struct with one slot for each list item, which holds the variable's address.
//! Most slots have types in C and C++, but few in Fortran: `double **` for a pointer, and `long *` for a number.

use super::types::{KernelTypes, Kernels, SlotType, Struct};
use frontend::debug_info::DwarfBytes as Bytes;
use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset, UnitRef};

/// Damaged debug information may have a cycle.
const MAX_DEPTH: usize = 16;

type Entry<'a> = DebuggingInformationEntry<'a, 'a, Bytes<'a>>;
type Unit<'a> = UnitRef<'a, Bytes<'a>>;

pub(super) fn read(dwarf: &gimli::Dwarf<Bytes<'_>>) -> Kernels {
    let (mut kernels, mut headers) = (Kernels::new(), dwarf.units());
    while let Ok(Some(header)) = headers.next() {
        if let Ok(unit) = dwarf.unit(header) {
            // A unit that cannot be read leaves its kernels unknown.
            _ = read_unit(unit.unit_ref(dwarf), &mut kernels);
        }
    }
    kernels
}

fn read_unit(unit: Unit<'_>, kernels: &mut Kernels) -> gimli::Result<()> {
    let (mut entries, mut untyped) = (unit.entries(), SlotType::Unknown);
    while let Some((_, entry)) = entries.next_dfs()? {
        if entry.tag() == gimli::DW_TAG_compile_unit {
            let producer = entry.attr_value(gimli::DW_AT_producer)?.and_then(|name| unit.attr_string(name).ok());
            if producer.is_some_and(|name| name.starts_with(b"GNU Fortran")) {
                untyped = SlotType::ProbablyNumber;
            }
        }
        let is_outlined = || {
            let name = unit.attr_string(entry.attr_value(gimli::DW_AT_name).ok()??).ok()?;
            Some(name.windows(b"._omp_fn.".len()).any(|part| part == b"._omp_fn."))
        };
        if entry.tag() == gimli::DW_TAG_subprogram && is_outlined() == Some(true) {
            // A function with a cold part has two ranges.
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                kernels.insert(range.begin, read_kernel(unit, entry.offset(), untyped)?);
            }
        }
    }
    Ok(())
}

/// `untyped` is for a slot without a type, if no variable is a pointer.
fn read_kernel(unit: Unit<'_>, kernel: UnitOffset, untyped: SlotType) -> gimli::Result<KernelTypes> {
    let (mut types, mut has_pointers, mut depth) = (KernelTypes::default(), false, 0);
    let mut entries = unit.entries_at_offset(kernel)?;
    entries.next_dfs()?;
    while let Some((step, entry)) = entries.next_dfs()? {
        depth += step;
        match entry.tag() {
            _ if depth <= 0 => break,
            // With -g1, neither the argument nor the variables are listed.
            gimli::DW_TAG_formal_parameter if depth == 1 => {
                if let Some(arguments) = type_of(unit, entry).and_then(|reference| type_of(unit, &reference)) {
                    types.other_slots = untyped;
                    read_slots(unit, &arguments, &mut types.slots);
                }
            }
            gimli::DW_TAG_variable => {
                has_pointers |= is_plain_pointer(unit, entry);
                types.structs.extend(read_struct(unit, entry));
            }
            _ => {}
        }
    }
    if has_pointers {
        types.other_slots = SlotType::Unknown;
    }
    Ok(types)
}

/// The offset and type of each member and base class, if `ty` is a struct.
fn members<'a>(unit: Unit<'a>, ty: &Entry<'_>) -> Vec<(usize, Entry<'a>)> {
    let mut found = Vec::new();
    let is_struct = matches!(ty.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type);
    let Some(mut tree) = unit.entries_tree(Some(ty.offset())).ok().filter(|_| is_struct) else { return found };
    let Ok(mut children) = tree.root().map(gimli::EntriesTreeNode::children) else { return found };
    while let Ok(Some(child)) = children.next() {
        found.extend(number(child.entry(), gimli::DW_AT_data_member_location).zip(type_of(unit, child.entry())));
    }
    found
}

fn number(entry: &Entry<'_>, name: gimli::DwAt) -> Option<usize> {
    Some(entry.attr_value(name).ok()??.udata_value()? as usize)
}

fn is_address(ty: &Entry<'_>) -> bool {
    matches!(ty.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type)
}

fn read_slots(unit: Unit<'_>, arguments: &Entry<'_>, slots: &mut Vec<SlotType>) {
    /// Bounds the memory that damaged debug information can ask for.
    const MAX_SLOTS: usize = 1 << 16;
    for (offset, slot) in members(unit, arguments) {
        let index = offset / size_of::<usize>();
        if index < MAX_SLOTS {
            slots.resize(slots.len().max(index + 1), SlotType::Unknown);
            slots[index] =
                type_of(unit, &slot).filter(|_| is_address(&slot)).map_or(SlotType::Unknown, |ty| slot_type(unit, ty));
        }
    }
}

/// An iterator, or a lambda with one capture, is a struct around a pointer.
fn slot_type<'a>(unit: Unit<'a>, ty: Entry<'a>) -> SlotType {
    let content = |outer: &Entry<'_>| {
        let mut parts = members(unit, outer).into_iter().map(|(_, part)| part);
        parts.find(|part| number(part, gimli::DW_AT_byte_size) == Some(size_of::<usize>()))
    };
    match std::iter::successors(Some(ty), content).take(MAX_DEPTH).last().map(|ty| ty.tag()) {
        Some(gimli::DW_TAG_pointer_type) => SlotType::Pointer,
        Some(gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type) => SlotType::Number,
        _ => SlotType::Unknown,
    }
}

fn read_struct(unit: Unit<'_>, variable: &Entry<'_>) -> Option<Struct> {
    fn list_pointers(unit: Unit<'_>, ty: &Entry<'_>, start: usize, depth: usize, offsets: &mut Vec<usize>) {
        for (offset, member) in members(unit, ty) {
            let has_descriptor = matches!(member.attr_value(gimli::DW_AT_data_location), Ok(Some(_)));
            if is_address(&member) || has_descriptor {
                offsets.push(start.wrapping_add(offset));
            } else if depth < MAX_DEPTH {
                list_pointers(unit, &member, start.wrapping_add(offset), depth + 1, offsets);
            }
        }
    }
    let types = std::iter::successors(type_of(unit, variable), |ty| type_of(unit, ty).filter(|_| is_address(ty)));
    let (ty, mut pointers) = (types.take(MAX_DEPTH).last()?, Vec::new());
    list_pointers(unit, &ty, 0, 0, &mut pointers);
    Some(Struct { bytes: number(&ty, gimli::DW_AT_byte_size).filter(|_| !pointers.is_empty())?, pointers })
}

/// Fortran's dummy arrays are pointers too, but have clauses of their own.
fn is_plain_pointer(unit: Unit<'_>, variable: &Entry<'_>) -> bool {
    let pointer = type_of(unit, variable).filter(|ty| ty.tag() == gimli::DW_TAG_pointer_type);
    pointer.is_some_and(|ty| type_of(unit, &ty).is_none_or(|target| target.tag() != gimli::DW_TAG_array_type))
}

/// Looks through qualifiers and typedefs.
fn type_of<'a>(unit: Unit<'a>, entry: &Entry<'_>) -> Option<Entry<'a>> {
    use gimli::{DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type};
    const ALIASES: [gimli::DwTag; 5] =
        [DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type];
    let follow = |entry: &Entry<'_>| match entry.attr_value(gimli::DW_AT_type).ok()?? {
        AttributeValue::UnitRef(offset) => unit.unit.entry(offset).ok(),
        _ => None,
    };
    std::iter::successors(follow(entry), |alias| follow(alias)).take(MAX_DEPTH).find(|ty| !ALIASES.contains(&ty.tag()))
}

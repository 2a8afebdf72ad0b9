//! What debug information says of a kernel's arguments.
//!
//! The function that gcc outlines takes a struct with one slot for each clause, which holds the variable's address. In C
//! and C++ its members have types: `double **` for a pointer, and `long *` for a number.

use frontend::sync::Mutex;
use frontend::{loader, lock};
use gimli::{AttributeValue, DebuggingInformationEntry, EndianSlice, NativeEndian, UnitOffset, UnitRef};
use host_process::{on_large_stack, without_cancellation};
use object::{Object, ObjectSection};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SlotType {
    Pointer,
    Number,
    /// The slot has no type, as in Fortran, but none of the kernel's variables is a pointer.
    ProbablyNumber,
    Unknown,
}

struct Slots {
    typed: Vec<SlotType>,
    others: SlotType,
}

/// The kernels of one loaded object, by their address in the file.
type Kernels = Arc<BTreeMap<u64, Slots>>;

/// The type of the variable in slot `index` of the kernel at `kernel`. A data construct, with 0 there, has none.
#[inline]
pub(super) fn of(kernel: usize, index: usize) -> SlotType {
    type Answer = ((usize, usize, u64), SlotType);
    thread_local!(static RECENT: [Cell<Answer>; 64] = const { [const { Cell::new(((0, 0, 0), SlotType::Unknown)) }; _] });
    if kernel == 0 {
        return SlotType::Unknown;
    }
    let key = (kernel, index, loader::generation(kernel));
    RECENT.with(|recent| {
        let answer = &recent[((kernel >> 4) * 5 + index) % recent.len()];
        if answer.get().0 != key {
            answer.set((key, look_up(kernel, index).unwrap_or(SlotType::Unknown)));
        }
        answer.get().1
    })
}

#[cold]
fn look_up(kernel: usize, index: usize) -> Option<SlotType> {
    type Identity = (std::path::PathBuf, Option<std::time::SystemTime>);
    static FILES: Mutex<BTreeMap<Identity, Kernels>> = Mutex::new(BTreeMap::new());
    let object = loader::object_at(kernel)?;
    let path = object.path();
    let identity = (path.clone(), path.metadata().and_then(|file| file.modified()).ok());
    let known = lock(&FILES).get(&identity).cloned();
    let kernels = known.unwrap_or_else(|| {
        let kernels = without_cancellation(|| on_large_stack(|| read(&path))).flatten().unwrap_or_default();
        Arc::clone(lock(&FILES).entry(identity).or_insert(Arc::new(kernels)))
    });
    let slots = kernels.get(&((kernel - object.bias()) as u64))?;
    Some(slots.typed.get(index).copied().unwrap_or(slots.others))
}

type Bytes<'a> = EndianSlice<'a, NativeEndian>;
type Entry<'a> = DebuggingInformationEntry<'a, 'a, Bytes<'a>>;
type Unit<'a> = UnitRef<'a, Bytes<'a>>;

fn read(path: &Path) -> Option<BTreeMap<u64, Slots>> {
    // SAFETY: the loader has mapped the same file, so changing it in place would break the program anyway.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    let section = |id: gimli::SectionId| {
        let data = file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
        Ok::<_, ()>(data.unwrap_or_default())
    };
    let sections = gimli::DwarfSections::load(section).ok()?;
    let dwarf = sections.borrow(|data| Bytes::new(data, NativeEndian));
    let (mut kernels, mut headers) = (BTreeMap::new(), dwarf.units());
    while let Ok(Some(header)) = headers.next() {
        if let Ok(unit) = dwarf.unit(header) {
            // A unit that cannot be read leaves its kernels unknown.
            _ = read_unit(unit.unit_ref(&dwarf), &mut kernels);
        }
    }
    Some(kernels)
}

fn read_unit(unit: Unit<'_>, kernels: &mut BTreeMap<u64, Slots>) -> gimli::Result<()> {
    let mut entries = unit.entries();
    while let Some((_, entry)) = entries.next_dfs()? {
        let is_outlined = || {
            let name = unit.attr_string(entry.attr_value(gimli::DW_AT_name).ok()??).ok()?;
            Some(name.windows(b"._omp_fn.".len()).any(|part| part == b"._omp_fn."))
        };
        if entry.tag() == gimli::DW_TAG_subprogram && is_outlined() == Some(true) {
            // A function with a cold part has two ranges.
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                kernels.insert(range.begin, read_kernel(unit, entry.offset())?);
            }
        }
    }
    Ok(())
}

fn read_kernel(unit: Unit<'_>, kernel: UnitOffset) -> gimli::Result<Slots> {
    let (mut typed, mut has_pointers, mut depth) = (None, false, 0);
    let mut entries = unit.entries_at_offset(kernel)?;
    entries.next_dfs()?;
    while let Some((step, entry)) = entries.next_dfs()? {
        depth += step;
        match entry.tag() {
            _ if depth <= 0 => break,
            gimli::DW_TAG_formal_parameter if depth == 1 => {
                if let Some(arguments) = type_of(unit, entry).and_then(|reference| type_of(unit, &reference)) {
                    typed = Some(read_members(unit, arguments.offset())?);
                }
            }
            gimli::DW_TAG_variable => has_pointers |= is_plain_pointer(unit, entry),
            _ => {}
        }
    }
    // With -g1, neither the argument nor the variables are listed.
    let others = if typed.is_none() || has_pointers { SlotType::Unknown } else { SlotType::ProbablyNumber };
    Ok(Slots { typed: typed.unwrap_or_default(), others })
}

fn read_members(unit: Unit<'_>, arguments: UnitOffset) -> gimli::Result<Vec<SlotType>> {
    /// Bounds the memory that damaged debug information can ask for.
    const MAX_SLOTS: usize = 1 << 16;
    let (mut slots, mut tree) = (Vec::new(), unit.entries_tree(Some(arguments))?);
    let mut members = tree.root()?.children();
    while let Some(member) = members.next()? {
        let offset = member.entry().attr_value(gimli::DW_AT_data_member_location)?.and_then(|at| at.udata_value());
        let index = offset.map(|offset| offset as usize / size_of::<usize>()).filter(|&index| index < MAX_SLOTS);
        if let Some(index) = index {
            slots.resize(slots.len().max(index + 1), SlotType::Unknown);
            slots[index] = slot_type(unit, member.entry()).unwrap_or(SlotType::Unknown);
        }
    }
    Ok(slots)
}

fn slot_type(unit: Unit<'_>, member: &Entry<'_>) -> Option<SlotType> {
    let is_address = |own: &Entry<'_>| matches!(own.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type);
    match type_of(unit, &type_of(unit, member).filter(is_address)?)?.tag() {
        gimli::DW_TAG_pointer_type => Some(SlotType::Pointer),
        gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => Some(SlotType::Number),
        _ => None,
    }
}

/// Fortran's dummy arrays are pointers too, but have clauses of their own.
fn is_plain_pointer(unit: Unit<'_>, variable: &Entry<'_>) -> bool {
    let pointer = type_of(unit, variable).filter(|own| own.tag() == gimli::DW_TAG_pointer_type);
    pointer.is_some_and(|own| type_of(unit, &own).is_none_or(|target| target.tag() != gimli::DW_TAG_array_type))
}

/// Looks through qualifiers and other names.
fn type_of<'a>(unit: Unit<'a>, entry: &Entry<'_>) -> Option<Entry<'a>> {
    use gimli::{DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type};
    const ALIASES: [gimli::DwTag; 5] =
        [DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type];
    /// Damaged debug information may have a cycle.
    const MAX_ALIASES: usize = 64;
    let follow = |entry: &Entry<'_>| match entry.attr_value(gimli::DW_AT_type).ok()?? {
        AttributeValue::UnitRef(offset) => unit.unit.entry(offset).ok(),
        _ => None,
    };
    std::iter::successors(follow(entry), |alias| follow(alias))
        .take(MAX_ALIASES)
        .find(|own| !ALIASES.contains(&own.tag()))
}

//! The variables that have a constant size and a fixed place in a function's frame.

use super::{DwarfBytes, Entry, Unit, UnitId, with_unit_at};
use crate::stack::CallerFrame;
use crate::sync::{Mutex, lock};
use gimli::{AttributeValue, DwAt, Operation, UnitOffset};
use host_process::arch::DWARF_STACK_POINTER;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// Damaged debug information may have a cycle.
const MAX_TYPE_DEPTH: usize = 32;

/// A variable of a function, or of one that is inlined into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Local {
    /// Its name in the source.
    pub name: String,
    /// Whether the instruction is in its block. Variables of other blocks may share its place.
    pub is_in_scope: bool,
    place: FramePlace,
    bytes: usize,
}

#[derive(Clone, Copy, Debug)]
struct FramePlace {
    /// By DWARF's number; `None` for the canonical frame address.
    register: Option<u16>,
    offset: i64,
}

impl Local {
    /// Where it is in a frame of its function.
    pub fn addresses(&self, frame: &CallerFrame) -> Option<Range<usize>> {
        let base = self.place.register.map_or(Some(frame.canonical_address()), |number| frame.register(number))?;
        let start = base.checked_add_signed(self.place.offset as isize)?;
        Some(start..start.checked_add(self.bytes)?)
    }
}

/// Those of the function that has the instruction at `address` in this process.
pub fn locals_at(address: usize) -> Vec<Local> {
    let list = |unit: Unit<'_>, pc, _| {
        let function = function_at(unit, pc)?;
        let base = frame_place(function, gimli::DW_AT_frame_base, pc, None);
        // The depth of the outermost entry around this one whose code does not have the instruction.
        let (mut elsewhere, mut locals) = (None, Vec::new());
        let mut nested_function = None;
        for (depth, entry) in function.descendants() {
            elsewhere = elsewhere.filter(|&outer| outer < depth);
            nested_function = nested_function.filter(|&outer| outer < depth);
            match entry.tag() {
                _ if nested_function.is_some() => {}
                gimli::DW_TAG_subprogram => nested_function = Some(depth),
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => locals.extend(|| -> Option<Local> {
                    let place = frame_place(entry, gimli::DW_AT_location, pc, Some(base?))?;
                    let bytes = size(entry.follow(gimli::DW_AT_type)?, 0)?;
                    let name = entry.name().unwrap_or_default().to_owned();
                    Some(Local { name, is_in_scope: elsewhere.is_none(), place, bytes })
                }()),
                _ if elsewhere.is_none() && !entry.ranges().any(|code| code.contains(&pc)) => elsewhere = Some(depth),
                _ => {}
            }
        }
        Some(locals)
    };
    with_unit_at(address, list).flatten().unwrap_or_default()
}

fn function_at(unit: Unit<'_>, pc: u64) -> Option<Entry<'_>> {
    /// The end of each range of code and its function, by its start.
    type Functions = BTreeMap<u64, (u64, UnitOffset)>;
    static ALL: Mutex<BTreeMap<UnitId, Arc<Functions>>> = Mutex::new(BTreeMap::new());
    let known = lock(&ALL).get(&unit.id()).cloned();
    let functions = known.unwrap_or_else(|| {
        let entries = unit.root().into_iter().flat_map(Entry::descendants).map(|(_, entry)| entry);
        let code = entries
            .filter(|entry| entry.tag() == gimli::DW_TAG_subprogram)
            .flat_map(|function| function.ranges().map(move |code| (code.start, (code.end, function.offset()))));
        let functions = Arc::new(code.collect::<Functions>());
        lock(&ALL).entry(unit.id()).or_insert(functions).clone()
    });
    let (_, &(_, offset)) = functions.range(..=pc).next_back().filter(|(_, (end, _))| pc < *end)?;
    unit.entry_at(offset)
}

/// `None` unless the attribute is just a register and an offset. Without a `base`, it is the frame's base itself.
fn frame_place(entry: Entry<'_>, name: DwAt, pc: u64, base: Option<FramePlace>) -> Option<FramePlace> {
    let unit = entry.unit();
    let expression = match entry.attribute(name)? {
        AttributeValue::Exprloc(expression) => expression,
        other => {
            let mut list = unit.attr_locations(other).ok()??;
            let mut parts = std::iter::from_fn(|| list.next().ok()?);
            parts.find(|part| (part.range.begin..part.range.end).contains(&pc))?.data
        }
    };
    let mut operations = expression.operations(unit.encoding());
    let place = match (operations.next().ok()??, base) {
        (Operation::FrameOffset { offset }, Some(base)) => {
            FramePlace { offset: base.offset.checked_add(offset)?, ..base }
        }
        (Operation::RegisterOffset { register, offset, .. }, _) => FramePlace { register: Some(register.0), offset },
        (Operation::Register { register }, None) => FramePlace { register: Some(register.0), offset: 0 },
        (Operation::CallFrameCFA, None) => FramePlace { register: None, offset: 0 },
        _ => return None,
    };
    // A function that pushes arguments has another base, and offsets from its stack pointer may not hold at a call.
    let is_from_stack_pointer = |place: FramePlace| place.register == Some(DWARF_STACK_POINTER);
    if is_from_stack_pointer(place) && base.is_some_and(|base| !is_from_stack_pointer(base)) {
        return None;
    }
    let mut next = || operations.next().ok();
    match [next()?, next()?, next()?] {
        [None, ..] => Some(place),
        [Some(Operation::SignedConstant { value }), Some(Operation::Plus), None] => {
            Some(FramePlace { offset: place.offset.checked_add(value)?, ..place })
        }
        _ => None,
    }
}

/// `None` unless it is a constant, and the data is where the variable is.
fn size(ty: Entry<'_>, depth: usize) -> Option<usize> {
    if depth == MAX_TYPE_DEPTH || ty.attribute(gimli::DW_AT_data_location).is_some() {
        return None;
    }
    if ty.tag() != gimli::DW_TAG_base_type && has_doubtful_size(ty) {
        return None;
    }
    let inner = || size(ty.follow(gimli::DW_AT_type)?, depth + 1);
    match ty.tag() {
        _ if ty.attribute(gimli::DW_AT_byte_size).is_some() => ty.number(gimli::DW_AT_byte_size)?.try_into().ok(),
        gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type => inner(),
        // A vector of three elements has room for four.
        gimli::DW_TAG_array_type if ty.attribute(gimli::DW_AT_GNU_vector).is_none() => {
            ty.children().try_fold(inner()?, |bytes, dimension| bytes.checked_mul(extent(dimension)?))
        }
        _ => None,
    }
}

/// Whether a size or bound is in the entry's abbreviation. In a file with device code, gcc 12 takes abbreviations that differ
/// only in such a value for the same.
fn has_doubtful_size(entry: Entry<'_>) -> bool {
    let is_doubtful = |attribute: &gimli::AttributeSpecification| {
        attribute.form() == gimli::DW_FORM_implicit_const
            && matches!(attribute.name(), gimli::DW_AT_byte_size | gimli::DW_AT_lower_bound | gimli::DW_AT_upper_bound)
    };
    let unit = entry.unit();
    let abbreviation = unit.entries_raw(Some(entry.offset())).and_then(|mut entries| entries.read_abbreviation());
    abbreviation.ok().flatten().is_none_or(|own| own.attributes().iter().any(is_doubtful))
}

fn extent(dimension: Entry<'_>) -> Option<usize> {
    if has_doubtful_size(dimension) {
        return None;
    }
    let number = |value: AttributeValue<DwarfBytes<'_>>| match value {
        AttributeValue::Sdata(signed) => Some(signed),
        other => other.udata_value()?.try_into().ok(),
    };
    if let Some(count) = dimension.attribute(gimli::DW_AT_count) {
        return number(count)?.try_into().ok();
    }
    let lower = match (
        dimension.attribute(gimli::DW_AT_lower_bound),
        dimension.unit().root()?.attribute(gimli::DW_AT_language),
    ) {
        (Some(lower), _) => number(lower)?,
        (None, Some(AttributeValue::Language(language))) => language.default_lower_bound().unwrap_or(0) as i64,
        (None, _) => 0,
    };
    number(dimension.attribute(gimli::DW_AT_upper_bound)?)?.checked_sub(lower)?.checked_add(1)?.try_into().ok()
}

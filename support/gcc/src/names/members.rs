//! The name of the pointer that lies at some byte of mapped data.

use super::scope::{Language, Scope};
use super::types::{MAX_DEPTH, size};
use crate::kernel_types::type_of;
use crate::source::Position;
use frontend::debug_info::{self, Entry};

/// The pointer, or Fortran array with a descriptor, at byte `offset` of `data`, such as `grid.u` or `cells[].next`.
///
/// `data` is a list item of `bytes` bytes, whose variable is looked for among those that are visible at `instruction`.
/// It reads debug information.
pub fn pointer_in(data: &str, bytes: usize, offset: usize, instruction: usize) -> Option<String> {
    debug_info::with_unit_at(instruction, |unit, pc, bias| {
        let scope = Scope::at(unit, pc, bias, Position::default())?;
        let separator = if scope.language() == Language::Fortran { "%" } else { "." };
        let whole = data.split(['[', '(']).next()?;
        let mut path = whole.split(['.', '%', '-', '>']).filter(|part| !part.is_empty());
        let (base, levels) = (path.next()?, scope.levels());
        let variable = levels.iter().flatten().find(|variable| variable.name == base)?;
        let ty = path.try_fold(type_of(variable.entry)?, |outer, name| {
            type_of(element_of(outer)?.children().find(|member| member.name() == Some(name))?)
        })?;
        let element = element_of(ty)?;
        let stride = size(element, 0).filter(|&stride| stride > 0 && bytes.is_multiple_of(stride))?;
        let start = match (ty.tag(), separator) {
            (gimli::DW_TAG_pointer_type, ".") if bytes == stride => format!("{whole}->"),
            _ if bytes == stride => format!("{whole}{separator}"),
            _ => format!("{whole}{}{separator}", any_element(separator)),
        };
        match element.tag() {
            gimli::DW_TAG_pointer_type => Some(format!("{whole}{}", any_element(separator))),
            _ => Some(start + &member_at(element, offset % stride, separator, 0)?),
        }
    })?
}

fn any_element(separator: &str) -> &'static str {
    if separator == "%" { "(:)" } else { "[]" }
}

/// The type of the objects in a list item whose variable has this type.
fn element_of(ty: Entry<'_>) -> Option<Entry<'_>> {
    let is_reference = matches!(ty.tag(), gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type);
    let ty = if is_reference { type_of(ty)? } else { ty };
    if matches!(ty.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_array_type) { type_of(ty) } else { Some(ty) }
}

fn member_at(record: Entry<'_>, offset: usize, separator: &str, depth: usize) -> Option<String> {
    let is_member = |member: &Entry<'_>| matches!(member.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance);
    record.children().filter(|member| depth < MAX_DEPTH && is_member(member)).find_map(|member| {
        let (ty, name) = (type_of(member)?, member.name());
        let inside = offset.checked_sub(member.number(gimli::DW_AT_data_member_location)? as usize)?;
        if ty.tag() == gimli::DW_TAG_pointer_type || ty.attribute(gimli::DW_AT_data_location).is_some() {
            return name.filter(|_| inside == 0).map(str::to_owned);
        }
        size(ty, 0).filter(|&bytes| inside < bytes)?;
        let (element, index) = match ty.tag() {
            gimli::DW_TAG_array_type => (type_of(ty)?, any_element(separator)),
            _ => (ty, ""),
        };
        if element.tag() == gimli::DW_TAG_pointer_type {
            return Some(format!("{}{index}", name?));
        }
        let rest = member_at(element, inside.checked_rem(size(element, 0)?)?, separator, depth + 1)?;
        // A base class has no name.
        Some(name.map_or(rest.clone(), |name| format!("{name}{index}{separator}{rest}")))
    })
}

//! Which static variables have no pointer in them.

use super::recipe::{Context, Recipe, Root, Step};
use super::types::MAX_DEPTH;
use crate::kernel_types::type_of;
use frontend::debug_info::{self, Entry};
use frontend::snapshot::Ranges;
use liboffload::HostRange;
use std::collections::BTreeSet;
use std::ops::ControlFlow;

/// Whether debug information says of each of these variables of one object that it has only numbers.
pub(crate) fn are_plain_data(variables: &Ranges) -> bool {
    let Some(first) = variables.iter().next() else { return true };
    let mut unknown = BTreeSet::from_iter(variables.iter().map(HostRange::start));
    let pointer = debug_info::for_each_unit(first.start(), |unit, bias| {
        let context = Context { bias, frame_base: None, object: None };
        let entries = unit.root().into_iter().flat_map(Entry::descendants).map(|(_, entry)| entry);
        // A common block has several.
        for entry in entries.filter(|entry| entry.tag() == gimli::DW_TAG_variable) {
            if let Some(Recipe { root: Root::Address(address), steps }) = context.address(entry, gimli::DW_AT_location)
                && variables.at(address).is_some()
            {
                if steps.contains(&Step::Load) || !type_of(entry).is_some_and(|ty| is_plain(ty, 0)) {
                    return ControlFlow::Break(());
                }
                unknown.remove(&address);
            }
        }
        ControlFlow::Continue(())
    });
    pointer.is_none() && unknown.is_empty()
}

fn is_plain(ty: Entry<'_>, depth: usize) -> bool {
    let has_plain_type = |entry| type_of(entry).is_some_and(|inner| is_plain(inner, depth + 1));
    match ty.tag() {
        _ if depth >= MAX_DEPTH || ty.attribute(gimli::DW_AT_data_location).is_some() => false,
        _ if ty.attribute(gimli::DW_AT_declaration).is_some() => false,
        gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type | gimli::DW_TAG_string_type => true,
        gimli::DW_TAG_array_type => has_plain_type(ty),
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
            let is_member = |child: &Entry<'_>| matches!(child.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance);
            ty.children().filter(is_member).all(has_plain_type)
        }
        _ => false,
    }
}

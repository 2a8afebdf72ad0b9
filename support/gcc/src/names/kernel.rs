//! The variables of the function that gcc outlines for a compute construct.
//!
//! Its argument is a struct with one slot for each entry of the arrays. Some slots have their variables' names. Other
//! variables have locations that lead through their slots.

use super::recipe::{Location, Recipe, Root, Step};
use super::scope::Scope;
use crate::kernel_types::type_of;
use crate::source::Position;
use frontend::debug_info::{self, Entry};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub(super) struct Kernel {
    /// Those that it has from the code around it, or as private copies.
    pub(super) variables: BTreeSet<String>,
    /// By the entry's index. `None` if several variables lead through it.
    slots: BTreeMap<usize, Option<String>>,
}

impl Kernel {
    pub(super) fn at(address: usize) -> Option<Self> {
        debug_info::with_unit_at(address, |unit, pc, bias| {
            Some(Self::read(&Scope::at(unit, pc, bias, Position::default())?))
        })?
    }

    pub(super) fn slot(&self, index: usize) -> Option<&str> {
        self.slots.get(&index)?.as_deref()
    }

    fn read(scope: &Scope<'_>) -> Self {
        let mut kernel = Self::default();
        let children = |tag| scope.function.children().filter(move |child| child.tag() == tag);
        let Some(argument) = children(gimli::DW_TAG_formal_parameter).next() else { return kernel };
        let argument_locations = scope.context().locations(argument, gimli::DW_AT_location);
        for variable in children(gimli::DW_TAG_variable) {
            let Some(name) = source_name(variable) else { continue };
            kernel.variables.insert(name.to_owned());
            // Later locations may be those of values that the kernel has assigned.
            let first = scope.context().locations(variable, gimli::DW_AT_location).into_iter().next();
            if let Some(index) =
                first.and_then(|(code, location)| slot_of(variable, &location, code.start, &argument_locations))
            {
                let known = kernel.slots.entry(index).or_insert_with(|| Some(name.to_owned()));
                *known = known.take().filter(|known| known == name);
            }
        }
        let record = type_of(argument).and_then(type_of);
        for member in record.into_iter().flat_map(Entry::children) {
            let name = member.name().filter(|name| is_identifier(name));
            if let Some((name, offset)) = name.zip(member.number(gimli::DW_AT_data_member_location)) {
                kernel.variables.insert(name.to_owned());
                kernel.slots.insert(offset as usize / size_of::<usize>(), Some(name.to_owned()));
            }
        }
        kernel
    }
}

fn is_identifier(name: &str) -> bool {
    !name.contains('.') && !name.starts_with("__")
}

/// `None` for a variable of the compiler's own.
fn source_name(variable: Entry<'_>) -> Option<&str> {
    let name = variable.name()?;
    if variable.inherited(gimli::DW_AT_artificial).is_none() || name == "this" {
        return is_identifier(name).then_some(name);
    }
    // The data of an assumed-shape array `a` is reached through a pointer `a.0`.
    let pointer = type_of(variable).filter(|ty| ty.tag() == gimli::DW_TAG_pointer_type)?;
    type_of(pointer).filter(|ty| ty.tag() == gimli::DW_TAG_array_type)?;
    name.strip_suffix(".0").filter(|name| is_identifier(name))
}

/// The slot that is the variable, or has its address or value. `location` holds at `pc`.
fn slot_of(variable: Entry<'_>, location: &Location, pc: u64, argument: &[(Range<u64>, Location)]) -> Option<usize> {
    let (Location::At(recipe) | Location::Value(recipe)) = location;
    let from_argument = |start: Recipe| recipe.steps.strip_prefix(&*start.steps).filter(|_| recipe.root == start.root);
    // A variable with one location for all of the function is found from the argument's first.
    let current = argument.iter().find(|(code, _)| code.contains(&pc) || pc == 0).map(|(_, at)| at.word());
    let steps = from_argument(Recipe::new(Root::EntryValue)).or_else(|| from_argument(current?))?;
    let (offset, rest) = match *steps {
        [Step::Add(offset), ref rest @ ..] => (usize::try_from(offset).ok()?, rest),
        ref rest => (0, rest),
    };
    let is_slot = matches!(
        (location, rest),
        (Location::At(_), [] | [Step::Load]) | (Location::Value(_), [Step::Load] | [Step::Load, Step::Add(..0)])
    );
    // An array of the procedure that contains this one is reached through a further pointer.
    let is_array = || type_of(variable).is_some_and(|ty| ty.tag() == gimli::DW_TAG_array_type);
    let is_slot = is_slot || matches!((location, rest), (Location::At(_), [Step::Load, Step::Load])) && is_array();
    (is_slot && offset.is_multiple_of(size_of::<usize>())).then_some(offset / size_of::<usize>())
}

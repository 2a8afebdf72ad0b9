//! The variables and members that a list item can name, each with the way to its data.

use super::recipe::{Context, Location, Recipe, Root};
use super::scope::{Language, Role, Scope, Variable};
use super::symbols::Symbols;
use super::types::{MAX_DEPTH, declared_at, size};
use crate::fortran::Descriptor;
use crate::kernel_types::type_of;
use frontend::debug_info::Entry;
use std::ops::Range;
use std::sync::Arc;

/// Bounds the time that a search by value takes. The innermost variables come first.
const MAX_PLACES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// A number of this size. gcc may pass a copy of it.
    Scalar(Option<usize>),
    /// An array or struct, and its size if that is a constant.
    Block(Option<usize>),
    Pointer,
    /// A Fortran array that has a descriptor.
    Described,
    /// Only the symbol and its size are known.
    Symbol(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    /// As the source would write it, such as `cells->mass`.
    pub(super) name: String,
    pub(super) declared_at: Option<Arc<str>>,
    pub(super) role: Role,
    pub(super) shape: Shape,
    /// Its own address.
    pub(super) storage: Option<Recipe>,
    /// What a pointer or descriptor leads to.
    pub(super) target: Option<Recipe>,
}

/// Finds places in one scope.
pub(super) struct Places<'s, 'a> {
    scope: &'s Scope<'a>,
    language: Language,
    levels: Vec<Vec<Variable<'a>>>,
    symbols: Arc<Symbols>,
}

/// A variable or member, on the way to a [`Place`].
#[derive(Clone)]
struct Part<'a> {
    ty: Entry<'a>,
    location: Option<Location>,
    place: Place,
}

impl<'s, 'a> Places<'s, 'a> {
    /// `address` is one in the scope's object.
    pub(super) fn new(scope: &'s Scope<'a>, address: usize) -> Self {
        Self { scope, language: scope.language(), levels: scope.levels(), symbols: Symbols::of(address, scope.bias) }
    }

    /// What a variable and its members in turn may stand for. Modules and namespaces can give a name several meanings.
    pub(super) fn named(&self, path: &[String]) -> Vec<Place> {
        let Some((base, members)) = path.split_first() else { return Vec::new() };
        let has_it = |level: &&Vec<Variable<'a>>| level.iter().any(|variable| variable.name == base);
        let level = self.levels.iter().find(has_it).map_or(&[][..], Vec::as_slice);
        let variables = level.iter().filter(|variable| variable.name == base);
        let is_local = variables.clone().any(|variable| variable.role != Role::Outer);
        if !is_local && self.language == Language::C && base != "this" {
            let of_this = self.named(&[&["this".to_owned()], path].concat());
            if !of_this.is_empty() {
                return of_this;
            }
        }
        let mut parts = Vec::from_iter(variables.filter_map(|variable| self.part_of(variable)));
        for name in members {
            let all = parts.iter().flat_map(|part| self.members(part, 0));
            parts = all.filter(|(member, _)| member == name).map(|(_, part)| part).collect();
        }
        let mut places = Vec::from_iter(parts.into_iter().map(|part| part.place));
        if let Some(ranges) =
            self.symbols.of_modules.get(base).filter(|_| !is_local && self.language == Language::Fortran)
        {
            let is_new = |place: &Place| places.iter().all(|known| known.storage != place.storage);
            let others = Vec::from_iter(ranges.iter().map(|range| self.of_symbol(base, range)).filter(is_new));
            // Where a member lies is not known without its type.
            let of_member = |place| Place { name: path.join("%"), storage: None, target: None, ..place };
            match members {
                [] => places.extend(others),
                _ if places.is_empty() => places.extend(others.into_iter().map(of_member)),
                _ => {}
            }
        }
        places
    }

    /// Every variable that is visible, and two levels of their members.
    pub(super) fn all(&self) -> Vec<Place> {
        let (mut parts, mut hidden) = (Vec::new(), rustc_hash::FxHashSet::default());
        for (index, level) in self.levels.iter().enumerate() {
            let is_last = index + 1 == self.levels.len();
            let visible = level.iter().filter(|variable| !hidden.contains(variable.name));
            // Of those without a location, only the ones that the call might have named matter.
            let part_of_use = |variable: &Variable<'a>| {
                let part = self.part_of(variable)?;
                let is_in_reach = variable.role != Role::Outer
                    || is_last && variable.entry.attribute(gimli::DW_AT_declaration).is_none();
                let leads_to_data = type_of(part.ty)
                    .is_none_or(|ty| !matches!(ty.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_subroutine_type));
                (part.location.is_some() || is_in_reach && leads_to_data).then_some(part)
            };
            parts.extend(visible.filter_map(part_of_use));
            hidden.extend(level.iter().map(|variable| variable.name));
        }
        let mut newest = 0;
        for _ in 0..2 {
            let outer = parts[newest..].iter().filter(|part| part.location.is_some());
            let members = Vec::from_iter(outer.flat_map(|part| self.members(part, 0)).take(MAX_PLACES));
            newest = parts.len();
            // What a Fortran type inherits is listed without its parent's name too.
            let is_parent =
                |(name, part): &(&str, Part<'_>)| self.language == Language::Fortran && part.ty.name() == Some(name);
            parts.extend(members.into_iter().filter(|member| !is_parent(member)).map(|(_, part)| part));
        }
        let of_modules = self.symbols.of_modules.iter().filter(|(name, _)| !hidden.contains(name.as_str()));
        let of_modules = of_modules.filter(|_| self.language == Language::Fortran && self.scope.lists_variables());
        let others = of_modules.flat_map(|(name, ranges)| ranges.iter().map(|range| self.of_symbol(name, range)));
        parts.into_iter().map(|part| part.place).chain(others).take(MAX_PLACES).collect()
    }

    /// The Fortran module's variable that has exactly these bytes.
    pub(super) fn of_module_at(&self, address: usize, bytes: usize) -> Option<&str> {
        let (name, size) = self.symbols.by_start.get(&address.wrapping_sub(self.scope.bias))?;
        (*size == bytes).then_some(name.as_str())
    }

    fn of_symbol(&self, name: &str, range: &Range<usize>) -> Place {
        let storage = Recipe::new(Root::Address(self.scope.bias.wrapping_add(range.start)));
        let may_point = Descriptor::is_size(range.len()) || range.len() == size_of::<usize>();
        let (shape, target) = (Shape::Symbol(range.len()), may_point.then(|| storage.clone().load()));
        Place { name: name.to_owned(), declared_at: None, role: Role::Outer, shape, storage: Some(storage), target }
    }

    fn part_of(&self, variable: &Variable<'a>) -> Option<Part<'a>> {
        let &Variable { entry, name, role, .. } = variable;
        let location = self.scope.location(variable).or_else(|| {
            entry.attribute(gimli::DW_AT_declaration)?;
            let symbol = entry.text(gimli::DW_AT_linkage_name).map_or(Some(name), |text| str::from_utf8(text).ok())?;
            let address = self.scope.bias.wrapping_add(self.symbols.address_of(symbol)?);
            Some(Location::At(Recipe::new(Root::Address(address))))
        });
        let (name, declared_at) = (name.to_owned(), declared_at(entry).map(Arc::from));
        let place = Place { name, declared_at, role, shape: Shape::Pointer, storage: None, target: None };
        Some(self.typed(type_of(entry)?, location, place))
    }

    /// Fills in what `place` has from its type and location.
    fn typed(&self, mut ty: Entry<'a>, mut location: Option<Location>, mut place: Place) -> Part<'a> {
        let is_reference = matches!(ty.tag(), gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type);
        if let Some(referred) = type_of(ty).filter(|_| is_reference) {
            (ty, location) = (referred, location.map(|reference| Location::At(reference.word())));
        }
        place.storage = location.as_ref().and_then(Location::address);
        (place.shape, place.target) = match ty.tag() {
            gimli::DW_TAG_pointer_type => (Shape::Pointer, location.as_ref().map(Location::word)),
            _ if ty.attribute(gimli::DW_AT_data_location).is_some() => {
                let context = Context { object: place.storage.as_ref(), ..self.scope.context() };
                (Shape::Described, context.address(ty, gimli::DW_AT_data_location))
            }
            gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => (Shape::Scalar(size(ty, 0)), None),
            _ => (Shape::Block(size(ty, 0)), None),
        };
        // A `class` variable stands for the object in its container.
        let object = ty.children().find(|member| self.language == Language::Fortran && member.name() == Some("_data"));
        match object.and_then(type_of).filter(|object| object.tag() != gimli::DW_TAG_structure_type) {
            Some(object) => self.typed(object, location, place),
            None => Part { ty, location, place },
        }
    }

    /// Those of a struct or of one that it points at, with their own names. `depth` counts base classes.
    fn members(&self, outer: &Part<'a>, depth: usize) -> Vec<(&'a str, Part<'a>)> {
        let (ty, start, separator) = match (outer.place.shape, self.language) {
            (Shape::Pointer, Language::C) => (type_of(outer.ty), &outer.place.target, "->"),
            (Shape::Pointer, Language::Fortran) => (type_of(outer.ty), &outer.place.target, "%"),
            (_, Language::C) => (Some(outer.ty), &outer.place.storage, "."),
            (_, Language::Fortran) => (Some(outer.ty), &outer.place.storage, "%"),
        };
        self.members_of(
            ty,
            start.clone(),
            &Place { name: outer.place.name.clone() + separator, ..outer.place.clone() },
            depth,
        )
    }

    /// The name of `outer` ends with the separator.
    fn members_of(
        &self,
        ty: Option<Entry<'a>>,
        start: Option<Recipe>,
        outer: &Place,
        depth: usize,
    ) -> Vec<(&'a str, Part<'a>)> {
        let mut found = Vec::new();
        for member in ty.filter(|_| depth < MAX_DEPTH).into_iter().flat_map(Entry::children) {
            let is_member = matches!(member.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance);
            let Some(member_type) = type_of(member).filter(|_| is_member) else { continue };
            // gcc gives no offset in a union, and an expression for a virtual base.
            let offset = match member.attribute(gimli::DW_AT_data_member_location) {
                None if member.attribute(gimli::DW_AT_external).is_none() => Some(0),
                given => given.and_then(|offset| offset.udata_value()),
            };
            let address = start.clone().zip(offset).map(|(start, offset)| start.plus(offset as isize));
            // Fortran's parent type is the first member, and has that type's name.
            let is_parent = self.language == Language::Fortran && member.name() == member_type.name();
            if member.name().is_none() || is_parent {
                found.extend(self.members_of(Some(member_type), address.clone(), outer, depth + 1));
            }
            if let Some(name) = member.name().filter(|name| !name.starts_with("_vptr")) {
                let place = Place { name: format!("{}{name}", outer.name), ..outer.clone() };
                found.push((name, self.typed(member_type, address.map(Location::At), place)));
            }
        }
        found
    }
}

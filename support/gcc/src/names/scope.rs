//! The variables that debug information lists at an instruction.

use super::frame::Frame;
use super::recipe::{Context, Location, Recipe, Root};
use super::types::declared_at;
use crate::source::Position;
use frontend::debug_info::{Entry, Unit, UnitId};
use frontend::lock;
use frontend::sync::Mutex;
use gimli::UnitOffset;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    /// Or C++.
    C,
    Fortran,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Parameter,
    Local,
    /// A variable of the file, of a module or of an enclosing function.
    Outer,
}

pub(super) struct Variable<'a> {
    pub(super) entry: Entry<'a>,
    pub(super) name: &'a str,
    pub(super) role: Role,
}

/// What is worked out once for a unit.
#[derive(Default)]
struct Index {
    /// By the start of each range of code: its end, and the function after all the entries around it. A nested
    /// function's code is not inside that of its parent, so only a walk over all entries finds it.
    functions: BTreeMap<u64, (u64, Vec<UnitOffset>)>,
    /// The variables outside all functions.
    globals: Vec<UnitOffset>,
}

impl Index {
    fn of(unit: Unit<'_>) -> Arc<Self> {
        static ALL: Mutex<BTreeMap<UnitId, Arc<Index>>> = Mutex::new(BTreeMap::new());
        let known = lock(&ALL).get(&unit.id()).cloned();
        known.unwrap_or_else(|| {
            let index = Arc::new(Self::read(unit));
            lock(&ALL).entry(unit.id()).or_insert(index).clone()
        })
    }

    fn read(unit: Unit<'_>) -> Self {
        let (mut index, mut path) = (Self::default(), Vec::<Entry<'_>>::new());
        let is_global = |outer: &Entry<'_>| {
            matches!(outer.tag(), gimli::DW_TAG_module | gimli::DW_TAG_namespace | gimli::DW_TAG_common_block)
        };
        for (depth, entry) in unit.root().into_iter().flat_map(Entry::descendants) {
            path.truncate(depth - 1);
            if entry.tag() == gimli::DW_TAG_variable && path.iter().all(is_global) {
                index.globals.push(entry.offset());
            }
            path.push(entry);
            if entry.tag() == gimli::DW_TAG_subprogram {
                for code in entry.ranges() {
                    index.functions.insert(code.start, (code.end, path.iter().map(|outer| outer.offset()).collect()));
                }
            }
        }
        index
    }
}

/// One instruction's surroundings.
pub(super) struct Scope<'a> {
    /// The function in the binary.
    pub(super) function: Entry<'a>,
    /// Outermost first.
    around_function: Vec<Entry<'a>>,
    index: Arc<Index>,
    pc: u64,
    position: Position,
    pub(super) bias: usize,
    frame_base: Option<Recipe>,
}

impl<'a> Scope<'a> {
    pub(super) fn at(unit: Unit<'a>, pc: u64, bias: usize, position: Position) -> Option<Self> {
        let index = Index::of(unit);
        let (_, (_, path)) = index.functions.range(..=pc).next_back().filter(|(_, (end, _))| pc < *end)?;
        let mut around_function = path.iter().map(|&offset| unit.entry_at(offset)).collect::<Option<Vec<_>>>()?;
        let function = around_function.pop()?;
        let frame_base = Context { bias, frame_base: None, object: None }.address(function, gimli::DW_AT_frame_base);
        Some(Self { function, around_function, index, pc, position, bias, frame_base })
    }

    pub(super) fn context(&self) -> Context<'_> {
        Context { bias: self.bias, frame_base: self.frame_base.as_ref(), object: None }
    }

    /// What the compilers that had a part in the function say of themselves. With link-time optimisation there are two.
    pub(super) fn producers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let roots = self.function.with_origins().filter_map(|origin| origin.unit().root());
        roots.filter_map(|root| str::from_utf8(root.text(gimli::DW_AT_producer)?).ok())
    }

    pub(super) fn language(&self) -> Language {
        if self.producers().any(|name| name.starts_with("GNU Fortran")) { Language::Fortran } else { Language::C }
    }

    /// The variables of each scope, from the innermost to the unit's.
    pub(super) fn levels(&self) -> Vec<Vec<Variable<'a>>> {
        let has_pc = |inner: &Entry<'_>| {
            matches!(inner.tag(), gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine)
                && inner.ranges().any(|code| code.contains(&self.pc))
        };
        let nested = Vec::from_iter(std::iter::successors(Some(self.function), |outer| outer.children().find(has_pc)));
        // A function does not see the variables of one that it was inlined into.
        let own = nested.iter().rposition(|scope| scope.tag() == gimli::DW_TAG_inlined_subroutine).unwrap_or(0);
        let mut levels = Vec::from_iter(nested[own..].iter().rev().map(|&scope| self.declared_in(scope, Role::Local)));
        let enclosing = self.around_function.iter().rev().filter(|outer| outer.tag() == gimli::DW_TAG_subprogram);
        levels.extend(enclosing.map(|&outer| self.declared_in(outer, Role::Outer)));
        // A contained procedure that is inlined into its host does see the host's.
        if own > 0 && self.language() == Language::Fortran && is_contained(nested[own], self.function) {
            levels.push(self.declared_in(self.function, Role::Local));
        }
        levels.push(self.globals());
        levels
    }

    fn globals(&self) -> Vec<Variable<'a>> {
        let listed_in = |unit: Unit<'a>, index: &Index| {
            Vec::from_iter(
                index.globals.iter().filter_map(|&offset| self.variable(unit.entry_at(offset)?, Role::Outer)),
            )
        };
        let mut globals = listed_in(self.function.unit(), &self.index);
        // With link-time optimisation, those that have no storage in this part are only in the source's unit.
        let source = self.function.with_origins().last().map(Entry::unit);
        if let Some(source) = source.filter(|source| source.id() != self.function.unit().id()) {
            let known = rustc_hash::FxHashSet::from_iter(globals.iter().map(|variable| variable.name));
            globals
                .extend(listed_in(source, &Index::of(source)).into_iter().filter(|other| !known.contains(other.name)));
        }
        globals
    }

    /// With -g1, a function's variables are left out.
    pub(super) fn lists_variables(&self) -> bool {
        let level = |producer: &'a str| producer.rsplit(' ').find(|flag| matches!(*flag, "-g1" | "-g2" | "-g3"));
        self.producers().all(|producer| level(producer) != Some("-g1"))
    }

    fn declared_in(&self, scope: Entry<'a>, role: Role) -> Vec<Variable<'a>> {
        // An instance of an inlined function lacks the variables that it has optimised away.
        let children = scope.with_origins().flat_map(Entry::children);
        let entries = children.flat_map(|child| {
            let members = (child.tag() == gimli::DW_TAG_common_block).then(|| child.children());
            std::iter::once(child).chain(members.into_iter().flatten())
        });
        let mut names = rustc_hash::FxHashSet::default();
        let declared =
            entries.filter_map(|entry| self.variable(entry, role)).filter(|own| !self.is_declared_later(own));
        declared.filter(|variable| names.insert(variable.name)).collect()
    }

    fn variable(&self, entry: Entry<'a>, role: Role) -> Option<Variable<'a>> {
        // As from `use fields, only: own_name => name`.
        let own_name = entry.name();
        let is_import = entry.tag() == gimli::DW_TAG_imported_declaration;
        let (entry, role) = if is_import { (entry.follow(gimli::DW_AT_import)?, Role::Outer) } else { (entry, role) };
        let role = match entry.tag() {
            gimli::DW_TAG_formal_parameter if role == Role::Local => Role::Parameter,
            gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable => role,
            _ => return None,
        };
        let name = own_name.or_else(|| entry.name()).filter(|name| !name.contains('.') && !name.starts_with("__"))?;
        Some(Variable { entry, name, role })
    }

    /// Debug information has a variable in all of its block, and gfortran's blocks may begin early.
    fn is_declared_later(&self, &Variable { entry, role, .. }: &Variable<'a>) -> bool {
        let Position { file: Some(file), line: Some(line), .. } = self.position else { return false };
        role == Role::Local
            && entry.number(gimli::DW_AT_decl_line).is_some_and(|own| own > line.into())
            && declared_at(entry).is_some_and(|at| at.rsplit_once(':').map(|(own, _)| own) == file.to_str().ok())
    }

    /// `None` if it is not known at the call.
    pub(super) fn location(&self, &Variable { entry, role, .. }: &Variable<'a>) -> Option<Location> {
        // gcc ends a location that the callee might change one byte before the call does. Nothing has changed it yet.
        let holds = |code: &std::ops::Range<u64>| code.start <= self.pc && self.pc <= code.end;
        let is_usable = |root| Frame::can_know(root) && (role != Role::Outer || matches!(root, Root::Address(_)));
        let mut locations = self.context().locations(entry, gimli::DW_AT_location).into_iter();
        let location = locations.find(|(code, location)| holds(code) && is_usable(location.root()));
        location.map(|(_, location)| location)
    }
}

fn is_contained(inlined: Entry<'_>, host: Entry<'_>) -> bool {
    let Some(origin) = inlined.with_origins().last() else { return false };
    let is_it = |child: Entry<'_>| child.unit().id() == origin.unit().id() && child.offset() == origin.offset();
    host.with_origins().flat_map(Entry::children).any(is_it)
}

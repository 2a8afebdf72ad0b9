//! The names and labels inside a function.

use crate::code::{Kind, Op, Predicate, Slot};
use crate::syntax::{Declaration, Storage};
use rustc_hash::FxHashMap;

/// A `.param` variable of a function or a call. It lives in consecutive registers, 8 bytes in each.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub(super) first: Slot,
    pub(super) size: u64,
}

impl Parameter {
    pub(super) fn slots(self) -> impl Iterator<Item = Slot> {
        (self.first.0..).take(self.size.div_ceil(8) as usize).map(Slot)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Name {
    Register {
        slot: Slot,
        bits: u32,
    },
    /// Its elements are in consecutive registers.
    Vector {
        first: Slot,
        bits: u32,
        width: u32,
    },
    Predicate(Predicate),
    Parameter(Parameter),
    /// A kernel's parameter, with its offset among the arguments.
    Argument(u64),
    /// With its offset in the frame.
    Local(u64),
}

#[derive(Default)]
struct Scope<'a> {
    id: usize,
    names: FxHashMap<&'a str, Name>,
    /// Families such as `%r<100>`, each of which gets its name when it is first used.
    numbered: Vec<(Declaration<'a>, Storage)>,
}

pub(super) enum Found<'a> {
    Name(Name),
    /// A member of a family that is still unused, and the depth of its scope.
    Unused(Declaration<'a>, Storage, usize),
}

/// The braces that are open.
pub(super) struct Scopes<'a> {
    open: Vec<Scope<'a>>,
    /// By id, the scope round each one that there has been.
    parents: Vec<Option<usize>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new() -> Self {
        Self { open: vec![Scope::default()], parents: vec![None] }
    }

    pub(super) fn current(&self) -> usize {
        self.open[self.open.len() - 1].id
    }

    pub(super) fn enter(&mut self) {
        self.parents.push(Some(self.current()));
        self.open.push(Scope { id: self.parents.len() - 1, ..Scope::default() });
    }

    pub(super) fn leave(&mut self) {
        self.open.truncate((self.open.len() - 1).max(1));
    }

    pub(super) fn declare(&mut self, name: &'a str, meaning: Name) {
        self.declare_at(self.open.len() - 1, name, meaning);
    }

    pub(super) fn declare_at(&mut self, depth: usize, name: &'a str, meaning: Name) {
        self.open[depth].names.insert(name, meaning);
    }

    pub(super) fn declare_numbered(&mut self, declaration: Declaration<'a>, storage: Storage) {
        let depth = self.open.len() - 1;
        self.open[depth].numbered.push((declaration, storage));
    }

    pub(super) fn find(&self, name: &str) -> Option<Found<'a>> {
        let has = |(family, _): &&(Declaration, Storage)| {
            let number = name.strip_prefix(family.name).and_then(|digits| digits.parse().ok());
            number.is_some() && number < family.numbered
        };
        self.open.iter().enumerate().rev().find_map(|(depth, scope)| match scope.names.get(name) {
            Some(meaning) => Some(Found::Name(*meaning)),
            None => scope.numbered.iter().find(has).map(|&(family, storage)| Found::Unused(family, storage, depth)),
        })
    }
}

/// A label may be used before it is defined, so each use gets a number, which is resolved at the end.
#[derive(Default)]
pub(super) struct Labels<'a> {
    defined: FxHashMap<(usize, &'a str), usize>,
    uses: Vec<(usize, &'a str)>,
    /// The lists of `.branchtargets`.
    pub(super) tables: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Labels<'a> {
    pub(super) fn define(&mut self, scope: usize, name: &'a str, position: usize) {
        self.defined.insert((scope, name), position);
    }

    pub(super) fn refer(&mut self, scope: usize, name: &'a str) -> usize {
        self.uses.push((scope, name));
        self.uses.len() - 1
    }

    /// The position that each use stands for. A branch to an undefined label becomes a fault.
    pub(super) fn positions(&self, scopes: &Scopes, ops: &mut [Op]) -> Vec<usize> {
        let find = |&(scope, name): &(usize, &str)| {
            let mut outwards = std::iter::successors(Some(scope), |scope| scopes.parents[*scope]);
            outwards.find_map(|scope| self.defined.get(&(scope, name)).copied())
        };
        let positions = Vec::from_iter(self.uses.iter().map(find));
        for op in ops {
            if matches!(op.kind, Kind::Branch(label) if positions[label].is_none()) {
                op.kind = Kind::Unknown("the label is not defined".into());
            }
        }
        positions.into_iter().map(Option::unwrap_or_default).collect()
    }
}

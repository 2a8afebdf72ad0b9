//! DWARF's location expressions, as far as they only follow pointers. They are kept in a form that needs no DWARF.

use frontend::debug_info::{DwarfBytes, Entry, Unit};
use gimli::{AttributeValue, DwAt, Expression, Operation};
use std::ops::Range;

/// How to compute a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Recipe {
    pub(super) root: Root,
    /// No addition is of zero, or follows another.
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Root {
    /// An address in this process.
    Address(usize),
    /// By DWARF's number.
    Register(u16),
    /// What a register had when the function began.
    EntryValue,
    /// The function's canonical frame address.
    Frame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Add(isize),
    Load,
}

impl Recipe {
    pub(super) fn new(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }

    pub(super) fn plus(mut self, mut amount: isize) -> Self {
        if let Some(&Step::Add(earlier)) = self.steps.last() {
            self.steps.pop();
            amount = amount.wrapping_add(earlier);
        }
        self.steps.extend((amount != 0).then_some(Step::Add(amount)));
        self
    }

    pub(super) fn load(mut self) -> Self {
        self.steps.push(Step::Load);
        self
    }
}

/// Where a variable is.
#[derive(Clone, Debug)]
pub(super) enum Location {
    /// In memory, at this address.
    At(Recipe),
    /// It has this value, and no address.
    Value(Recipe),
}

impl Location {
    pub(super) fn root(&self) -> Root {
        let (Self::At(recipe) | Self::Value(recipe)) = self;
        recipe.root
    }

    pub(super) fn address(&self) -> Option<Recipe> {
        match self {
            Self::At(address) => Some(address.clone()),
            Self::Value(_) => None,
        }
    }

    /// The value of a variable that has a word's size.
    pub(super) fn word(&self) -> Recipe {
        match self {
            Self::At(address) => address.clone().load(),
            Self::Value(value) => value.clone(),
        }
    }
}

/// What an expression may refer to.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) bias: usize,
    /// `None` outside the running function.
    pub(super) frame_base: Option<&'a Recipe>,
    pub(super) object: Option<&'a Recipe>,
}

impl Context<'_> {
    /// The locations in one of an entry's attributes, each with the code for which it holds. Those that need more
    /// than a [`Recipe`] can say are left out.
    pub(super) fn locations(self, entry: Entry<'_>, name: DwAt) -> Vec<(Range<u64>, Location)> {
        let Some((owner, value)) = entry.inherited(name) else { return Vec::new() };
        let unit = owner.unit();
        if let AttributeValue::Exprloc(expression) = value {
            return Vec::from_iter(self.compile(unit, expression).map(|location| (0..u64::MAX, location)));
        }
        let Ok(Some(mut list)) = unit.attr_locations(value) else { return Vec::new() };
        let parts = std::iter::from_fn(|| list.next().ok()?);
        parts.filter_map(|part| Some((part.range.begin..part.range.end, self.compile(unit, part.data)?))).collect()
    }

    /// For an attribute that has one expression, which computes an address.
    pub(super) fn address(self, entry: Entry<'_>, name: DwAt) -> Option<Recipe> {
        self.locations(entry, name).into_iter().find(|(code, _)| code.end == u64::MAX)?.1.address()
    }

    fn compile(self, unit: Unit<'_>, expression: Expression<DwarfBytes<'_>>) -> Option<Location> {
        let mut operations = expression.operations(unit.encoding());
        let mut next = || operations.next().ok();
        let in_file = |address: u64| Recipe::new(Root::Address(self.bias.wrapping_add(address as usize)));
        let mut recipe = match next()?? {
            Operation::Register { register } => {
                return next()?.is_none().then(|| Location::Value(Recipe::new(Root::Register(register.0))));
            }
            // The linker gives 0 to a variable that it has left out.
            Operation::Address { address: address @ 1.. } => in_file(address),
            Operation::AddressIndex { index } => in_file(unit.address(index).ok().filter(|&address| address != 0)?),
            Operation::RegisterOffset { register, offset, .. } => {
                Recipe::new(Root::Register(register.0)).plus(offset as isize)
            }
            Operation::FrameOffset { offset } => self.frame_base?.clone().plus(offset as isize),
            Operation::CallFrameCFA => Recipe::new(Root::Frame),
            Operation::PushObjectAddress => self.object?.clone(),
            Operation::EntryValue { .. } => Recipe::new(Root::EntryValue),
            _ => return None,
        };
        while let Some(operation) = next()? {
            recipe = match operation {
                Operation::PlusConstant { value } => recipe.plus(value as isize),
                Operation::Deref { size, space: false, .. } if usize::from(size) == size_of::<usize>() => recipe.load(),
                Operation::UnsignedConstant { value } => match next()?? {
                    Operation::Plus => recipe.plus(value as isize),
                    Operation::Minus => recipe.plus((value as isize).wrapping_neg()),
                    _ => return None,
                },
                Operation::StackValue => return next()?.is_none().then_some(Location::Value(recipe)),
                _ => return None,
            };
        }
        Some(Location::At(recipe))
    }
}

//! From operands to the registers that hold them.

use super::Decoder;
use super::scope::{Found, Name, Parameter};
use crate::arithmetic::costly;
use crate::code::{Access, Kind, Op, Predicate, Slot, Special, WARP_SIZE, window};
use crate::program::Symbol;
use crate::syntax::{Class, Declaration, Literal, Operand, Result, Storage, Type};
use smallvec::SmallVec;

pub(super) type Slots = SmallVec<[Slot; 4]>;

/// An H100's.
pub(crate) const MULTIPROCESSORS: u64 = 132;

fn wrong<T>(operand: &Operand, wanted: &str) -> Result<T> {
    Err(format!("expected {wanted}, found {operand:?}"))
}

impl<'a> Decoder<'a> {
    pub(super) fn new_variable(&mut self, declaration: Declaration, storage: Storage) -> Name {
        if let Storage::Parameter = storage {
            let size = declaration.size();
            return Name::Parameter(Parameter { first: self.new_slots(size.div_ceil(8) as u32), size });
        }
        let (bits, width) = (declaration.element.bits, declaration.width as u32);
        match (declaration.element.class, width) {
            (Class::Predicate, _) => Name::Predicate(self.new_predicate()),
            (_, 1) => Name::Register { slot: self.new_slots(1), bits },
            _ => Name::Vector { first: self.new_slots(width), bits, width },
        }
    }

    pub(super) fn find(&mut self, name: &'a str) -> Option<Name> {
        match self.scopes.find(name) {
            Some(Found::Name(meaning)) => Some(meaning),
            Some(Found::Unused(family, storage, depth)) => {
                let meaning = self.new_variable(family, storage);
                self.scopes.declare_at(depth, name, meaning);
                Some(meaning)
            }
            None => {
                let (vector, element) = name.split_once('.')?;
                let Name::Vector { first, bits, width } = self.find(vector)? else { return None };
                let index = ["x", "y", "z", "w"][..width as usize].iter().position(|name| *name == element)?;
                Some(Name::Register { slot: Slot(first.0 + index as u32), bits })
            }
        }
    }

    pub(super) fn symbol(&self, name: &str) -> Option<Symbol> {
        self.module.program().find_in(self.source, name)
    }

    pub(super) fn predicate_named(&mut self, name: &'a str) -> Result<Predicate> {
        match self.find(name) {
            Some(Name::Predicate(predicate)) => Ok(predicate),
            None if name == "_" => Ok(Predicate::SINK),
            _ => Err(format!("`{name}` is not a predicate")),
        }
    }

    pub(super) fn predicate(&mut self, operand: &Operand<'a>) -> Result<Predicate> {
        match *operand {
            Operand::Not(name) => self.predicate_named(name).map(|predicate| !predicate),
            Operand::Literal(Literal::Integer(0)) => Ok(!Predicate::TRUE),
            Operand::Literal(Literal::Integer(_)) => Ok(Predicate::TRUE),
            _ => self.predicate_target(operand),
        }
    }

    pub(super) fn predicate_target(&mut self, operand: &Operand<'a>) -> Result<Predicate> {
        let Operand::Name(name, 0) = *operand else { return wrong(operand, "a predicate") };
        self.predicate_named(name)
    }

    /// A predicate as 0 or 1.
    pub(super) fn truth(&mut self, predicate: Predicate) -> Slot {
        let one = self.constant(1);
        self.intermediate(Kind::Select(predicate), &[one, Slot::ZERO])
    }

    /// The register, and how many bits it has.
    pub(super) fn sized_target(&mut self, operand: &Operand<'a>) -> Result<(Slot, u32)> {
        let Operand::Name(name, 0) = *operand else { return wrong(operand, "a register") };
        match self.find(name) {
            Some(Name::Register { slot, bits }) => Ok((slot, bits)),
            None if name == "_" => Ok((Slot::SINK, 0)),
            _ => Err(format!("`{name}` is not a register")),
        }
    }

    pub(super) fn target(&mut self, operand: &Operand<'a>) -> Result<Slot> {
        Ok(self.sized_target(operand)?.0)
    }

    /// `d` or `d|p`.
    pub(super) fn target_and_predicate(&mut self, operand: &Operand<'a>) -> Result<(Slot, Predicate)> {
        let Operand::Pair(value, predicate) = *operand else { return Ok((self.target(operand)?, Predicate::SINK)) };
        Ok((self.target(&Operand::Name(value, 0))?, self.predicate_named(predicate)?))
    }

    pub(super) fn source(&mut self, operand: &Operand<'a>, kind: Type) -> Result<Slot> {
        let (base, addend) = match *operand {
            Operand::Literal(literal) => return Ok(self.constant(literal.bits(kind))),
            Operand::Name(name, addend) => {
                self.value(name).map(|(base, offset)| (base, offset.wrapping_add(addend)))?
            }
            _ => return wrong(operand, "a value"),
        };
        Ok(self.sum(base, addend))
    }

    pub(super) fn sum(&mut self, base: Slot, addend: u64) -> Slot {
        let constant = self.constant(addend);
        match (base, addend) {
            (Slot::ZERO, _) => constant,
            (_, 0) => base,
            _ => self.intermediate(Kind::Add, &[base, constant]),
        }
    }

    /// A register's value or a variable's address in its state space, as a register and what to add to it.
    pub(super) fn value(&mut self, name: &'a str) -> Result<(Slot, u64)> {
        Ok(match self.find(name) {
            Some(Name::Register { slot, .. }) => (slot, 0),
            Some(Name::Local(offset)) => (Slot::FRAME, offset),
            Some(Name::Argument(offset)) => (Slot::ZERO, offset),
            Some(Name::Parameter(parameter)) => (Slot::FRAME, self.copy_to_local(parameter)),
            Some(Name::Vector { .. } | Name::Predicate(_)) => return Err(format!("`{name}` is not a scalar")),
            None => match self.symbol(name) {
                Some(symbol) => {
                    (Slot::ZERO, self.module.address_of(symbol).ok_or_else(|| format!("`{name}` is not defined"))?)
                }
                None => (self.special(name).ok_or_else(|| format!("`{name}` is not declared"))?, 0),
            },
        })
    }

    fn copy_to_local(&mut self, parameter: Parameter) -> u64 {
        let start = self.new_local(parameter.size.next_multiple_of(8), 16);
        for (slot, offset) in parameter.slots().zip((window::LOCAL + start..).step_by(8)) {
            let access = Access { offset, element: Type::U64, misalignment: 0, is_global: false, is_poll: false };
            let store = Op::new(Kind::Store(access), Predicate::TRUE, self.offset);
            self.prologue.push(Op { from: [Slot::FRAME, slot, Slot::ZERO, Slot::ZERO], ..store });
        }
        start
    }

    fn special(&mut self, name: &str) -> Option<Slot> {
        let (name, axis) = name.split_once('.').unwrap_or((name, ""));
        let axis = ["x", "y", "z"].iter().position(|name| *name == axis);
        let special = match name {
            "%tid" => Special::Thread(axis?),
            "%ntid" => Special::BlockSize(axis?),
            "%ctaid" => Special::Block(axis?),
            "%nctaid" => Special::GridSize(axis?),
            "%laneid" => Special::Lane,
            "%warpid" => Special::Warp,
            "%smid" => Special::Multiprocessor,
            "%clock" | "%clock64" => Special::Clock,
            "%globaltimer" | "%globaltimer_lo" => Special::Nanoseconds,
            "%dynamic_smem_size" => Special::DynamicSharedBytes,
            "WARP_SZ" => return Some(self.constant(WARP_SIZE as u64)),
            "%nwarpid" => return Some(self.constant(64)),
            "%nsmid" => return Some(self.constant(MULTIPROCESSORS)),
            _ => return self.lane_mask(name.strip_prefix("%lanemask_")?),
        };
        Some(self.intermediate(Kind::Special(special), &[]))
    }

    fn lane_mask(&mut self, relation: &str) -> Option<Slot> {
        let mask: fn(u64) -> u64 = match relation {
            "eq" => |own| own,
            "lt" => |own| own - 1,
            "le" => |own| 2 * own - 1,
            "gt" => |own| !(2 * own - 1),
            "ge" => |own| !(own - 1),
            _ => return None,
        };
        let lane = self.intermediate(Kind::Special(Special::Lane), &[]);
        Some(self.computed(costly(move |lane, _, _| mask(1 << lane)), &[lane]))
    }

    /// The elements of a list in braces or of a vector register, or a scalar, each read by `scalar`.
    fn elements<T>(
        &mut self,
        operand: &Operand<'a>,
        scalar: impl Fn(&mut Self, &Operand<'a>) -> Result<T>,
        register: fn(Slot, u32) -> T,
    ) -> Result<SmallVec<[T; 4]>> {
        if let Operand::Name(name, 0) = *operand
            && let Some(Name::Vector { first, bits, width }) = self.find(name)
        {
            return Ok((first.0..first.0 + width).map(|index| register(Slot(index), bits)).collect());
        }
        let elements = if let Operand::Vector(elements) = operand { elements } else { std::slice::from_ref(operand) };
        elements.iter().map(|element| scalar(self, element)).collect()
    }

    pub(super) fn sources(&mut self, operand: &Operand<'a>, kind: Type) -> Result<Slots> {
        self.elements(operand, |decoder, element| decoder.source(element, kind), |slot, _| slot)
    }

    pub(super) fn targets(&mut self, operand: &Operand<'a>) -> Result<SmallVec<[(Slot, u32); 4]>> {
        self.elements(operand, Self::sized_target, |slot, bits| (slot, bits))
    }
}

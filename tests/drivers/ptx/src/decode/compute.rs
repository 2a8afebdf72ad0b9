//! Instructions that compute: arithmetic, logic, comparisons and conversions.

use super::Decoder;
use super::instruction::Instruction;
use super::operands::Slots;
use crate::arithmetic::float::{self, Mode};
use crate::arithmetic::integer::{self, Product};
use crate::arithmetic::{Operation, Relation, convert};
use crate::code::{Kind, Logic, Predicate, Slot};
use crate::syntax::{Class, Operand, Result, Type};

const LOGIC: [(&str, Logic); 3] = [("and", Logic::And), ("or", Logic::Or), ("xor", Logic::Xor)];

/// How many sources an instruction has whose operands all have one type.
fn arity(name: &str) -> Option<usize> {
    Some(match name {
        "neg" | "abs" | "not" | "cnot" | "popc" | "clz" | "brev" | "bfind" => 1,
        "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "tanh" | "ex2" | "lg2" => 1,
        "add" | "sub" | "mul" | "mul24" | "div" | "rem" | "min" | "max" | "copysign" => 2,
        "addc" | "subc" | "and" | "or" | "xor" | "shl" | "shr" => 2,
        "mad" | "mad24" | "madc" | "fma" | "sad" | "bfe" | "prmt" | "shf" => 3,
        "bfi" | "lop3" => 4,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
enum Order {
    Same,
    Swapped,
}

/// The relation, the order of its operands, and whether the comparison is its negation.
fn comparison(name: &str, kind: Type) -> Option<(Relation, Order, bool)> {
    use {Order::*, Relation::*};
    Some(match (name, kind.is_float()) {
        ("eq", _) => (Equal, Same, false),
        ("lt", _) | ("lo", false) => (Less, Same, false),
        ("gt", _) | ("hi", false) => (Less, Swapped, false),
        ("ne", false) | ("neu", true) => (Equal, Same, true),
        ("ge" | "hs", false) | ("geu", true) => (Less, Same, true),
        ("le" | "ls", false) | ("leu", true) => (Less, Swapped, true),
        ("le", true) => (LessOrEqual, Same, false),
        ("ge", true) => (LessOrEqual, Swapped, false),
        ("gtu", true) => (LessOrEqual, Same, true),
        ("ltu", true) => (LessOrEqual, Swapped, true),
        ("ne", true) => (LessOrGreater, Same, false),
        ("equ", true) => (LessOrGreater, Same, true),
        ("nan", true) => (Unordered, Same, false),
        ("num", true) => (Unordered, Same, true),
        _ => return None,
    })
}

fn float_operation(instruction: &mut Instruction, kind: Type) -> Option<Box<dyn Operation>> {
    let (mode, is_approximate) = (instruction.mode(), instruction.take_any(&["approx", "full"]).is_some());
    let name = if instruction.name == "mad" { "fma" } else { instruction.name };
    let operation = float::plain(name, kind, mode)?;
    Some(match name {
        "min" | "max" if instruction.take("NaN") => float::keeping_nan(operation, kind),
        "rcp" | "rsqrt" if is_approximate && mode.flushes && kind == Type::F64 => float::coarse(operation),
        _ => operation,
    })
}

impl Instruction<'_> {
    fn product(&mut self) -> Option<Product> {
        self.choose(&[("lo", Product::Low), ("hi", Product::High), ("wide", Product::Wide)])
    }

    fn literal(&self, index: usize) -> Option<u64> {
        if let Operand::Literal(literal) = self.operands.get(index)? { Some(literal.bits(Type::U64)) } else { None }
    }
}

fn integer_operation(instruction: &mut Instruction, kind: Type) -> Option<Box<dyn Operation>> {
    let name = instruction.name;
    Some(match name {
        "mul" | "mad" => integer::multiply_add(instruction.product()?, kind),
        "mul24" | "mad24" => integer::multiply_add_24(instruction.product()?, kind),
        "add" if instruction.take("sat") => integer::saturating(kind, 1),
        "sub" if instruction.take("sat") => integer::saturating(kind, -1),
        "bfind" if instruction.take("shiftamt") => integer::find_bit(kind, |kind, position| kind.bits - 1 - position),
        "bfind" => integer::find_bit(kind, |_, position| position),
        "lop3" => integer::truth_table(instruction.literal(4)?),
        "shf" => integer::funnel_shift(
            match (instruction.take_any(&["l", "r"])?, instruction.take_any(&["wrap", "clamp"])?) {
                ("l", "wrap") => |distance| 32 - distance % 32,
                ("l", _) => |distance| 32 - distance.min(32),
                (_, "wrap") => |distance| distance % 32,
                _ => |distance| distance.min(32),
            },
        ),
        _ => {
            let shift = instruction.literal(2).and_then(|distance| integer::shift(name, kind, distance as u32));
            shift.or_else(|| integer::plain(name, kind))?
        }
    })
}

impl<'a> Decoder<'a> {
    pub(super) fn computation(&mut self, instruction: &mut Instruction<'a>) -> Option<Result> {
        Some(match instruction.name {
            "cvt" => self.convert(instruction),
            "setp" => self.set_predicate(instruction),
            "set" => self.set(instruction),
            "selp" => self.select(instruction),
            "testp" => self.classify(instruction),
            "vadd" | "vsub" => self.video(instruction),
            name => self.arithmetic(instruction, arity(name)?),
        })
    }

    fn target_and_sources(&mut self, instruction: &Instruction<'a>, kind: Type) -> Result<(Slot, Slots)> {
        let from = instruction.operands[1..].iter().map(|operand| self.source(operand, kind)).collect::<Result<_>>()?;
        Ok((self.target(&instruction.operands[0])?, from))
    }

    fn arithmetic(&mut self, instruction: &mut Instruction<'a>, arity: usize) -> Result {
        let (name, kind) = (instruction.name, instruction.kind()?);
        if instruction.operands.len() != arity + 1 {
            return Err(format!("`{}` takes {} operands", instruction.name, arity + 1));
        }
        if kind.class == Class::Predicate {
            return self.logic(instruction);
        }
        let (to, mut from) = self.target_and_sources(instruction, kind)?;
        let operation = match name {
            _ if kind.is_float() => float_operation(instruction, kind),
            "add" | "sub" | "mad" if instruction.take("cc") => {
                return self.with_carry(instruction, kind, to, &from, true);
            }
            "addc" | "subc" | "madc" => {
                let sets_carry = instruction.take("cc");
                return self.with_carry(instruction, kind, to, &from, sets_carry);
            }
            "bfi" => {
                from[2] = self.computed(integer::insert(Type { bits: 8, ..Type::U32 }, 8), &from[2..]);
                Some(integer::insert_field())
            }
            _ => integer_operation(instruction, kind),
        };
        self.emit_to(Kind::Compute(instruction.require(operation)?), to, &from[..arity.min(3)]);
        Ok(())
    }

    fn with_carry(
        &mut self,
        instruction: &mut Instruction,
        kind: Type,
        to: Slot,
        from: &[Slot],
        sets_carry: bool,
    ) -> Result {
        let flag = self.carry.unwrap_or_else(|| self.new_slots(1));
        self.carry = Some(flag);
        let carry = if instruction.name.ends_with('c') { flag } else { Slot::ZERO };
        let from = match *from {
            [a, b, addend] => {
                let part = instruction.product();
                [self.computed(integer::multiply_add(instruction.require(part)?, kind), &[a, b]), addend, carry]
            }
            _ => [from[0], from[1], carry],
        };
        let [sum, carry_out] = integer::with_carry(kind, if instruction.name.starts_with("sub") { -1 } else { 1 });
        let sum = self.computed(sum, &from);
        if sets_carry {
            self.emit_to(Kind::Compute(carry_out), flag, &from);
        }
        self.emit_to(Kind::Move, to, &[sum]);
        Ok(())
    }

    /// The two video instructions that gcc uses, to add or subtract three numbers.
    fn video(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let is_known = ["u32", "u32", "u32", "add"].iter().all(|modifier| instruction.take(modifier));
        instruction.require((is_known && instruction.operands.len() == 4).then_some(()))?;
        let (to, from) = self.target_and_sources(instruction, Type::U32)?;
        let first = instruction.require(integer::plain(&instruction.name[1..], Type::U32))?;
        let first = self.computed(first, &from[..2]);
        self.emit_to(Kind::Compute(integer::add()), to, &[first, from[2]]);
        Ok(())
    }

    fn logic(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (to, first) = (self.predicate_target(&instruction.operands[0])?, self.predicate(&instruction.operands[1])?);
        let (logic, second) = match LOGIC.iter().find(|(name, _)| *name == instruction.name) {
            Some((_, logic)) => (*logic, self.predicate(&instruction.operands[2])?),
            None if instruction.name == "not" => (Logic::Xor, Predicate::TRUE),
            None => return Err(instruction.unknown()),
        };
        self.emit(Kind::Logic(logic, [to, first, second]));
        Ok(())
    }

    fn convert(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (to_kind, from_kind, [to, from]) = (instruction.kind()?, instruction.kind()?, instruction.exactly()?);
        let ((to, bits), from) = (self.sized_target(&to)?, self.source(&from, from_kind)?);
        let (mode, whole) = (instruction.mode(), instruction.rounding_to_whole());
        let whole = whole.map(|rounding| Mode { rounding, ..mode });
        let operation = match (to_kind.is_float(), from_kind.is_float(), whole) {
            (false, false, None) if !mode.saturates && bits <= to_kind.bits.min(from_kind.bits) => {
                self.assign(to, from);
                return Ok(());
            }
            (false, false, None) => convert::between_integers(to_kind, from_kind, mode),
            (true, false, None) => convert::integer_to_float(to_kind, from_kind, mode),
            (false, true, Some(mode)) => convert::float_to_integer(to_kind, from_kind, mode),
            (true, true, None) => convert::between_floats(to_kind, from_kind, mode),
            (true, true, Some(mode)) if to_kind == from_kind => convert::to_whole(to_kind, mode),
            _ => return Err(instruction.unknown()),
        };
        self.emit_to(Kind::Compute(operation), to, &[from]);
        Ok(())
    }

    /// Sets `to` to the comparison of `setp` or `set`, and `opposite` to its negation, each combined with the last
    /// operand if there is one.
    fn compare(&mut self, instruction: &mut Instruction<'a>, to: Predicate, opposite: Option<Predicate>) -> Result {
        let (kind, mode) = (instruction.kind()?, instruction.mode());
        let found = instruction.take_with(|name| comparison(name, kind));
        let (relation, order, is_negated) = instruction.require(found)?;
        let logic = instruction.choose(&LOGIC);
        let other = if logic.is_some() { self.predicate(&instruction.pop()?)? } else { Predicate::TRUE };
        let [_, a, b] = instruction.exactly()?;
        let mut from = [self.source(&a, kind)?, self.source(&b, kind)?];
        if let Order::Swapped = order {
            from.reverse();
        }
        let test =
            if kind.is_float() { float::compare(relation, kind, mode) } else { integer::compare(relation, kind) };
        let result = if logic.is_none() && opposite.is_none() { to } else { self.new_predicate() };
        self.emit_to(Kind::Compare(test, if is_negated { !result } else { result }), Slot::SINK, &from);
        if result != to {
            let (logic, saved) = (logic.unwrap_or(Logic::And), self.new_predicate());
            self.emit(Kind::Logic(logic, [saved, result, other]));
            self.emit(Kind::Logic(logic, [opposite.unwrap_or(Predicate::SINK), !result, other]));
            self.emit(Kind::Logic(Logic::And, [to, saved, saved]));
        }
        Ok(())
    }

    fn set_predicate(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (to, opposite) = match instruction.operands.first() {
            Some(&Operand::Pair(to, opposite)) => (self.predicate_named(to)?, Some(self.predicate_named(opposite)?)),
            to => (self.predicate_target(to.ok_or("expected a predicate")?)?, None),
        };
        self.compare(instruction, to, opposite)
    }

    fn set(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (kind, to) =
            (instruction.kind()?, self.target(instruction.operands.first().ok_or("expected a register")?)?);
        let result = self.new_predicate();
        self.compare(instruction, result, None)?;
        let truth = self.constant(if kind.is_float() { Mode::PLAIN.write(kind, 1.0) } else { u64::MAX });
        self.emit_to(Kind::Select(result), to, &[truth, Slot::ZERO]);
        Ok(())
    }

    fn select(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (kind, [to, a, b, condition]) = (instruction.kind()?, instruction.exactly()?);
        let (to, from) = (self.target(&to)?, [self.source(&a, kind)?, self.source(&b, kind)?]);
        let condition = self.predicate(&condition)?;
        self.emit_to(Kind::Select(condition), to, &from);
        Ok(())
    }

    fn classify(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (kind, [to, from]) = (instruction.kind()?, instruction.exactly()?);
        let test = instruction.take_with(|property| float::classify(property, kind));
        let (to, from) = (self.predicate_target(&to)?, self.source(&from, kind)?);
        self.emit_to(Kind::Compare(instruction.require(test)?, to), Slot::SINK, &[from]);
        Ok(())
    }
}

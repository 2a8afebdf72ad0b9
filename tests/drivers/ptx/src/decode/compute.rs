//! Instructions that compute: arithmetic, logic and conversions.

use super::Decoder;
use super::instruction::Instruction;
use super::operands::Slots;
use crate::arithmetic::float::{self, Mode};
use crate::arithmetic::integer::{self, Product};
use crate::arithmetic::{Operation, convert, costly, paired};
use crate::code::{Kind, Logic, Predicate, Slot};
use crate::syntax::{Class, Operand, Result, Type};

pub(super) const LOGIC: [(&str, Logic); 3] = [("and", Logic::And), ("or", Logic::Or), ("xor", Logic::Xor)];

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
            "vadd" | "vsub" => self.video(instruction),
            name => self.arithmetic(instruction, arity(name)?),
        })
    }

    fn target_and_sources(&mut self, instruction: &Instruction<'a>, kind: Type) -> Result<(Slot, Slots)> {
        let from = instruction.operands[1..].iter().map(|operand| self.source(operand, kind)).collect::<Result<_>>()?;
        Ok((self.target(&instruction.operands[0])?, from))
    }

    fn arithmetic(&mut self, instruction: &mut Instruction<'a>, arity: usize) -> Result {
        let (name, half) = (instruction.name, instruction.paired_kind());
        let kind = half.map_or_else(|| instruction.kind(), Ok)?;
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
            "add" if half.is_none() && instruction.finish().is_ok() => {
                self.emit_to(Kind::Add, to, &from);
                return Ok(());
            }
            "bfi" => {
                from[2] = self.computed(integer::insert(Type { bits: 8, ..Type::U32 }, 8), &from[2..]);
                Some(integer::insert_field())
            }
            _ => integer_operation(instruction, kind),
        };
        let operation = instruction.require(if half.is_some() { operation.map(paired) } else { operation })?;
        self.emit_to(Kind::Compute(operation), to, &from[..arity.min(3)]);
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
        self.emit_to(Kind::Add, to, &[first, from[2]]);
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

    fn convert_pair(&mut self, instruction: &mut Instruction<'a>, half: Type) -> Result {
        let (kind, [to, upper, lower]) = (instruction.kind()?, instruction.exactly()?);
        let (to, from) = (self.target(&to)?, [self.source(&upper, kind)?, self.source(&lower, kind)?]);
        let one = convert::between_floats(half, kind, instruction.mode());
        let both = costly(move |upper, lower, _| one.one(upper, 0, 0) << 16 | one.one(lower, 0, 0));
        self.emit_to(Kind::Compute(both), to, &from);
        Ok(())
    }

    fn convert(&mut self, instruction: &mut Instruction<'a>) -> Result {
        if let Some(half) = instruction.paired_kind() {
            return self.convert_pair(instruction, half);
        }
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
}

//! Instructions that compare values, or choose between them.

use super::Decoder;
use super::compute::LOGIC;
use super::instruction::Instruction;
use crate::arithmetic::float::{self, Mode};
use crate::arithmetic::{Relation, integer};
use crate::code::{Kind, Logic, Predicate, Slot};
use crate::syntax::{Operand, Result, Type};

#[derive(Clone, Copy)]
enum Order {
    Same,
    Swapped,
}

/// The relation, the order of its operands, and whether the comparison is its negation.
fn relation(name: &str, kind: Type) -> Option<(Relation, Order, bool)> {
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

impl<'a> Decoder<'a> {
    pub(super) fn comparison(&mut self, instruction: &mut Instruction<'a>) -> Option<Result> {
        Some(match instruction.name {
            "setp" => self.set_predicate(instruction),
            "set" => self.set(instruction),
            "selp" => self.select(instruction),
            "testp" => self.classify(instruction),
            _ => return None,
        })
    }

    /// Sets `to` to the comparison of `setp` or `set`, and `second` to its negation, or for pairs to that of their
    /// upper halves. Each is combined with the last operand, if that is a predicate.
    fn compare(&mut self, instruction: &mut Instruction<'a>, to: Predicate, second: Option<Predicate>) -> Result {
        let half = instruction.paired_kind();
        let (kind, mode) = (half.map_or_else(|| instruction.kind(), Ok)?, instruction.mode());
        let found = instruction.take_with(|name| relation(name, kind));
        let (relation, order, is_negated) = instruction.require(found)?;
        let logic = instruction.choose(&LOGIC);
        let other = if logic.is_some() { self.predicate(&instruction.pop()?)? } else { Predicate::TRUE };
        let [_, a, b] = instruction.exactly()?;
        let mut from = [self.source(&a, kind)?, self.source(&b, kind)?];
        if let Order::Swapped = order {
            from.reverse();
        }
        let emit = |decoder: &mut Self, to: Predicate, from: [Slot; 2]| {
            let test =
                if kind.is_float() { float::compare(relation, kind, mode) } else { integer::compare(relation, kind) };
            decoder.emit_to(Kind::Compare(test, if is_negated { !to } else { to }), Slot::SINK, &from);
            to
        };
        if logic.is_none() && second.is_none() {
            emit(self, to, from);
            return Ok(());
        }
        // The results may also be the last operand.
        let [lower, upper] = [self.new_predicate(), self.new_predicate()];
        let mut for_second = !emit(self, lower, from);
        if half.is_some() {
            let halves = from.map(|slot| self.computed(integer::extract(kind, 16), &[slot]));
            for_second = emit(self, upper, halves);
        }
        let logic = logic.unwrap_or(Logic::And);
        self.emit(Kind::Logic(logic, [upper, for_second, other]));
        self.emit(Kind::Logic(logic, [to, lower, other]));
        self.emit(Kind::Logic(Logic::And, [second.unwrap_or(Predicate::SINK), upper, upper]));
        Ok(())
    }

    fn set_predicate(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (to, second) = match instruction.operands.first() {
            Some(&Operand::Pair(to, second)) => (self.predicate_named(to)?, Some(self.predicate_named(second)?)),
            to => (self.predicate_target(to.ok_or("expected a predicate")?)?, None),
        };
        self.compare(instruction, to, second)
    }

    fn set(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let is_scalar = instruction.paired_kind().is_none();
        instruction.require(is_scalar.then_some(()))?;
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

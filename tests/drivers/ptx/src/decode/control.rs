//! Instructions that steer threads or make them meet: branches, calls, barriers and what a warp does together.

use super::Decoder;
use super::instruction::Instruction;
use super::scope::Name;
use crate::arithmetic::{Relation, integer, test};
use crate::code::{Arrival, Call, Collective, Kind, Logic, Predicate, Shuffle, Slot, Special};
use crate::program::Symbol;
use crate::syntax::{Operand, Result, Type};

impl<'a> Decoder<'a> {
    pub(super) fn control(&mut self, instruction: &mut Instruction<'a>) -> Option<Result> {
        let name = instruction.name;
        let bare = match name {
            "bra" => return Some(self.branch(instruction)),
            "brx" => return Some(self.switch(instruction)),
            "call" => return Some(self.call(instruction)),
            "bar" | "barrier" => return Some(self.barrier(instruction)),
            "shfl" => return Some(self.shuffle(instruction)),
            "vote" => return Some(self.vote(instruction)),
            "match" | "redux" => return Some(self.combine(instruction)),
            "activemask" => return Some(self.active_mask(instruction)),
            "ret" => self.leave(),
            "exit" => Kind::Exit,
            "trap" | "brkpt" => Kind::Trap,
            "nanosleep" if instruction.take("u32") && instruction.pop().is_ok() => Kind::Sleep,
            _ => return None,
        };
        instruction.take("uni");
        self.emit(bare);
        Some(instruction.exactly().map(|[]| ()))
    }

    fn branch_to(&mut self, label: &'a str) {
        let label = self.labels.refer(self.scopes.current(), label);
        self.emit(Kind::Branch(label));
    }

    fn branch(&mut self, instruction: &mut Instruction<'a>) -> Result {
        instruction.take("uni");
        let [Operand::Name(label, 0)] = instruction.exactly()? else { return Err("expected a label".into()) };
        self.branch_to(label);
        Ok(())
    }

    /// `brx.idx`, as a test and a branch for each target.
    fn switch(&mut self, instruction: &mut Instruction<'a>) -> Result {
        instruction.take("uni");
        instruction.take("idx");
        let [index, Operand::Name(table, 0)] = instruction.exactly()? else { return Err("expected a label".into()) };
        let labels = self.labels.tables.get(table).ok_or("the branch targets are not declared")?.clone();
        let (index, guard, is_chosen) = (self.source(&index, Type::U32)?, self.guard, self.new_predicate());
        self.guard = Predicate::TRUE;
        self.emit(Kind::Logic(Logic::And, [is_chosen, guard, guard]));
        for (number, label) in (0..).zip(labels) {
            self.guard = guard;
            self.emit_to(Kind::Compare(test(move |index, _| index as u32 == number), is_chosen), Slot::SINK, &[index]);
            self.guard = is_chosen;
            self.branch_to(label);
        }
        self.guard = guard;
        self.emit(Kind::Trap);
        Ok(())
    }

    fn passed(&mut self, list: Option<Operand<'a>>) -> Result<Vec<Slot>> {
        let (Some(Operand::List(list)), mut slots) = (list, Vec::new()) else { return Ok(Vec::new()) };
        for operand in list {
            if let Operand::Name(name, 0) = operand
                && let Some(Name::Parameter(parameter)) = self.find(name)
            {
                slots.extend(parameter.slots());
            } else {
                slots.push(self.target(&operand)?);
            }
        }
        Ok(slots)
    }

    fn call(&mut self, instruction: &mut Instruction<'a>) -> Result {
        instruction.take("uni");
        let is_list = |operand: &Operand| matches!(operand, Operand::List(_));
        let mut operands = std::mem::take(&mut instruction.operands).into_iter().peekable();
        let results = self.passed(operands.next_if(is_list))?;
        let Some(function @ Operand::Name(name, 0)) = operands.next() else { return Err("expected a function".into()) };
        let arguments = self.passed(operands.next_if(is_list))?;
        let (callee, address) = match (self.find(name), self.symbol(name)) {
            (None, Some(Symbol::Function(index))) => (Some(index), Slot::ZERO),
            _ => (None, self.source(&function, Type::U64)?),
        };
        self.emit_to(Kind::Call(Box::new(Call { callee, arguments, results })), Slot::SINK, &[address]);
        Ok(())
    }

    fn barrier(&mut self, instruction: &mut Instruction<'a>) -> Result {
        instruction.take("cta");
        instruction.take("aligned");
        if instruction.take("warp") {
            let members = self.members(instruction)?;
            self.collective(Collective::Wait, (Slot::SINK, Predicate::SINK), [Slot::ZERO; 3], members);
            return instruction.exactly().map(|[]| ());
        }
        if instruction.take("red") {
            return self.reducing_barrier(instruction);
        }
        let arrival = instruction.choose(&[("sync", Arrival::Wait), ("arrive", Arrival::Pass)]);
        let (arrival, [number, count]) = (instruction.require(arrival)?, self.number_and_count(&instruction.operands)?);
        self.emit_to(Kind::Barrier(arrival), Slot::SINK, &[number, count]);
        Ok(())
    }

    fn number_and_count(&mut self, operands: &[Operand<'a>]) -> Result<[Slot; 2]> {
        match operands {
            [number] => Ok([self.source(number, Type::U32)?, Slot::ZERO]),
            [number, count] => Ok([self.source(number, Type::U32)?, self.source(count, Type::U32)?]),
            _ => Err("expected a barrier and perhaps a count".into()),
        }
    }

    fn reducing_barrier(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (reduction, _) = (instruction.take_any(&["popc", "and", "or"]), instruction.kind()?);
        let (reduction, predicate) = (instruction.require(reduction)?, self.predicate(&instruction.pop()?)?);
        let (to, operands) = instruction.operands.split_first().ok_or("expected a result")?;
        let [number, count] = self.number_and_count(operands)?;
        // All are true if none is false.
        let value = self.truth(if reduction == "and" { !predicate } else { predicate });
        let sum = if reduction == "popc" { self.target(to)? } else { self.new_slots(1) };
        self.emit_to(Kind::Barrier(Arrival::Wait), sum, &[number, count, value]);
        if reduction != "popc" {
            let (to, is_none) = (self.predicate_target(to)?, integer::compare(Relation::Equal, Type::U32));
            self.emit_to(Kind::Compare(is_none, if reduction == "and" { to } else { !to }), Slot::SINK, &[sum]);
        }
        Ok(())
    }

    /// The last operand of a `.sync` instruction. The older forms work on whichever lanes run them together.
    fn members(&mut self, instruction: &mut Instruction<'a>) -> Result<Slot> {
        if instruction.take("sync") {
            return self.source(&instruction.pop()?, Type::U32);
        }
        let members = self.new_slots(1);
        self.emit_to(Kind::Special(Special::ActiveMask), members, &[]);
        Ok(members)
    }

    fn collective(&mut self, collective: Collective, to: (Slot, Predicate), [a, b, c]: [Slot; 3], members: Slot) {
        self.emit_to(Kind::Collective(collective, to.1), to.0, &[a, b, c, members]);
    }

    fn shuffle(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let modes =
            [("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Butterfly), ("idx", Shuffle::Index)];
        let (mode, kind, members) = (instruction.choose(&modes), instruction.kind()?, self.members(instruction)?);
        let [to, value, lane, clamp] = instruction.exactly()?;
        let from = [self.source(&value, kind)?, self.source(&lane, kind)?, self.source(&clamp, kind)?];
        let to = self.target_and_predicate(&to)?;
        self.collective(Collective::Shuffle(instruction.require(mode)?), to, from, members);
        Ok(())
    }

    fn vote(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (mode, _) = (instruction.take_any(&["all", "any", "uni", "ballot"]), instruction.kind()?);
        let (members, [to, from]) = (self.members(instruction)?, instruction.exactly()?);
        let from = self.predicate(&from)?;
        let (collective, to, from) = match instruction.require(mode)? {
            "ballot" => (Collective::Ballot, (self.target(&to)?, Predicate::SINK), from),
            "any" => (Collective::Ballot, (Slot::SINK, self.predicate_target(&to)?), from),
            "all" => (Collective::Ballot, (Slot::SINK, !self.predicate_target(&to)?), !from),
            _ => (Collective::Match(Type::U32), (Slot::SINK, self.predicate_target(&to)?), from),
        };
        let value = self.truth(from);
        self.collective(collective, to, [value, Slot::ZERO, Slot::ZERO], members);
        Ok(())
    }

    /// `match` and `redux`.
    fn combine(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let modes: &[_] =
            if instruction.name == "match" { &["any", "all"] } else { &["add", "min", "max", "and", "or", "xor"] };
        let (mode, kind, members) = (instruction.take_any(modes), instruction.kind()?, self.members(instruction)?);
        let (mode, [to, value]) = (instruction.require(mode)?, instruction.exactly()?);
        let (mut to, from) = (self.target_and_predicate(&to)?, [self.source(&value, kind)?, Slot::ZERO, Slot::ZERO]);
        if mode == "all" && to.1 == Predicate::SINK {
            to.1 = self.new_predicate();
        }
        let collective = match mode {
            "any" | "all" => Collective::Match(kind),
            _ => Collective::Reduce(instruction.require(integer::atomic(mode, kind).filter(|_| !kind.is_float()))?),
        };
        self.collective(collective, to, from, members);
        if mode == "all" {
            self.emit_to(Kind::Select(to.1), to.0, &[to.0, Slot::ZERO]);
        }
        Ok(())
    }

    fn active_mask(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (_, [to]) = (instruction.kind()?, instruction.exactly()?);
        let to = self.target(&to)?;
        self.emit_to(Kind::Special(Special::ActiveMask), to, &[]);
        Ok(())
    }
}

//! Turns the text of a function into ops.
//!
//! A statement that cannot be decoded becomes an op that faults, so it stops only the kernels that reach it.

mod allocate;
mod compare;
mod compute;
mod control;
mod instruction;
mod layout;
mod operands;
mod scope;
mod transfer;

use crate::arithmetic::Operation;
use crate::code::{Code, Kind, Op, Predicate, Slot};
use crate::module::Module;
use crate::program::Source;
use crate::syntax::{Declaration, Lexer, Result, Storage, Token};
use instruction::Instruction;
pub(crate) use operands::MULTIPROCESSORS;
use rustc_hash::FxHashMap;
use scope::{Labels, Name, Scopes};
use std::ops::Range;

/// No thread of a GPU has more local memory.
pub(crate) const MOST_LOCAL_BYTES: u64 = 512 << 10;

struct Decoder<'a> {
    module: &'a Module,
    source: &'a Source,
    scopes: Scopes<'a>,
    labels: Labels<'a>,
    ops: Vec<Op>,
    /// Ops that run first: they copy to local memory the parameters whose addresses are taken.
    prologue: Vec<Op>,
    registers: u32,
    predicates: u32,
    constants: FxHashMap<u64, Slot>,
    /// The carry flag, once something has used it.
    carry: Option<Slot>,
    local_bytes: u64,
    local_alignment: u64,
    /// The guard and the place of the statement that is being decoded.
    guard: Predicate,
    offset: u32,
}

pub(crate) fn function(module: &Module, index: usize, source: &Source) -> Code {
    let mut lexer = Lexer::new(&module.program().texts[source.text][..source.range.end], source.range.start);
    let mut decoder = Decoder {
        module,
        source,
        scopes: Scopes::new(),
        labels: Labels::default(),
        ops: Vec::new(),
        prologue: Vec::new(),
        registers: Slot::RESERVED,
        predicates: Predicate::RESERVED,
        constants: FxHashMap::from_iter([(0, Slot::ZERO)]),
        carry: None,
        local_bytes: 0,
        local_alignment: 16,
        guard: Predicate::TRUE,
        offset: source.range.start as u32,
    };
    let [parameters, results] = decoder.signature(&mut lexer).unwrap_or_else(|reason| {
        decoder.emit(Kind::Unknown(reason.into()));
        Default::default()
    });
    while lexer.peek() != Token::End {
        decoder.statement_or_fault(&mut lexer);
    }
    decoder.guard = Predicate::TRUE;
    decoder.emit(decoder.leave());

    let labels = decoder.labels.positions(&decoder.scopes, &mut decoder.ops);
    let mut code = Code {
        function: index,
        ops: layout::arrange(decoder.prologue, decoder.ops, &labels),
        registers: decoder.registers as usize,
        predicates: decoder.predicates as usize,
        constants: decoder.constants.into_iter().map(|(value, slot)| (slot, value)).collect(),
        parameters,
        results,
        local_bytes: decoder.local_bytes,
        local_alignment: decoder.local_alignment,
    };
    allocate::registers(&mut code);
    code
}

impl<'a> Decoder<'a> {
    /// Declares the parameters and the results, and returns their registers.
    fn signature(&mut self, lexer: &mut Lexer<'a>) -> Result<[Range<u32>; 2]> {
        let signature = lexer.signature()?;
        if let Some(kernel) = &self.source.kernel {
            for ((parameter, _), place) in signature.parameters.iter().zip(&kernel.parameters) {
                self.scopes.declare(parameter.name, Name::Argument(place.start as u64));
            }
            return Ok(Default::default());
        }
        let mut declare = |list: Vec<(Declaration<'a>, Storage)>| -> Result<_> {
            let start = self.registers;
            list.into_iter().try_for_each(|(parameter, storage)| match storage {
                Storage::Register => self.declare_register(parameter),
                Storage::Parameter => self.declare_parameter(parameter),
            })?;
            Ok(start..self.registers)
        };
        Ok([declare(signature.parameters)?, declare(signature.results)?])
    }

    fn statement_or_fault(&mut self, lexer: &mut Lexer<'a>) {
        let (start, length) = (lexer.clone(), self.ops.len());
        (self.guard, self.offset) = (Predicate::TRUE, lexer.offset() as u32);
        if let Err(reason) = self.statement(lexer) {
            self.ops.truncate(length);
            self.emit(Kind::Unknown(reason.into()));
            *lexer = start;
            lexer.skip_statement();
        }
    }

    fn statement(&mut self, lexer: &mut Lexer<'a>) -> Result {
        match lexer.take() {
            Token::Mark(b'{') => self.scopes.enter(),
            Token::Mark(b'}') => self.scopes.leave(),
            Token::Mark(b';') => {}
            Token::Mark(b'@') => {
                let is_negated = lexer.eat(b'!');
                let guard = self.predicate_named(lexer.word()?)?;
                self.guard = if is_negated { !guard } else { guard };
                self.instruction(Instruction::read(lexer.word()?, lexer)?)?;
            }
            Token::Word(label) if lexer.eat(b':') => self.label(label, lexer)?,
            Token::Word(opcode) => self.instruction(Instruction::read(opcode, lexer)?)?,
            Token::Directive("loc" | "file") => lexer.skip_location(),
            // The linker has placed shared variables.
            Token::Directive("pragma" | "shared") => lexer.skip_statement(),
            Token::Directive("reg") => self.declarations(lexer, Self::declare_register)?,
            Token::Directive("param") => self.declarations(lexer, Self::declare_parameter)?,
            Token::Directive("local") => self.declarations(lexer, Self::declare_local)?,
            _ => return Err("this is not a statement".into()),
        }
        Ok(())
    }

    fn label(&mut self, name: &'a str, lexer: &mut Lexer<'a>) -> Result {
        match lexer.peek() {
            Token::Directive("callprototype" | "calltargets") => lexer.skip_statement(),
            Token::Directive("branchtargets") => {
                lexer.take();
                self.labels.tables.insert(name, lexer.list(b';', Lexer::word)?);
            }
            _ => self.labels.define(self.scopes.current(), name, self.ops.len()),
        }
        Ok(())
    }

    fn declarations(&mut self, lexer: &mut Lexer<'a>, declare: fn(&mut Self, Declaration<'a>) -> Result) -> Result {
        let first = lexer.declaration()?;
        declare(self, first)?;
        while lexer.eat(b',') {
            declare(self, lexer.declarator(first)?)?;
        }
        lexer.expect(b';')
    }

    fn declare_register(&mut self, declaration: Declaration<'a>) -> Result {
        self.declare(declaration, Storage::Register);
        Ok(())
    }

    fn declare(&mut self, declaration: Declaration<'a>, storage: Storage) {
        if declaration.numbered.is_some() {
            return self.scopes.declare_numbered(declaration, storage);
        }
        let meaning = self.new_variable(declaration, storage);
        self.scopes.declare(declaration.name, meaning);
    }

    fn declare_parameter(&mut self, declaration: Declaration<'a>) -> Result {
        let size = declaration.size();
        if !(1..=MOST_LOCAL_BYTES).contains(&size) {
            return Err(format!("a parameter cannot have {size} bytes"));
        }
        self.declare(declaration, Storage::Parameter);
        Ok(())
    }

    fn declare_local(&mut self, declaration: Declaration<'a>) -> Result {
        let offset = self.new_local(declaration.size(), declaration.alignment);
        self.scopes.declare(declaration.name, Name::Local(offset));
        Ok(())
    }

    /// Returns its offset in the frame. A frame that is too large is a fault of the call.
    fn new_local(&mut self, size: u64, alignment: u64) -> u64 {
        let [size, alignment] = [size, alignment].map(|bytes| bytes.min(2 * MOST_LOCAL_BYTES));
        let offset = self.local_bytes.next_multiple_of(alignment);
        self.local_bytes = offset + size;
        self.local_alignment = self.local_alignment.max(alignment);
        offset
    }

    fn new_slots(&mut self, count: u32) -> Slot {
        self.registers += count;
        Slot(self.registers - count)
    }

    fn new_predicate(&mut self) -> Predicate {
        self.predicates += 1;
        Predicate::new(self.predicates - 1)
    }

    fn constant(&mut self, value: u64) -> Slot {
        let slot = *self.constants.entry(value).or_insert(Slot(self.registers));
        self.registers = self.registers.max(slot.0 + 1);
        slot
    }

    fn instruction(&mut self, mut instruction: Instruction<'a>) -> Result {
        let families = [Self::transfer, Self::control, Self::comparison, Self::computation];
        let mut outcomes = families.into_iter().filter_map(|family| family(self, &mut instruction));
        outcomes.next().unwrap_or_else(|| Err(instruction.unknown()))?;
        instruction.finish()
    }

    /// Adds an op under the statement's guard.
    fn emit_to(&mut self, kind: Kind, to: Slot, from: &[Slot]) {
        let mut op = Op { to, ..Op::new(kind, self.guard, self.offset) };
        op.from[..from.len()].copy_from_slice(from);
        self.ops.push(op);
    }

    fn emit(&mut self, kind: Kind) {
        self.emit_to(kind, Slot::SINK, &[]);
    }

    /// Adds an op without effects, whose result is a step towards the statement's.
    fn intermediate(&mut self, kind: Kind, from: &[Slot]) -> Slot {
        let (to, guard) = (self.new_slots(1), std::mem::replace(&mut self.guard, Predicate::TRUE));
        self.emit_to(kind, to, from);
        self.guard = guard;
        to
    }

    fn computed(&mut self, operation: Box<dyn Operation>, from: &[Slot]) -> Slot {
        self.intermediate(Kind::Compute(operation), from)
    }

    /// A move. If `from` is this statement's last intermediate result, that op writes to `to` instead.
    fn assign(&mut self, to: Slot, from: Slot) {
        match self.ops.last_mut() {
            Some(op) if op.offset == self.offset && op.to == from && from.0 + 1 == self.registers => {
                (op.to, op.guard) = (to, self.guard);
            }
            _ => self.emit_to(Kind::Move, to, &[from]),
        }
    }

    fn leave(&self) -> Kind {
        if self.source.kernel.is_some() { Kind::Exit } else { Kind::Return }
    }
}

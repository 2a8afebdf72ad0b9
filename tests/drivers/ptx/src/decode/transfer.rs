//! Instructions that move data: between registers, to and from memory, and between state spaces.

use super::Decoder;
use super::instruction::Instruction;
use super::scope::{Name, Parameter};
use crate::arithmetic::float::{self, Mode};
use crate::arithmetic::{integer, test};
use crate::code::{Access, Kind, Logic, Predicate, Slot, window};
use crate::program::Symbol;
use crate::syntax::{Class, Operand, Result, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Generic,
    /// Also `.const`.
    Global,
    Shared,
    Local,
    Parameter,
}

/// Where an address operand points.
enum Place {
    Memory(Slot, Access),
    /// With the offset in it.
    Parameter(Parameter, u64),
}

impl Instruction<'_> {
    fn space(&mut self) -> Space {
        let space = self.take_with(|text| match text {
            "global" | "const" => Some(Space::Global),
            "shared" | "shared::cta" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "param" | "param::func" | "param::entry" => Some(Space::Parameter),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    /// Takes the ordering, the scope and the hints for caches. All accesses are ordered, so they change nothing.
    fn is_ordered(&mut self) -> bool {
        let is_hint = |text: &str| {
            ["weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "cta", "cluster", "gpu", "sys"].contains(&text)
                || text.starts_with("L1::")
        };
        while self.take_with(|text| is_hint(text).then_some(())).is_some() {}
        self.take("mmio");
        self.take_any(&["volatile", "cv", "relaxed", "acquire", "release", "acq_rel", "sc"]).is_some()
    }
}

/// The access to element `index` of a vector.
fn element_of(access: Access, index: usize) -> Access {
    let bytes = access.element.bytes();
    let misalignment = if index == 0 { access.misalignment } else { bytes as u8 - 1 };
    Access { offset: access.offset.wrapping_add(index as u64 * bytes), misalignment, ..access }
}

/// The register that holds element `index` of a vector at `offset` in `parameter`, and the bit where it starts.
fn part_of(parameter: Parameter, offset: u64, kind: Type, index: usize) -> Result<(Slot, u32)> {
    let offset = offset.saturating_add(index as u64 * kind.bytes());
    if offset >= parameter.size || !offset.is_multiple_of(kind.bytes()) {
        return Err(format!("the parameter has no such element at {offset}"));
    }
    Ok((Slot(parameter.first.0 + (offset / 8) as u32), (offset % 8) as u32 * 8))
}

fn require_width(width: usize, found: usize) -> Result {
    if width == found { Ok(()) } else { Err(format!("expected {width} elements, found {found}")) }
}

impl<'a> Decoder<'a> {
    pub(super) fn transfer(&mut self, instruction: &mut Instruction<'a>) -> Option<Result> {
        Some(match instruction.name {
            "mov" => self.mov(instruction),
            "ld" | "ldu" => self.load(instruction),
            "st" => self.store(instruction),
            "atom" | "red" => self.atomic(instruction),
            "cvta" => self.convert_address(instruction),
            "isspacep" => self.is_in_space(instruction),
            "alloca" | "stacksave" | "stackrestore" => self.stack(instruction),
            "membar" | "fence" => {
                instruction.take("gl");
                instruction.is_ordered();
                self.emit(Kind::Fence);
                Ok(())
            }
            _ => return None,
        })
    }

    /// The generic address of the start of a state space.
    fn start_of(&self, space: Space) -> u64 {
        match space {
            Space::Generic | Space::Global => 0,
            Space::Shared => window::SHARED,
            Space::Parameter if self.source.kernel.is_some() => window::PARAMETERS,
            Space::Local | Space::Parameter => window::LOCAL,
        }
    }

    fn mov(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (width, kind, [to, from]) = (instruction.width(), instruction.kind()?, instruction.exactly()?);
        if kind.class == Class::Predicate {
            let predicates = [self.predicate_target(&to)?, self.predicate(&from)?, Predicate::TRUE];
            self.emit(Kind::Logic(Logic::And, predicates));
            return Ok(());
        }
        let (to, mut from) = (self.targets(&to)?, self.sources(&from, kind)?);
        let parts = to.len().max(from.len()) as u32;
        let part = Type { class: Class::Unsigned, bits: kind.bits / parts.max(1) };
        match (&to[..], &from[..]) {
            ([(to, _)], [from]) if width == 1 => self.assign(*to, *from),
            ([(to, _)], [first, rest @ ..]) if width == 1 && matches!(parts, 2 | 4) => {
                let insert = |whole, (index, slot): (u32, &Slot)| {
                    self.computed(integer::insert(part, index * part.bits), &[whole, *slot])
                };
                let whole = (1..).zip(rest).fold(*first, insert);
                self.assign(*to, whole);
            }
            (_, [whole]) if width == 1 && matches!(parts, 2 | 4) => {
                for (index, (to, _)) in (0..).zip(&to) {
                    self.emit_to(Kind::Compute(integer::extract(part, index * part.bits)), *to, &[*whole]);
                }
            }
            _ => {
                require_width(width, to.len()).and(require_width(width, from.len()))?;
                // The elements may be changing places.
                from.iter_mut().for_each(|slot| *slot = self.intermediate(Kind::Move, &[*slot]));
                to.iter().zip(from).for_each(|((to, _), from)| self.emit_to(Kind::Move, *to, &[from]));
            }
        }
        Ok(())
    }

    /// The state space of a variable, whose name may stand for its generic address too.
    fn space_of(&mut self, name: &'a str) -> Space {
        match self.find(name) {
            Some(Name::Local(_)) => Space::Local,
            None if matches!(self.symbol(name), Some(Symbol::Shared(_) | Symbol::DynamicShared)) => Space::Shared,
            _ => Space::Generic,
        }
    }

    fn place(
        &mut self,
        instruction: &mut Instruction,
        address: &Operand<'a>,
        element: Type,
        width: usize,
    ) -> Result<Place> {
        let Operand::Address(name, mut offset) = *address else { return Err("expected an address".into()) };
        let (mut space, mut base) = (instruction.space(), Slot::ZERO);
        let is_poll = instruction.is_ordered();
        if let Some(name) = name {
            let (slot, addend) = match self.find(name) {
                Some(Name::Parameter(parameter)) if space == Space::Parameter => {
                    return Ok(Place::Parameter(parameter, offset));
                }
                Some(Name::Register { slot, bits: 32 }) => {
                    let address = self.sum(slot, std::mem::take(&mut offset));
                    (self.computed(integer::extract(Type::U32, 0), &[address]), 0)
                }
                _ => self.value(name)?,
            };
            (base, offset) = (slot, offset.wrapping_add(addend));
            if space == Space::Generic {
                space = self.space_of(name);
            }
        }
        let misalignment = (element.bytes() as usize * width - 1) as u8;
        let (offset, is_global) = (offset.wrapping_add(self.start_of(space)), space == Space::Global);
        Ok(Place::Memory(base, Access { offset, element, misalignment, is_global, is_poll }))
    }

    fn load(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (width, kind, [to, address]) = (instruction.width(), instruction.kind()?, instruction.exactly()?);
        let to = self.targets(&to)?;
        require_width(width, to.len())?;
        match self.place(instruction, &address, kind, width)? {
            Place::Memory(mut base, access) => {
                if to[..width - 1].iter().any(|(to, _)| *to == base) {
                    base = self.intermediate(Kind::Move, &[base]);
                }
                for (index, (to, _)) in to.into_iter().enumerate() {
                    self.emit_to(Kind::Load(element_of(access, index)), to, &[base]);
                }
            }
            Place::Parameter(parameter, offset) => {
                for (index, (to, bits)) in to.into_iter().enumerate() {
                    let (slot, start) = part_of(parameter, offset, kind, index)?;
                    let is_whole = start == 0 && bits <= kind.bits;
                    self.emit_to(
                        if is_whole { Kind::Move } else { Kind::Compute(integer::extract(kind, start)) },
                        to,
                        &[slot],
                    );
                }
            }
        }
        Ok(())
    }

    fn store(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (width, kind, [address, from]) = (instruction.width(), instruction.kind()?, instruction.exactly()?);
        let from = self.sources(&from, kind)?;
        require_width(width, from.len())?;
        let place = self.place(instruction, &address, kind, width)?;
        for (index, from) in from.into_iter().enumerate() {
            match place {
                Place::Memory(base, access) => {
                    self.emit_to(Kind::Store(element_of(access, index)), Slot::SINK, &[base, from])
                }
                Place::Parameter(parameter, offset) => match part_of(parameter, offset, kind, index)? {
                    (slot, _) if kind.bytes() >= parameter.size.min(8) => self.emit_to(Kind::Move, slot, &[from]),
                    (slot, start) => self.emit_to(Kind::Compute(integer::insert(kind, start)), slot, &[slot, from]),
                },
            }
        }
        Ok(())
    }

    fn atomic(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let kind = instruction.kind()?;
        let name = instruction.take_any(&["add", "and", "or", "xor", "min", "max", "exch", "cas", "inc", "dec"]);
        let name = instruction.require(name)?;
        let last = if name == "cas" { self.source(&instruction.pop()?, kind)? } else { Slot::ZERO };
        let (first, address) = (self.source(&instruction.pop()?, kind)?, instruction.pop()?);
        let to = if instruction.name == "atom" { self.target(&instruction.pop()?)? } else { Slot::SINK };
        let [] = instruction.exactly()?;
        instruction.take("noftz");
        let operation = match kind.is_float() {
            true if name == "add" => float::plain(name, kind, Mode::PLAIN),
            true => None,
            false => integer::atomic(name, kind),
        };
        let operation = instruction.require(operation)?;
        let Place::Memory(base, access) = self.place(instruction, &address, kind, 1)? else {
            return Err("a parameter cannot be updated atomically".into());
        };
        self.emit_to(Kind::Atomic(Access { is_poll: true, ..access }, operation), to, &[base, first, last]);
        Ok(())
    }

    fn convert_address(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (is_from_generic, start) = (instruction.take("to"), self.start_of(instruction.space()));
        let is_wide = instruction.take("u64");
        instruction.require(is_wide.then_some(()))?;
        let [to, from] = instruction.exactly()?;
        let Operand::Name(name, addend) = from else { return Err("expected a register or a variable".into()) };
        let (to, (base, offset)) = (self.target(&to)?, self.value(name)?);
        let start = if is_from_generic { start.wrapping_neg() } else { start };
        let address = self.sum(base, offset.wrapping_add(addend).wrapping_add(start));
        self.assign(to, address);
        Ok(())
    }

    fn is_in_space(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let (space, [to, address]) = (instruction.space(), instruction.exactly()?);
        let start = self.start_of(space);
        let is_inside = test(move |address, _| match address - address % window::SIZE {
            own @ (window::SHARED | window::LOCAL) => own == start,
            own => start == 0 || own == start,
        });
        let (to, address) = (self.predicate_target(&to)?, self.source(&address, Type::U64)?);
        self.emit_to(Kind::Compare(is_inside, to), Slot::SINK, &[address]);
        Ok(())
    }

    fn stack(&mut self, instruction: &mut Instruction<'a>) -> Result {
        let kind = instruction.kind()?;
        if instruction.name == "alloca" {
            let alignment = match instruction.operands.get(2).cloned() {
                Some(Operand::Literal(alignment)) => instruction.pop().map(|_| alignment.bits(Type::U64))?,
                _ => 0,
            };
            let [to, size] = instruction.exactly()?;
            let (to, size) = (self.target(&to)?, self.source(&size, kind)?);
            let size = self.computed(integer::extract(kind, 0), &[size]);
            self.emit_to(Kind::Allocate(alignment.clamp(8, 1 << 23)), to, &[size]);
            return Ok(());
        }
        let [register] = instruction.exactly()?;
        let register = self.target(&register)?;
        if instruction.name == "stacksave" {
            self.emit_to(Kind::Move, register, &[Slot::STACK]);
        } else {
            self.emit_to(Kind::Compute(integer::extract(Type::U32, 0)), Slot::STACK, &[register]);
        }
        Ok(())
    }
}

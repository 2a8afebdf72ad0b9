//! An instruction as it is written. Decoding takes its modifiers one by one, and none may be left over.

use crate::arithmetic::float::Mode;
use crate::syntax::{Lexer, Operand, Result, Type};
use rustc_apfloat::Round;
use smallvec::SmallVec;

const ROUNDINGS: [Round; 4] =
    [Round::NearestTiesToEven, Round::TowardZero, Round::TowardNegative, Round::TowardPositive];

pub(super) struct Instruction<'a> {
    whole: &'a str,
    pub(super) name: &'a str,
    modifiers: SmallVec<[&'a str; 8]>,
    pub(super) operands: Vec<Operand<'a>>,
}

impl<'a> Instruction<'a> {
    /// Reads from after the opcode to after the semicolon.
    pub(super) fn read(opcode: &'a str, lexer: &mut Lexer<'a>) -> Result<Self> {
        let mut parts = opcode.split('.');
        let name = parts.next().unwrap_or_default();
        Ok(Self { whole: opcode, name, modifiers: parts.collect(), operands: lexer.list(b';', Lexer::operand)? })
    }

    pub(super) fn unknown(&self) -> String {
        format!("`{}` is not implemented", self.whole)
    }

    pub(super) fn finish(&self) -> Result {
        if self.modifiers.is_empty() { Ok(()) } else { Err(self.unknown()) }
    }

    /// Takes the first modifier that `read` understands.
    pub(super) fn take_with<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, value) = self.modifiers.iter().enumerate().find_map(|(index, text)| Some((index, read(text)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub(super) fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier]).is_some()
    }

    pub(super) fn take_any(&mut self, choices: &[&str]) -> Option<&'a str> {
        self.take_with(|text| choices.contains(&text).then_some(text))
    }

    pub(super) fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_with(|text| choices.iter().find(|(name, _)| *name == text).map(|(_, value)| *value))
    }

    /// Something that this instruction cannot be without.
    pub(super) fn require<T>(&self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.unknown())
    }

    pub(super) fn kind(&mut self) -> Result<Type> {
        let kind = self.take_with(Type::named);
        self.require(kind)
    }

    /// The type of each half, if the instruction works on two 16-bit values in each register.
    pub(super) fn paired_kind(&mut self) -> Option<Type> {
        self.take_with(|text| Type::named(text.strip_suffix("x2")?).filter(|kind| kind.bits == 16))
    }

    /// The number of elements.
    pub(super) fn width(&mut self) -> usize {
        self.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1)
    }

    fn rounding(&mut self, names: [&str; 4]) -> Option<Round> {
        self.take_with(|text| names.iter().position(|name| *name == text)).map(|index| ROUNDINGS[index])
    }

    pub(super) fn rounding_to_whole(&mut self) -> Option<Round> {
        self.rounding(["rni", "rzi", "rmi", "rpi"])
    }

    pub(super) fn mode(&mut self) -> Mode {
        let rounding = self.rounding(["rn", "rz", "rm", "rp"]).unwrap_or(Round::NearestTiesToEven);
        Mode { rounding, flushes: self.take("ftz"), saturates: self.take("sat") }
    }

    pub(super) fn exactly<const N: usize>(&mut self) -> Result<[Operand<'a>; N]> {
        std::mem::take(&mut self.operands).try_into().map_err(|_| format!("`{}` takes {N} operands", self.whole))
    }

    pub(super) fn pop(&mut self) -> Result<Operand<'a>> {
        self.operands.pop().ok_or_else(|| format!("`{}` takes more operands", self.whole))
    }
}

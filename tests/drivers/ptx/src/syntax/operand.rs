//! Literals and the operands of instructions.

use super::{Lexer, Result, Token, Type};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Literal {
    Integer(u64),
    /// The bits of a `0f` literal, which a NaN would not keep as a double.
    Single(u32),
    Double(f64),
}

impl Literal {
    fn read(text: &str) -> Option<Self> {
        let digits = text.strip_suffix('U').unwrap_or(text);
        let radix = |digits, radix| u64::from_str_radix(digits, radix).ok();
        Some(match digits.split_at_checked(2) {
            Some(("0x" | "0X", rest)) => Self::Integer(radix(rest, 16)?),
            Some(("0b" | "0B", rest)) => Self::Integer(radix(rest, 2)?),
            Some(("0f" | "0F", rest)) => Self::Single(radix(rest, 16)? as u32),
            Some(("0d" | "0D", rest)) => Self::Double(f64::from_bits(radix(rest, 16)?)),
            _ if digits.contains(['.', 'e', 'E']) => Self::Double(digits.parse().ok()?),
            _ => Self::Integer(radix(digits, if digits.starts_with('0') { 8 } else { 10 })?),
        })
    }

    fn negated(self) -> Self {
        match self {
            Self::Integer(value) => Self::Integer(value.wrapping_neg()),
            Self::Single(bits) => Self::Single(bits ^ 1 << 31),
            Self::Double(value) => Self::Double(-value),
        }
    }

    /// Its bits where a value of type `kind` is wanted.
    pub(crate) fn bits(self, kind: Type) -> u64 {
        match (self, kind) {
            (Self::Integer(value), Type::F32) => (value as i64 as f32).to_bits().into(),
            (Self::Integer(value), Type::F64) => (value as i64 as f64).to_bits(),
            (Self::Integer(value), _) => value,
            (Self::Single(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::Single(bits), _) => bits.into(),
            (Self::Double(value), Type::F32) => (value as f32).to_bits().into(),
            (Self::Double(value), _) => value.to_bits(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Operand<'a> {
    Literal(Literal),
    /// With what is added to it.
    Name(&'a str, u64),
    /// `!p`
    Not(&'a str),
    /// `[base + offset]`
    Address(Option<&'a str>, u64),
    /// `{a, b}`
    Vector(Vec<Self>),
    /// `(a, b)`
    List(Vec<Self>),
    /// `a|p`
    Pair(&'a str, &'a str),
}

impl<'a> Lexer<'a> {
    pub(crate) fn literal(&mut self) -> Result<Literal> {
        let is_negative = self.eat(b'-');
        let Token::Number(text) = self.peek() else { return self.unexpected("a number") };
        let Some(literal) = Literal::read(text) else { return self.unexpected("a number") };
        self.take();
        Ok(if is_negative { literal.negated() } else { literal })
    }

    pub(crate) fn integer(&mut self) -> Result<u64> {
        Ok(self.literal()?.bits(Type::U64))
    }

    /// The sum of the terms after a name, as in `+8` or `+-8`.
    pub(crate) fn addend(&mut self) -> Result<u64> {
        let mut sum = 0_u64;
        while self.eat(b'+') || self.peek() == Token::Mark(b'-') {
            sum = sum.wrapping_add(self.integer()?);
        }
        Ok(sum)
    }

    pub(crate) fn operand(&mut self) -> Result<Operand<'a>> {
        Ok(if self.eat(b'{') {
            Operand::Vector(self.list(b'}', Self::simple_operand)?)
        } else if self.eat(b'(') {
            Operand::List(self.list(b')', Self::simple_operand)?)
        } else if self.eat(b'[') {
            let address = match self.simple_operand()? {
                Operand::Name(base, offset) => Operand::Address(Some(base), offset),
                Operand::Literal(Literal::Integer(address)) => Operand::Address(None, address),
                _ => return self.unexpected("an address"),
            };
            self.expect(b']')?;
            address
        } else {
            self.simple_operand()?
        })
    }

    fn simple_operand(&mut self) -> Result<Operand<'a>> {
        if self.eat(b'!') {
            return self.word().map(Operand::Not);
        }
        let Token::Word(name) = self.peek() else { return self.literal().map(Operand::Literal) };
        self.take();
        Ok(if self.eat(b'|') { Operand::Pair(name, self.word()?) } else { Operand::Name(name, self.addend()?) })
    }
}

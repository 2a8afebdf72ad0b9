//! The initial values of variables.

use super::{Program, Symbol, VariableId};
use crate::syntax::{Lexer, Literal, Result, Token, Type};

/// One element of an initializer.
#[derive(Clone, Copy)]
pub(crate) enum Initial<'a> {
    Literal(Literal),
    /// `mask` picks the bits of the address that the element holds, as in `0xFF00(name)`.
    Address {
        name: &'a str,
        addend: u64,
        mask: u64,
    },
}

/// Reads from after the equals sign to after the semicolon.
pub(super) fn values<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<Initial<'a>>> {
    let mut values = Vec::new();
    let is_list = lexer.eat(b'{');
    while !(is_list && lexer.eat(b'}')) {
        values.push(value(lexer)?);
        if !is_list {
            break;
        }
        lexer.eat(b',');
    }
    lexer.expect(b';').map(|()| values)
}

fn value<'a>(lexer: &mut Lexer<'a>) -> Result<Initial<'a>> {
    if matches!(lexer.peek(), Token::Word(_)) {
        return address(lexer, u64::MAX);
    }
    let literal = lexer.literal()?;
    if !lexer.eat(b'(') {
        return Ok(Initial::Literal(literal));
    }
    let address = address(lexer, literal.bits(Type::U64))?;
    lexer.expect(b')').map(|()| address)
}

/// A variable's address in its state space is also its generic one.
fn address<'a>(lexer: &mut Lexer<'a>, mask: u64) -> Result<Initial<'a>> {
    let mut name = lexer.word()?;
    if name == "generic" && lexer.eat(b'(') {
        name = lexer.word()?;
        lexer.expect(b')')?;
    }
    Ok(Initial::Address { name, addend: lexer.addend()?, mask })
}

impl Program {
    /// The type of a variable's elements, and the values of the first ones. The rest are zero.
    pub(crate) fn initial(&self, variable: VariableId) -> Result<(Type, Vec<Initial<'_>>)> {
        let global = &self.globals[variable.0];
        let read = |offset| values(&mut Lexer::new(&self.texts[global.text], offset));
        Ok((global.element, global.initializer.map(read).transpose()?.unwrap_or_default()))
    }

    /// What `name` means in a variable's initializer.
    pub(crate) fn find_for(&self, variable: VariableId, name: &str) -> Symbol {
        self.find(self.globals[variable.0].text, name)
    }
}

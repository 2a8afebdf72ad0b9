//! The text of PTX: tokens, types, declarations and operands.

mod declaration;
mod lexer;
mod operand;
mod types;

pub(crate) use declaration::{Declaration, Signature, Storage};
pub(crate) use lexer::{Lexer, Token};
pub(crate) use operand::{Literal, Operand};
pub(crate) use types::{Class, Type};

/// The error says what could not be read. The caller knows where.
pub(crate) type Result<T = ()> = std::result::Result<T, String>;

/// The number of the line that holds `offset`, and that line.
pub(crate) fn line_at(text: &str, offset: usize) -> (usize, &str) {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    (before.matches('\n').count() + 1, text[start..].lines().next().unwrap_or_default().trim())
}

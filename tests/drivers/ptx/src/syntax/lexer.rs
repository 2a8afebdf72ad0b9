//! Splits a text into tokens.

use super::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// A name, or an opcode with its modifiers.
    Word(&'a str),
    /// Without its dot.
    Directive(&'a str),
    Number(&'a str),
    Quoted,
    Mark(u8),
    End,
}

/// A position in a text, and the token there.
#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    token: Token<'a>,
    start: usize,
    end: usize,
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str, offset: usize) -> Self {
        let mut lexer = Self { text, token: Token::End, start: offset, end: offset };
        lexer.take();
        lexer
    }

    pub(crate) fn peek(&self) -> Token<'a> {
        self.token
    }

    /// Where the next token starts.
    pub(crate) fn offset(&self) -> usize {
        self.start
    }

    pub(crate) fn take(&mut self) -> Token<'a> {
        self.start = self.skip_blanks(self.end);
        let (token, end) = self.scan(self.start);
        self.end = end;
        std::mem::replace(&mut self.token, token)
    }

    fn byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    /// The position after the next `end`, or that of the end of the text.
    fn after<const N: usize>(&self, at: usize, end: &[u8; N]) -> usize {
        let found = self.text.as_bytes()[at..].array_windows().position(|bytes| bytes == end);
        found.map_or(self.text.len(), |distance| at + distance + N)
    }

    fn skip_blanks(&self, mut at: usize) -> usize {
        loop {
            at = match (self.byte(at), self.byte(at + 1)) {
                (Some(..=b' '), _) => at + 1,
                (Some(b'/'), Some(b'/')) => self.after(at, b"\n"),
                (Some(b'/'), Some(b'*')) => self.after(at + 2, b"*/"),
                _ => return at,
            };
        }
    }

    fn scan(&self, start: usize) -> (Token<'a>, usize) {
        let Some(first) = self.byte(start) else { return (Token::End, start) };
        if first == b'"' {
            return (Token::Quoted, self.after(start + 1, b"\""));
        }
        if !is_letter(first) && first != b'.' {
            return (Token::Mark(first), start + 1);
        }
        let mut end = start + 1;
        while let Some(byte) = self.byte(end) {
            end += match byte {
                _ if is_letter(byte) => 1,
                b'.' if first != b'.' => 1,
                b':' if self.byte(end + 1) == Some(b':') => 2,
                b'+' | b'-' if is_before_exponent(&self.text[start..end]) => 1,
                _ => break,
            };
        }
        let token = match first {
            b'.' => Token::Directive(&self.text[start + 1..end]),
            b'0'..=b'9' => Token::Number(&self.text[start..end]),
            _ => Token::Word(&self.text[start..end]),
        };
        (token, end)
    }

    fn jump(&mut self, offset: usize) {
        self.end = offset;
        self.take();
    }

    /// Takes the next token if it is `mark`.
    pub(crate) fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.token == Token::Mark(mark);
        if is_next {
            self.take();
        }
        is_next
    }

    pub(crate) fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        Err(format!("expected {wanted}, found `{}`", self.text.get(self.start..self.end).unwrap_or("?")))
    }

    pub(crate) fn expect(&mut self, mark: u8) -> Result {
        if self.eat(mark) { Ok(()) } else { self.unexpected(&format!("`{}`", mark as char)) }
    }

    pub(crate) fn word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.token else { return self.unexpected("a name") };
        self.take();
        Ok(word)
    }

    /// Items with commas between, and the `close` after them.
    pub(crate) fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(crate) fn skip_statement(&mut self) {
        self.jump(self.after(self.start, b";"));
    }

    /// Skips the operands of `.file` or `.loc`, which no semicolon ends.
    pub(crate) fn skip_location(&mut self) {
        while matches!(self.token, Token::Number(_) | Token::Quoted) {
            self.take();
        }
        if self.token == Token::Mark(b',') {
            self.jump(self.after(self.start, b"\n"));
        }
    }

    /// Skips from an opening brace to after its partner, without making tokens. Returns the position after that.
    pub(crate) fn skip_braces(&mut self) -> Result<usize> {
        self.expect(b'{')?;
        let (mut at, mut depth) = (self.start, 1);
        while depth > 0 {
            let mut rest = self.text.as_bytes()[at..].iter();
            at += rest.position(|byte| matches!(byte, b'{' | b'}' | b'/')).ok_or("a brace is never closed")?;
            match self.byte(at) {
                Some(b'{') => depth += 1,
                Some(b'}') => depth -= 1,
                _ => at = self.skip_blanks(at).max(at + 1) - 1,
            }
            at += 1;
        }
        self.jump(at);
        Ok(at)
    }
}

/// As in `1.5e`, which a sign may follow.
fn is_before_exponent(text: &str) -> bool {
    text.strip_suffix(['e', 'E']).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
        && text.len() > 1
}

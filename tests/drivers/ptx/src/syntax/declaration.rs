//! Declarations of variables, registers, parameters and functions.

use super::{Lexer, Result, Token, Type};

/// As in `.align 8 .b8 name[16]`, or `.b32 %r<4>`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declaration<'a> {
    pub(crate) name: &'a str,
    pub(crate) element: Type,
    /// 2 for `.v2`, 4 for `.v4`, and otherwise 1.
    pub(crate) width: u64,
    pub(crate) alignment: u64,
    /// The product of the dimensions; 0 for `[]`.
    pub(crate) length: u64,
    /// How many registers share the name, with a number after it.
    pub(crate) numbered: Option<u64>,
}

impl Declaration<'_> {
    pub(crate) fn size(&self) -> u64 {
        self.length.saturating_mul(self.element.bytes() * self.width)
    }
}

/// Where a function's parameter or variable lives.
#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Register,
    Parameter,
}

/// What follows `.func` or `.entry`.
pub(crate) struct Signature<'a> {
    pub(crate) name: &'a str,
    pub(crate) results: Vec<(Declaration<'a>, Storage)>,
    pub(crate) parameters: Vec<(Declaration<'a>, Storage)>,
    pub(crate) most_threads: Option<[u32; 3]>,
    pub(crate) required_threads: Option<[u32; 3]>,
}

impl<'a> Lexer<'a> {
    /// Starts after the state space.
    pub(crate) fn declaration(&mut self) -> Result<Declaration<'a>> {
        let (mut element, mut width, mut alignment, mut is_pointer) = (None, 1, None, false);
        while let Token::Directive(directive) = self.peek() {
            self.take();
            match directive {
                // After `.ptr`, the alignment is that of the pointer's target.
                "align" => alignment = Some(self.integer()?).filter(|_| !is_pointer).or(alignment),
                "ptr" => is_pointer = true,
                "global" | "shared" | "const" | "local" if is_pointer => {}
                "v2" => width = 2,
                "v4" => width = 4,
                "attribute" => while !matches!(self.take(), Token::Mark(b')') | Token::End) {},
                _ => element = Some(Type::named(directive).ok_or_else(|| format!("`.{directive}` is not a type"))?),
            }
        }
        let Some(element) = element else { return self.unexpected("a type") };
        let alignment = alignment.unwrap_or(element.bytes() * width);
        if !alignment.is_power_of_two() {
            return Err(format!("{alignment} is not an alignment"));
        }
        self.declarator(Declaration { name: "", element, width, alignment, length: 1, numbered: None })
    }

    /// A name and its dimensions, with the type of `like`.
    pub(crate) fn declarator(&mut self, like: Declaration<'a>) -> Result<Declaration<'a>> {
        let mut declaration = Declaration { name: self.word()?, length: 1, numbered: None, ..like };
        if self.eat(b'<') {
            declaration.numbered = Some(self.integer()?);
            self.expect(b'>')?;
        }
        while self.eat(b'[') {
            let length = if self.peek() == Token::Mark(b']') { 0 } else { self.integer()? };
            declaration.length = declaration.length.saturating_mul(length);
            self.expect(b']')?;
        }
        Ok(declaration)
    }

    fn parameters(&mut self) -> Result<Vec<(Declaration<'a>, Storage)>> {
        if !self.eat(b'(') {
            return Ok(Vec::new());
        }
        self.list(b')', |lexer| {
            let storage = match lexer.peek() {
                Token::Directive("param") => Storage::Parameter,
                Token::Directive("reg") => Storage::Register,
                _ => return lexer.unexpected("`.param` or `.reg`"),
            };
            lexer.take();
            Ok((lexer.declaration()?, storage))
        })
    }

    pub(crate) fn signature(&mut self) -> Result<Signature<'a>> {
        let (results, name, parameters) = (self.parameters()?, self.word()?, self.parameters()?);
        let mut signature = Signature { name, results, parameters, most_threads: None, required_threads: None };
        while let Token::Directive(directive) = self.peek() {
            self.take();
            let mut sizes = [1; 3];
            for size in &mut sizes {
                if matches!(self.peek(), Token::Number(_)) {
                    *size = self.integer()? as u32;
                    self.eat(b',');
                }
            }
            match directive {
                "maxntid" => signature.most_threads = Some(sizes),
                "reqntid" => signature.required_threads = Some(sizes),
                "noreturn" | "maxnreg" | "minnctapersm" | "maxnctapersm" | "maxclusterrank" => {}
                "pragma" => self.skip_statement(),
                _ => return Err(format!("functions with `.{directive}` are not implemented")),
            }
        }
        Ok(signature)
    }
}

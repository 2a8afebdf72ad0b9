//! Reads the declarations of texts, and skips the bodies of their functions.

use super::{Body, Builtin, Function, Global, Header, Kernel, LinkError, Program, Shared, Source, Strength, Symbol};
use super::{Variable, initial};
use crate::syntax::{self, Declaration, Lexer, Signature, Token};
use std::ops::Range;
use std::sync::OnceLock;

const BUILTINS: [(&str, Builtin); 4] = [
    ("vprintf", Builtin::Printf),
    ("malloc", Builtin::Malloc),
    ("free", Builtin::Free),
    ("__assertfail", Builtin::AssertFail),
];

/// More than any GPU has, and little enough that sums cannot overflow.
const MOST_SHARED_BYTES: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Linkage {
    Private,
    Extern,
    Weak,
    Common,
    Visible,
}

struct Reader<'a> {
    program: &'a mut Program,
    index: usize,
    text: &'a str,
    lexer: Lexer<'a>,
    /// The linkage of each function that has been declared and not defined, which an alias of that name takes.
    prototypes: Vec<(&'a str, Linkage)>,
    aliases: Vec<(&'a str, &'a str)>,
    duplicate: Option<&'a str>,
}

impl Program {
    /// Reads the declarations of `texts` and resolves their symbols. A NUL counts as the end of a line, as in a cubin.
    pub fn link(mut texts: Vec<String>) -> Result<Self, LinkError> {
        let mut program = Self::default();
        for (name, builtin) in BUILTINS {
            program.visible.insert(name.into(), (Symbol::Function(program.functions.len()), Strength::Fallback));
            program.functions.push(Function { name: name.into(), body: Body::Builtin(builtin) });
        }
        for (index, text) in texts.iter_mut().enumerate() {
            if text.contains('\0') {
                *text = text.replace('\0', "\n");
            }
            program.read(index, text)?;
        }
        Ok(Self { texts, ..program })
    }

    fn read(&mut self, index: usize, text: &str) -> Result<(), LinkError> {
        let mut lexer = Lexer::new(text, 0);
        self.headers.push(header(&mut lexer).ok_or(LinkError::NotPtx { text: index })?);
        self.private.push(Default::default());
        let (prototypes, aliases) = Default::default();
        let mut reader = Reader { program: self, index, text, lexer, prototypes, aliases, duplicate: None };
        reader.read().map_err(|message| {
            let (line, _) = syntax::line_at(text, reader.lexer.offset());
            LinkError::Syntax { text: index, line, message }
        })?;
        reader.duplicate.map_or(Ok(()), |name| Err(LinkError::Duplicate(name.into())))
    }
}

fn header(lexer: &mut Lexer) -> Option<Header> {
    let tokens = [(); 4].map(|()| lexer.take());
    let [Token::Directive("version"), Token::Number(version), Token::Directive("target"), Token::Word(target)] = tokens
    else {
        return None;
    };
    while lexer.eat(b',') {
        lexer.take();
    }
    let (major, minor) = version.split_once('.')?;
    let target = target.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic).parse().ok()?;
    Some(Header { version: (major.parse().ok()?, minor.parse().ok()?), target })
}

impl<'a> Reader<'a> {
    fn read(&mut self) -> syntax::Result {
        while self.lexer.peek() != Token::End {
            self.statement(Linkage::Private)?;
        }
        for (alias, target) in std::mem::take(&mut self.aliases) {
            let prototype = self.prototypes.iter().find(|(name, _)| *name == alias);
            let linkage = prototype.map_or(Linkage::Private, |(_, linkage)| *linkage);
            self.define(alias, self.program.find(self.index, target), linkage, 0);
        }
        Ok(())
    }

    fn statement(&mut self, linkage: Linkage) -> syntax::Result {
        let Token::Directive(directive) = self.lexer.peek() else { return self.lexer.unexpected("a directive") };
        self.lexer.take();
        match directive {
            "extern" | "weak" | "common" | "visible" if linkage != Linkage::Private => {
                return Err("a declaration has two linkages".into());
            }
            "extern" => self.statement(Linkage::Extern)?,
            "weak" => self.statement(Linkage::Weak)?,
            "common" => self.statement(Linkage::Common)?,
            "visible" => self.statement(Linkage::Visible)?,
            "func" => self.function(linkage, |_| None)?,
            "entry" => self.function(linkage, |signature| Some(kernel(signature)))?,
            "global" | "const" => self.variable(linkage)?,
            "shared" => self.shared(linkage)?,
            "alias" => {
                let alias = self.lexer.word()?;
                self.lexer.expect(b',')?;
                self.aliases.push((alias, self.lexer.word()?));
                self.lexer.expect(b';')?;
            }
            "address_size" if self.lexer.integer()? == 64 => {}
            "file" | "loc" => self.lexer.skip_location(),
            "pragma" => self.lexer.skip_statement(),
            "section" => {
                self.lexer.take();
                self.lexer.skip_braces()?;
            }
            _ => return Err(format!("this use of `.{directive}` is not implemented")),
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, symbol: Symbol, linkage: Linkage, size: u64) {
        match linkage {
            Linkage::Private => {
                if self.program.private[self.index].insert(name.into(), symbol).is_some() {
                    self.duplicate = Some(name);
                }
            }
            Linkage::Weak => self.offer(name, symbol, Strength::Weak),
            Linkage::Common => self.offer(name, symbol, Strength::Common(size)),
            Linkage::Extern | Linkage::Visible => self.offer(name, symbol, Strength::Strong),
        }
    }

    fn offer(&mut self, name: &'a str, symbol: Symbol, strength: Strength) {
        match self.program.visible.get_mut(name) {
            Some((_, Strength::Strong)) if strength == Strength::Strong => self.duplicate = Some(name),
            Some(held) if strength > held.1 => *held = (symbol, strength),
            Some(_) => {}
            None => drop(self.program.visible.insert(name.into(), (symbol, strength))),
        }
    }

    fn function(&mut self, linkage: Linkage, kernel: fn(&Signature) -> Option<Kernel>) -> syntax::Result {
        let start = self.lexer.offset();
        let signature = self.lexer.signature()?;
        let name = signature.name;
        if self.lexer.eat(b';') {
            self.prototypes.push((name, linkage));
            match linkage {
                Linkage::Weak => self.offer(name, Symbol::Absent, Strength::Fallback),
                Linkage::Private => {}
                _ => self.offer(name, Symbol::Undefined, Strength::Declared),
            }
            return Ok(());
        }
        let range = start..self.lexer.skip_braces()?;
        let shared = self.shared_inside(range.clone())?;
        let source =
            Source { text: self.index, range, kernel: kernel(&signature), shared, references: OnceLock::new() };
        self.define(name, Symbol::Function(self.program.functions.len()), linkage, 0);
        self.program.functions.push(Function { name: name.into(), body: Body::Source(source) });
        Ok(())
    }

    /// LLVM moves a shared variable into the only function that uses it.
    fn shared_inside(&mut self, body: Range<usize>) -> syntax::Result<Vec<(Box<str>, Symbol)>> {
        let (text, mut found) = (&self.text[..body.end], Vec::new());
        let windows = text.as_bytes()[body.start..].array_windows().enumerate();
        for (distance, _) in windows.filter(|(_, bytes)| *bytes == b".shared") {
            let at = body.start + distance;
            if text[..at].trim_end_matches([' ', '\t']).ends_with(['\n', ';', '{', '}']) {
                let declaration = Lexer::new(text, at + ".shared".len()).declaration()?;
                found.push((declaration.name.into(), self.add_shared(declaration)?));
            }
        }
        Ok(found)
    }

    fn add_shared(&mut self, declaration: Declaration) -> syntax::Result<Symbol> {
        let (size, alignment) = (declaration.size(), declaration.alignment);
        if size.max(alignment) > MOST_SHARED_BYTES {
            return Err(format!("`{}` is too large for shared memory", declaration.name));
        }
        self.program.shared.push(Shared { size, alignment });
        Ok(Symbol::Shared(self.program.shared.len() - 1))
    }

    fn shared(&mut self, linkage: Linkage) -> syntax::Result {
        let declaration = self.lexer.declaration()?;
        match (linkage, declaration.length) {
            (Linkage::Extern, 0) => self.offer(declaration.name, Symbol::DynamicShared, Strength::Fallback),
            (Linkage::Extern, _) => self.offer(declaration.name, Symbol::Undefined, Strength::Declared),
            _ => {
                let symbol = self.add_shared(declaration)?;
                self.define(declaration.name, symbol, linkage, declaration.size());
            }
        }
        self.lexer.expect(b';')
    }

    fn variable(&mut self, linkage: Linkage) -> syntax::Result {
        let mut declaration = self.lexer.declaration()?;
        let Declaration { name, element, alignment, .. } = declaration;
        let initializer = self.lexer.eat(b'=').then(|| self.lexer.offset());
        if initializer.is_none() {
            self.lexer.expect(b';')?;
        } else if declaration.length == 0 {
            declaration.length = (initial::values(&mut self.lexer)?.len() as u64).div_ceil(declaration.width);
        } else {
            self.lexer.skip_statement();
        }
        if linkage == Linkage::Extern {
            self.offer(name, Symbol::Undefined, Strength::Declared);
            return Ok(());
        }
        let size = declaration.size();
        self.define(name, Symbol::Variable(self.program.globals.len()), linkage, size);
        let variable = Variable { name: name.into(), size, alignment, is_visible: linkage != Linkage::Private };
        self.program.globals.push(Global { variable, text: self.index, element, initializer });
        Ok(())
    }
}

fn kernel(signature: &Signature) -> Kernel {
    let mut end = 0_usize;
    let place = |(parameter, _): &(Declaration, _)| {
        let start = end.next_multiple_of(parameter.alignment as usize);
        end = start + parameter.size() as usize;
        start..end
    };
    Kernel {
        name: signature.name.into(),
        parameters: signature.parameters.iter().map(place).collect(),
        max_threads: signature.most_threads.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul)),
        required_block: signature.required_threads,
    }
}

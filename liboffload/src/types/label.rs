//! Names of variables, for messages and listeners.

use std::fmt;

/// What a compiler said about a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// The variable or array section, as written in the source.
    pub name: String,
    /// Where it is declared, as `file:line`.
    pub declared_at: Option<String>,
}

/// A [`Variable`] in a front end's own encoding, which is decoded only when a message or listener needs it.
#[derive(Clone, Copy)]
pub struct Label {
    word: usize,
    decode: fn(usize) -> Option<Variable>,
}

impl Label {
    /// No name is known.
    pub const NONE: Self = Self::new(0, |_| None);

    /// A label that `decode` turns into a variable, for as long as a range is mapped under it.
    #[inline]
    pub const fn new(word: usize, decode: fn(usize) -> Option<Variable>) -> Self {
        Self { word, decode }
    }

    /// The word that the label was made from.
    pub const fn word(self) -> usize {
        self.word
    }

    /// A key for caches. Labels with the same one decode alike, for as long as both can be decoded.
    #[inline]
    pub fn identity(self) -> [usize; 2] {
        [self.word, self.decode as usize]
    }

    /// Decodes the label.
    pub fn variable(self) -> Option<Variable> {
        (self.decode)(self.word)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.variable() {
            Some(Variable { name, declared_at: Some(at) }) => write!(f, "'{name}' (declared at {at})"),
            Some(Variable { name, declared_at: None }) => write!(f, "'{name}'"),
            None => f.write_str("an unnamed variable"),
        }
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! A directive and its parts.

use std::ops::RangeInclusive;

/// Whose directive it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// `acc`
    OpenAcc,
    /// `omp`
    OpenMp,
}

/// How it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C or C++.
    C,
    /// Fortran, in either form.
    Fortran,
}

/// One directive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// OpenACC or OpenMP.
    pub model: Model,
    /// That of its file.
    pub language: Language,
    /// In lower case with single spaces, such as `enter data` or `target teams distribute`.
    pub name: String,
    /// In the order of the source.
    pub clauses: Vec<Clause>,
    /// From its first line to its last.
    pub lines: RangeInclusive<u32>,
}

/// One clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    /// In lower case. OpenACC's old names, such as `pcopy` and `present_or_copy`, become `copy` and so on.
    pub name: String,
    /// What comes before a list's colon, such as `always`, `to`, `mapper(id)` or a reduction's `+`. Fortran's are in lower case.
    pub modifiers: Vec<String>,
    /// Empty unless the clause maps, copies or privatises variables.
    pub items: Vec<Item>,
}

/// One list item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// As written, without needless spaces: `s->x[0:n]` or `S%x(1:n,:)`.
    pub text: String,
    /// That without its last subscripts: `s->x` or `S%x`.
    pub base: String,
    /// The variable and its members as debug information spells them, so in lower case for Fortran: `s.x` for both.
    pub path: String,
}

impl Model {
    pub(super) fn from_sentinel(word: &str) -> Option<Self> {
        match word {
            "acc" => Some(Self::OpenAcc),
            "omp" => Some(Self::OpenMp),
            _ => None,
        }
    }
}

impl Directive {
    /// Each list item with its clause, in the order of the source.
    pub fn items(&self) -> impl Iterator<Item = (&Clause, &Item)> {
        self.clauses.iter().flat_map(|clause| clause.items.iter().map(move |item| (clause, item)))
    }

    /// The words that would change its meaning if they were macros, in lower case for Fortran. Those in subscripts would not.
    pub(super) fn words(&self) -> Vec<&str> {
        let clauses = self.clauses.iter().flat_map(|clause| clause.modifiers.iter().chain([&clause.name]));
        let texts = clauses.chain([&self.name]).chain(self.items().map(|(_, item)| &item.path));
        texts.flat_map(|text| text.split([' ', '.', ':'])).collect()
    }
}

impl Item {
    /// The first part of its path.
    pub fn variable(&self) -> &str {
        self.path.split_once('.').map_or(&self.path, |(variable, _)| variable)
    }

    /// Whether it ends in subscripts, as a section or an element does.
    pub fn has_subscripts(&self) -> bool {
        self.text.len() > self.base.len()
    }
}

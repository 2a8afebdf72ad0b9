//! How OpenMP and OpenACC spell their clauses and directives, in C and in Fortran.

use super::ledger::Clause;
use offload_trace::Language;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What a clause copies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Motion {
    Both,
    To,
    From,
    Allocate,
    Release,
    /// It ends the mapping whatever its count.
    Delete,
    UpdateTo,
    UpdateFrom,
}

impl Motion {
    pub(super) fn of(uploads: bool, downloads: bool) -> Self {
        match (uploads, downloads) {
            (true, true) => Self::Both,
            (true, false) => Self::To,
            (false, true) => Self::From,
            (false, false) => Self::Allocate,
        }
    }
}

/// A directive's list items.
pub(super) type Items<'a> = BTreeMap<Motion, BTreeSet<&'a str>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Directive {
    Region,
    Enter,
    Update,
    Exit,
    Wait,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    C,
    FreeFortran,
    FixedFortran,
}

#[derive(Clone, Copy)]
pub(super) struct Spelling {
    language: Language,
    syntax: Syntax,
}

impl Spelling {
    pub(super) fn at(clause: &Clause) -> Self {
        let extension = clause.line.file.as_deref().and_then(|file| Path::new(file).extension()?.to_str());
        let syntax = match &*extension.unwrap_or_default().to_ascii_lowercase() {
            "f" | "for" | "fpp" | "ftn" => Syntax::FixedFortran,
            "f90" | "f95" | "f03" | "f08" | "f18" => Syntax::FreeFortran,
            _ => Syntax::C,
        };
        Self { language: clause.language, syntax }
    }

    pub(super) fn is_fortran(self) -> bool {
        self.syntax != Syntax::C
    }

    fn pick(self, openmp: &'static str, openacc: &'static str) -> &'static str {
        if self.language == Language::OpenAcc { openacc } else { openmp }
    }

    pub(super) fn clause(self, motion: Motion, items: &str) -> String {
        let start = match motion {
            Motion::Both => self.pick("map(tofrom: ", "copy("),
            Motion::To => self.pick("map(to: ", "copyin("),
            Motion::From => self.pick("map(from: ", "copyout("),
            Motion::Allocate => self.pick("map(alloc: ", "create("),
            Motion::Release => self.pick("map(release: ", "delete("),
            Motion::Delete => self.pick("map(delete: ", "delete("),
            Motion::UpdateTo => self.pick("to(", "device("),
            Motion::UpdateFrom => self.pick("from(", "self("),
        };
        format!("{start}{items})")
    }

    fn sentinel(self) -> &'static str {
        match self.syntax {
            Syntax::C => self.pick("#pragma omp", "#pragma acc"),
            _ => self.pick("!$omp", "!$acc"),
        }
    }

    /// On one line.
    pub(super) fn directive(self, directive: Directive, items: &Items<'_>) -> String {
        let (name, last) = match directive {
            Directive::Region => (self.pick("target data", "data"), ""),
            Directive::Enter => (self.pick("target enter data", "enter data"), ""),
            // An exit with `finalize` may have ended the mapping. OpenMP's update then does nothing anyway.
            Directive::Update => (self.pick("target update", "update"), self.pick("", " if_present")),
            Directive::Exit => (self.pick("target exit data", "exit data"), self.pick("", " finalize")),
            Directive::Wait => (self.pick("taskwait", "wait"), ""),
        };
        let clause = |(&motion, items): (&Motion, &BTreeSet<&str>)| {
            format!(" {}", self.clause(motion, &Vec::from_iter(items.iter().copied()).join(", ")))
        };
        format!("{} {name}{}{last}", self.sentinel(), String::from_iter(items.iter().map(clause)))
    }

    /// The lines of `directive`, since Fortran limits their length.
    pub(super) fn lines(self, directive: &str) -> Vec<String> {
        let (width, end, mark) = match self.syntax {
            Syntax::C => return vec![directive.to_owned()],
            Syntax::FreeFortran => (100, "&", ""),
            Syntax::FixedFortran => (72, "", "&"),
        };
        let mut lines = vec![String::new()];
        for word in directive.split_inclusive([' ', '(', ',']) {
            let last = lines.last_mut().expect("there is a first line");
            if last.len() + word.len() > width {
                last.push_str(end);
                lines.push(format!("{}{mark} {word}", self.sentinel()));
            } else {
                last.push_str(word);
            }
        }
        lines
    }

    /// What follows a region's directive, and what ends the region.
    pub(super) fn region_ends(self) -> (Option<String>, String) {
        match self.syntax {
            Syntax::C => (Some("{".to_owned()), "}".to_owned()),
            _ => (None, format!("{} end {}", self.sentinel(), self.pick("target data", "data"))),
        }
    }
}

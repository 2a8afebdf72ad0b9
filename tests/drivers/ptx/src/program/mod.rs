//! Linked texts: their functions, variables and symbols, before anything has an address.

mod initial;
mod link;
mod reach;

pub(crate) use initial::Initial;

use crate::syntax::Type;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::OnceLock;
use thiserror::Error;

/// Why texts cannot be linked.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum LinkError {
    /// A text does not start with `.version` and `.target`.
    #[error("text {text} is not PTX")]
    NotPtx {
        /// Which text, from 0.
        text: usize,
    },
    /// A declaration cannot be read.
    #[error("line {line} of PTX text {text}: {message}")]
    Syntax {
        /// Which text, from 0.
        text: usize,
        /// Its line, from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
    /// Two definitions have this name, and neither is weak.
    #[error("`{0}` is defined twice")]
    Duplicate(String),
    /// A kernel uses this symbol, which no text defines.
    #[error("`{0}` is not defined")]
    Undefined(String),
}

/// The first directives of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The version of PTX.
    pub version: (u32, u32),
    /// The architecture: 90 for `sm_90` and `sm_90a`.
    pub target: u32,
}

/// Names a kernel of one [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId(pub(crate) usize);

/// Names a variable of one [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableId(pub(crate) usize);

/// An `.entry`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// Where each parameter lies in the bytes of the arguments.
    pub parameters: Vec<Range<usize>>,
    /// The product of `.maxntid`.
    pub max_threads: Option<u32>,
    /// `.reqntid`.
    pub required_block: Option<[u32; 3]>,
}

/// A definition in `.global` or `.const`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its symbol.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// In bytes.
    pub alignment: u64,
    /// Whether other texts can name it.
    pub is_visible: bool,
}

/// What a name stands for. The numbers index the program's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(usize),
    Variable(usize),
    Shared(usize),
    /// An `.extern .shared` array without a size.
    DynamicShared,
    /// Declared as weak and never defined, so its address is 0.
    Absent,
    Undefined,
}

/// A function that the driver supplies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Builtin {
    Printf,
    Malloc,
    Free,
    AssertFail,
}

/// A function's place in its text.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) text: usize,
    /// From the signature to the closing brace.
    pub(crate) range: Range<usize>,
    pub(crate) kernel: Option<Kernel>,
    /// The shared variables that it declares inside.
    shared: Vec<(Box<str>, Symbol)>,
    references: OnceLock<reach::References>,
}

#[derive(Debug)]
pub(crate) enum Body {
    Builtin(Builtin),
    Source(Source),
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: Box<str>,
    pub(crate) body: Body,
}

#[derive(Debug)]
struct Global {
    variable: Variable,
    text: usize,
    element: Type,
    /// Where its initial values start in the text.
    initializer: Option<usize>,
}

#[derive(Debug)]
struct Shared {
    size: u64,
    alignment: u64,
}

/// Which of two definitions of a name wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    /// What stands in if no text has a definition.
    Fallback,
    Weak,
    /// With its size, since the largest wins.
    Common(u64),
    Strong,
}

/// Several texts of PTX, linked. It has no addresses, so loads can share it.
#[derive(Debug, Default)]
pub struct Program {
    pub(crate) texts: Vec<String>,
    headers: Vec<Header>,
    pub(crate) functions: Vec<Function>,
    globals: Vec<Global>,
    shared: Vec<Shared>,
    visible: FxHashMap<Box<str>, (Symbol, Strength)>,
    /// For each text, the names that only it sees.
    private: Vec<FxHashMap<Box<str>, Symbol>>,
}

/// NVIDIA's GPUs keep the first bytes of a block's shared memory for themselves.
pub(crate) const FIRST_SHARED_ADDRESS: u64 = 1024;

impl Program {
    /// One for each text.
    pub fn headers(&self) -> &[Header] {
        &self.headers
    }

    /// All kernels, less the weak ones that another replaced.
    pub fn kernels(&self) -> impl Iterator<Item = (KernelId, &Kernel)> {
        (0..self.functions.len()).filter_map(|index| {
            let source = self.source(index)?;
            let kernel = source.kernel.as_ref()?;
            (self.find(source.text, &kernel.name) == Symbol::Function(index)).then_some((KernelId(index), kernel))
        })
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Option<(KernelId, &Kernel)> {
        self.named(name).find_map(|symbol| {
            let Symbol::Function(index) = symbol else { return None };
            Some((KernelId(index), self.source(index)?.kernel.as_ref()?))
        })
    }

    /// All variables, less the weak ones that another replaced.
    pub fn variables(&self) -> impl Iterator<Item = (VariableId, &Variable)> {
        let globals = self.globals.iter().enumerate();
        globals
            .filter(|(index, global)| self.find(global.text, &global.variable.name) == Symbol::Variable(*index))
            .map(|(index, global)| (VariableId(index), &global.variable))
    }

    /// The visible variable of this name, or else the first that only its own text sees.
    pub fn variable(&self, name: &str) -> Option<(VariableId, &Variable)> {
        self.named(name).find_map(|symbol| {
            let Symbol::Variable(index) = symbol else { return None };
            Some((VariableId(index), &self.globals[index].variable))
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = Symbol> {
        let visible = self.visible.get(name).map(|(symbol, _)| symbol);
        visible.into_iter().chain(self.private.iter().filter_map(move |names| names.get(name))).copied()
    }

    pub(crate) fn source(&self, function: usize) -> Option<&Source> {
        match &self.functions[function].body {
            Body::Source(source) => Some(source),
            Body::Builtin(_) => None,
        }
    }

    fn declared(&self, text: usize, name: &str) -> Option<Symbol> {
        self.private[text].get(name).or_else(|| self.visible.get(name).map(|(symbol, _)| symbol)).copied()
    }

    fn find(&self, text: usize, name: &str) -> Symbol {
        self.declared(text, name).unwrap_or(Symbol::Undefined)
    }

    /// What `name` means in a function, unless nothing declares it.
    pub(crate) fn find_in(&self, source: &Source, name: &str) -> Option<Symbol> {
        let own = source.shared.iter().find(|(own, _)| **own == *name);
        own.map(|(_, symbol)| *symbol).or_else(|| self.declared(source.text, name))
    }

    /// The address of each shared variable, and then that of dynamic shared memory. All kernels have the same layout,
    /// since they share the code of functions.
    pub(crate) fn shared_layout(&self) -> (Vec<u64>, u64) {
        let mut end = FIRST_SHARED_ADDRESS;
        let place = |shared: &Shared| {
            let start = end.next_multiple_of(shared.alignment);
            end = start + shared.size;
            start
        };
        (self.shared.iter().map(place).collect(), end.next_multiple_of(16))
    }
}

//! What a kernel can reach: all that it names, and all that those name in turn.

use super::{Initial, KernelId, LinkError, Program, Source, Symbol, VariableId};
use crate::syntax::{Lexer, Token};
use rustc_hash::FxHashSet;

#[derive(Debug, Default)]
pub(super) struct References {
    symbols: FxHashSet<Symbol>,
    first_undefined: Option<String>,
}

impl References {
    fn add(&mut self, name: &str, symbol: Symbol) {
        if symbol == Symbol::Undefined {
            self.first_undefined.get_or_insert_with(|| name.into());
        }
        self.symbols.insert(symbol);
    }

    fn merge(&mut self, other: &Self, fresh: &mut Vec<Symbol>) {
        fresh.extend(other.symbols.iter().filter(|symbol| self.symbols.insert(**symbol)));
        self.first_undefined = self.first_undefined.take().or_else(|| other.first_undefined.clone());
    }
}

impl Program {
    /// The bytes of the shared variables that a kernel can reach. This scans the functions that it can call.
    pub fn shared_bytes(&self, kernel: KernelId) -> u32 {
        if self.shared.is_empty() {
            return 0;
        }
        let reached = self.reach([kernel]).symbols;
        let used = self.shared.iter().enumerate().filter(|(index, _)| reached.contains(&Symbol::Shared(*index)));
        let bytes = used.fold(0_u64, |end, (_, shared)| end.next_multiple_of(shared.alignment) + shared.size);
        bytes.try_into().unwrap_or(u32::MAX)
    }

    /// Fails if a kernel can reach an undefined symbol. Without this check, the thread that uses one faults.
    pub fn check_references(&self) -> Result<(), LinkError> {
        let undefined = self.reach(self.kernels().map(|(id, _)| id)).first_undefined;
        undefined.map_or(Ok(()), |name| Err(LinkError::Undefined(name)))
    }

    fn reach(&self, kernels: impl IntoIterator<Item = KernelId>) -> References {
        let mut pending = Vec::from_iter(kernels.into_iter().map(|kernel| Symbol::Function(kernel.0)));
        let mut reached = References::default();
        while let Some(symbol) = pending.pop() {
            match symbol {
                Symbol::Function(index) => {
                    if let Some(source) = self.source(index) {
                        reached.merge(source.references.get_or_init(|| self.scan_function(source)), &mut pending);
                    }
                }
                Symbol::Variable(index) => reached.merge(&self.scan_variable(VariableId(index)), &mut pending),
                _ => {}
            }
        }
        reached
    }

    fn scan_function(&self, source: &Source) -> References {
        let mut lexer = Lexer::new(&self.texts[source.text][..source.range.end], source.range.start);
        let mut references = References::default();
        // An opcode may be spelt like a function, as `exit` is.
        let mut is_operand = false;
        loop {
            match lexer.take() {
                Token::End => return references,
                Token::Mark(b';' | b':') => is_operand = false,
                Token::Word(name) if name.starts_with('%') => {}
                Token::Word(name) if is_operand => {
                    if let Some(symbol) = self.find_in(source, name) {
                        references.add(name, symbol);
                    }
                }
                Token::Word(_) => is_operand = true,
                _ => {}
            }
        }
    }

    fn scan_variable(&self, variable: VariableId) -> References {
        let mut references = References::default();
        for value in self.initial(variable).into_iter().flat_map(|(_, values)| values) {
            if let Initial::Address { name, .. } = value {
                references.add(name, self.find_for(variable, name));
            }
        }
        references
    }
}

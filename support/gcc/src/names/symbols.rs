//! Variables that another file defines. The caller's debug information has no address for them, and in Fortran no entry.

use frontend::debug_info::{self, FileId};
use frontend::lock;
use frontend::sync::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// The addresses are those in the object's file.
#[derive(Default)]
pub(super) struct Symbols {
    /// By symbol. `None` if several files have such a static variable.
    plain: BTreeMap<String, Option<usize>>,
    /// By the name in the source, which several modules may have.
    pub(super) of_modules: BTreeMap<String, Vec<Range<usize>>>,
    /// The same names, with their sizes.
    pub(super) by_start: BTreeMap<usize, (String, usize)>,
}

impl Symbols {
    /// Those of the object that has `address`, and is loaded with `bias`.
    pub(super) fn of(address: usize, bias: usize) -> Arc<Self> {
        static ALL: Mutex<BTreeMap<FileId, Arc<Symbols>>> = Mutex::new(BTreeMap::new());
        let Some(file) = debug_info::file_at(address) else { return Arc::default() };
        let known = lock(&ALL).get(&file).cloned();
        known.unwrap_or_else(|| {
            let symbols = Arc::new(Self::read(address, bias));
            lock(&ALL).entry(file).or_insert(symbols).clone()
        })
    }

    fn read(address: usize, bias: usize) -> Self {
        let mut symbols = Self::default();
        for (symbol, loaded) in debug_info::static_variables(address) {
            let range = loaded.start - bias..loaded.end - bias;
            match symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
                // The compiler's own start with an underscore.
                Some((_, name)) if name.starts_with('_') => {}
                Some((_, name)) => {
                    symbols.of_modules.entry(name.to_owned()).or_default().push(range.clone());
                    symbols.by_start.insert(range.start, (name.to_owned(), range.len()));
                }
                None => {}
            }
            symbols.plain.entry(symbol).and_modify(|start| *start = None).or_insert(Some(range.start));
        }
        symbols
    }

    pub(super) fn address_of(&self, symbol: &str) -> Option<usize> {
        *self.plain.get(symbol)?
    }
}

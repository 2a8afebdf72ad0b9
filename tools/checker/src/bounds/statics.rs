//! Static variables, by the sizes of their symbols.

use super::{Extent, Fit};
use crate::finding::Severity;
use frontend::loader::{self, Object};
use frontend::sync::Mutex;
use frontend::{debug_info, lock};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// In any other section, the linker may have been asked to make one table of many variables.
const ORDINARY_SECTIONS: [&str; 7] = [".data", ".bss", ".rodata", ".data.rel.ro", ".ldata", ".lbss", ".lrodata"];

/// Sorted, and apart from each other.
type Variables = Vec<(String, Range<usize>)>;

pub(super) fn fit(section: &Range<usize>) -> Fit {
    let Some(object) = loader::object_at(section.start) else { return Fit::Unknown };
    let variables = variables_of(&object, section.start);
    let find = |address: usize| {
        let (symbol, addresses) = variables.get(variables.partition_point(|(_, own)| own.end <= address))?;
        let what = || format!("the static variable '{}'", source_name(symbol));
        addresses.contains(&address).then(|| Extent {
            addresses: addresses.clone(),
            what: what(),
            severity: Severity::Error,
        })
    };
    Fit::among(section, find)
}

fn variables_of(object: &Object, address: usize) -> Arc<Variables> {
    /// By the object's first address, with the loader's generation.
    type Known = FxHashMap<usize, (u64, Arc<Variables>)>;
    static KNOWN: Mutex<Option<Known>> = Mutex::new(None);
    let (start, generation) = (object.extent().start(), loader::generation(address));
    if let Some((_, known)) = lock(&KNOWN).get_or_insert_default().get(&start).filter(|(own, _)| *own == generation) {
        return known.clone();
    }
    let sections = ORDINARY_SECTIONS.iter().filter_map(|name| debug_info::section_addresses(address, name));
    let sections = Vec::from_iter(sections);
    let mut variables = debug_info::static_variables(address);
    variables.retain(|(_, own)| sections.iter().any(|section| section.contains(&own.start)));
    let variables = Arc::new(joined(variables));
    lock(&KNOWN).get_or_insert_default().insert(start, (generation, variables.clone()));
    variables
}

/// Symbols that overlap, such as aliases and merged constants, count as one, with the name of the first and largest.
fn joined(mut variables: Variables) -> Variables {
    variables.sort_by_key(|(_, addresses)| (addresses.start, std::cmp::Reverse(addresses.end)));
    variables.dedup_by(|(_, later), (_, earlier)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    variables
}

/// Less a Fortran module's prefix, and the number that gcc gives a function's variable.
fn source_name(symbol: &str) -> String {
    let symbol = symbol.split_once("_MOD_").map_or(symbol, |(_, name)| name);
    let numbered = symbol.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    offload_words::symbol(numbered.map_or(symbol, |(name, _)| name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_that_overlap_are_one_variable() {
        let named = |(name, addresses): (&str, Range<usize>)| (name.to_owned(), addresses);
        let symbols = [("head", 0..8), ("all", 0..64), ("tail", 32..80), ("next", 80..88)].map(named);
        assert_eq!(joined(symbols.into()), [("all", 0..80), ("next", 80..88)].map(named));
    }
}

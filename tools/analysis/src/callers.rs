//! The calls that led to a place, as far as they tell it apart.

use crate::run::{Process, Run};
use crate::words;
use offload_trace::{Site, SiteId};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Those of the standard library and of portability layers.
const NAMESPACES: [&str; 14] = [
    "std",
    "__gnu_cxx",
    "__pstl",
    "boost",
    "thrust",
    "Kokkos",
    "KokkosBlas",
    "KokkosSparse",
    "RAJA",
    "camp",
    "chai",
    "umpire",
    "alpaka",
    "yakl",
];
/// Parts of the paths of their headers and the system's. gcc gives no namespace to a template that takes a lambda.
const HEADERS: [&str; 11] = [
    "/usr/include/",
    "/usr/lib/gcc/",
    "/include/c++/",
    "/lib/clang/",
    "/include/boost/",
    "/include/thrust/",
    "/Kokkos_",
    "/include/RAJA/",
    "/include/camp/",
    "/include/alpaka/",
    "/YAKL_",
];

/// One call on a path. What is not known is empty.
#[non_exhaustive]
pub struct Frame<'a> {
    /// The source file's path.
    pub file: &'a str,
    /// The function's name, demangled.
    pub function: &'a str,
    /// The path of the executable or library.
    pub library: &'a str,
}

type Skip = Box<dyn Fn(&Frame<'_>) -> bool>;

/// Which callers are shown.
pub(crate) struct Shown {
    depth: usize,
    also_skip: Option<Skip>,
    /// Whether each place is skipped, by its process's index.
    known: RefCell<FxHashMap<(usize, SiteId), bool>>,
}

impl Default for Shown {
    fn default() -> Self {
        Self { depth: Run::SHOWN_CALLERS, also_skip: None, known: RefCell::default() }
    }
}

impl Run {
    /// How many callers a place is shown with, by default.
    pub const SHOWN_CALLERS: usize = 3;

    /// Shows up to `depth` callers of each place, without those of well-known libraries and those that `skip` chooses.
    /// Places whose callers then look alike are one.
    pub fn show_callers(&mut self, depth: usize, skip: impl Fn(&Frame<'_>) -> bool + 'static) {
        self.shown_callers = Shown { depth, also_skip: Some(Box::new(skip)), known: RefCell::default() };
    }

    /// Whether any place has a caller.
    pub fn has_callers(&self) -> bool {
        let mut traces = self.processes().map(Process::trace);
        traces.any(|trace| (1..=trace.sites().len() as u32).any(|site| trace.caller(SiteId(site)).is_some()))
    }
}

impl<'a> Process<'a> {
    /// The innermost is first. There are none unless they were recorded.
    pub(crate) fn callers(self, site: SiteId) -> Vec<&'a Site> {
        let path = std::iter::successors(self.trace().caller(site), |&caller| self.trace().caller(caller));
        let shown = path.filter_map(|id| self.site(id).filter(|caller| !self.skips(id, caller)));
        shown.take(self.run.shown_callers.depth).collect()
    }

    fn skips(self, id: SiteId, site: &Site) -> bool {
        let Shown { also_skip, known, .. } = &self.run.shown_callers;
        *known.borrow_mut().entry((self.index, id)).or_insert_with(|| {
            // Without debug information, the file is an object and an offset.
            let file = if site.line == 0 { "" } else { &site.file };
            let (function, library) = (&words::symbol(&site.function), self.trace().object(id).unwrap_or_default());
            namespace(&site.function).is_some_and(|namespace| NAMESPACES.contains(&namespace))
                || HEADERS.iter().any(|part| file.contains(part))
                || also_skip.as_ref().is_some_and(|skip| skip(&Frame { file, function, library }))
        })
    }
}

/// The outermost one of a C++ function. It is read from the symbol, since a template's may be too long to demangle.
fn namespace(symbol: &str) -> Option<&str> {
    // Each further `Z` begins the function that a lambda is in.
    let name = symbol.strip_prefix("_Z")?.trim_start_matches('Z');
    let nested = name.strip_prefix('N').map(|rest| rest.trim_start_matches(['r', 'V', 'K', 'R', 'O']));
    if nested.unwrap_or(name).starts_with('S') {
        return Some("std");
    }
    let (length, rest) = nested?.split_at(nested?.find(|letter: char| !letter.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_gives_its_outermost_namespace() {
        for (symbol, expected) in [
            ("_ZN6Kokkos12parallel_forIZ4mainE3$_0EEvmT_", Some("Kokkos")),
            ("_ZZNK4RAJA4impl3runEvENKUliE_clEi", Some("RAJA")),
            ("_ZSt8for_eachIPiZ4mainE3$_0ET0_T_S3_S2_", Some("std")),
            ("_ZNKSt8functionIFvvEEclEv", Some("std")),
            ("_ZN9KokkosApp4stepEv", Some("KokkosApp")),
            ("_Z4stepN6Kokkos4ViewE", None),
            ("_ZZ4mainENK3$_0clEv", None),
            ("_ZN99short", None),
            ("main", None),
        ] {
            assert_eq!(namespace(symbol), expected, "{symbol}");
        }
    }
}

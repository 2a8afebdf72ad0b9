//! Places in the program, each decoded once and kept for as long as the process lasts.

use crate::debug_info::Symbolizer;
use crate::intern::intern;
use crate::loader;
use crate::sync::{Mutex, lock};
use host_process::cache::{CacheKey, DirectMapped};
use offload_plugin::{Location, Text};
use std::collections::BTreeMap;

/// For work that no line of the program asked for.
pub(super) static NOWHERE: Location = Location::new(Text::new(c"the runtime"), 0);

/// What a compiler or debug information says of a call. A part that is not known is empty, or 0.
#[derive(Default)]
#[expect(missing_docs, reason = "the names are enough")]
pub struct Source {
    pub file: String,
    pub function: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    return_address: usize,
    encoded: usize,
    /// Another library may come to have a call at the same address.
    generation: u64,
}

impl CacheKey for Key {
    #[inline]
    fn slot(self) -> usize {
        self.return_address ^ self.return_address >> 6 ^ self.encoded >> 3
    }
}

/// The location of the call that returns to `return_address`. `encoded` is the address of the position that the compiler
/// passed, or 0; an optimiser may have merged calls that differ only in that. `decode` runs once for each pair.
#[inline]
pub fn location(return_address: usize, encoded: usize, decode: impl FnOnce() -> Source) -> &'static Location {
    const UNUSED: Key = Key { return_address: 0, encoded: 0, generation: 0 };
    thread_local! {
        static RECENT: DirectMapped<Key, &'static Location, 64> = const { DirectMapped::filled_with(UNUSED, &NOWHERE) };
    }
    if return_address == 0 {
        return &NOWHERE;
    }
    let key = Key { return_address, encoded, generation: loader::generation(return_address) };
    RECENT.with(|recent| recent.get_or_insert_with(key, || shared(key, decode)))
}

/// The location of a call that comes with no position, from debug information.
pub fn location_of_call(return_address: usize) -> &'static Location {
    static SYMBOLIZER: Symbolizer = Symbolizer::new();
    location(return_address, 0, || {
        // One byte back is still inside the call.
        let place = SYMBOLIZER.place(return_address - 1);
        let (file, line) = place.file.zip(place.line).unwrap_or_default();
        Source { file, line, function: place.function.unwrap_or_default(), column: 0 }
    })
}

#[inline(never)]
fn shared(key: Key, decode: impl FnOnce() -> Source) -> &'static Location {
    /// With the generation in which each was last decoded.
    type ByCall = BTreeMap<[usize; 2], (u64, &'static Location)>;
    static KNOWN: Mutex<ByCall> = Mutex::new(BTreeMap::new());
    let call = [key.return_address, key.encoded];
    let known = lock(&KNOWN).get(&call).copied();
    if let Some((_, location)) = known.filter(|&(generation, _)| generation == key.generation) {
        return location;
    }
    let location = keep(describe(key.return_address, &decode()));
    lock(&KNOWN).insert(call, (key.generation, location));
    location
}

/// Equal locations share one copy, so loading a library again and again takes no more memory.
fn keep(location: Location) -> &'static Location {
    static KEPT: Mutex<BTreeMap<[usize; 4], &Location>> = Mutex::new(BTreeMap::new());
    let Location { return_address, text, function, column, .. } = location;
    // The strings are interned.
    let contents = [return_address, text.as_ptr().addr(), function.as_ptr().addr(), column as usize];
    lock(&KEPT).entry(contents).or_insert_with(|| Box::leak(Box::new(location)))
}

fn describe(return_address: usize, source: &Source) -> Location {
    let Source { file, function, line, column } = source;
    let text = if file.is_empty() { loader::describe(return_address - 1) } else { format!("{file}:{line}") };
    let mut location = Location::new(Text::new(intern(&text)), return_address);
    [location.file, location.function] = [file, function].map(|text| (!text.is_empty()).then(|| intern(text)).into());
    (location.line, location.column) = (*line, *column);
    location
}

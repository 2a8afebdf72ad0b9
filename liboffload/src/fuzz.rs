//! Damaged inputs for the tests of parsers. `PROPTEST_CASES` says how many to try.

use proptest::prelude::*;
use proptest::sample::Index;

/// A small shared library, with some bytes of its headers and tables overwritten, and perhaps cut short.
pub(crate) fn damaged_elf() -> impl Strategy<Value = Vec<u8>> {
    let whole = std::fs::read(format!("/usr/lib/{}-linux-gnu/libdl.so.2", std::env::consts::ARCH)).unwrap();
    // The headers are at the start, and the section table at the end.
    let place = prop_oneof![0..64isize, 0..2048isize, -2048..0isize];
    let value = prop_oneof![any::<u8>(), Just(0xff), Just(0)];
    let edits = prop::collection::vec((place, value, 1..9usize), 0..6);
    (edits, prop::option::weighted(0.2, any::<Index>())).prop_map(move |(edits, cut)| {
        let (mut bytes, len) = (whole.clone(), whole.len());
        for (place, value, count) in edits {
            bytes.iter_mut().skip(place.rem_euclid(len as isize) as usize).take(count).for_each(|byte| *byte = value);
        }
        bytes.truncate(cut.map_or(len, |cut| cut.index(len)));
        bytes
    })
}

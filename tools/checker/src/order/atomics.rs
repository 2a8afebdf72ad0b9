//! Tells an atomic update from other reads.

use liboffload::isolated::CodePlace;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment, ReadCache};

/// Whether the instruction is one, or the load before a loop that compares and swaps.
pub(crate) fn is_atomic_update(place: CodePlace<'_>) -> bool {
    const LOOP_BYTES: u64 = 96;
    let Ok(file) = std::fs::File::open(place.image).map(ReadCache::new) else { return false };
    let Ok(image) = ElfFile64::<Endianness, _>::parse(&file) else { return false };
    let start = place.offset as u64;
    image.segments().any(|segment| {
        let length = LOOP_BYTES.min((segment.address() + segment.size()).saturating_sub(start));
        segment.data_range(start, length).ok().flatten().is_some_and(offload_isolated::decode::has_atomic_update)
    })
}

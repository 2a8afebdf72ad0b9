//! The metadata of an AMD image, which is MessagePack in a note.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use std::borrow::Cow;
use std::ops::Range;

/// A key and its value. Each string starts with a byte that has its length, so no other text can match.
const KINDS_THAT_HIP_RUNS: [&[u8]; 2] = [b"\xa5.kind\xa4init", b"\xa5.kind\xa4fini"];
/// HIP takes a kernel of any other kind for an ordinary one.
const ORDINARY_KIND: &[u8] = b"\xa5.kind\xa4none";
const USES_DYNAMIC_STACK: &[u8] = b"\xb3.uses_dynamic_stack\xc3";

/// The image, changed so that HIP leaves its constructors and destructors to be launched like other kernels.
///
/// HIP would run the constructors as it loads the image, when they cannot yet know their device.
pub(crate) fn without_automatic_kernels(image: &[u8]) -> Cow<'_, [u8]> {
    let mut changed = Cow::Borrowed(image);
    for found in KINDS_THAT_HIP_RUNS.into_iter().filter_map(|kind| find(image, kind)) {
        changed.to_mut()[found].copy_from_slice(ORDINARY_KIND);
    }
    changed
}

/// Whether the compiler could not tell how much stack some kernel needs, as with recursion or a call through a pointer.
pub(crate) fn has_dynamic_stack(image: &[u8]) -> bool {
    find(image, USES_DYNAMIC_STACK).is_some()
}

/// Where `bytes` are in the metadata. `None` for any other kind of image.
fn find(image: &[u8], bytes: &[u8]) -> Option<Range<usize>> {
    let file = ElfFile64::<LittleEndian>::parse(image)
        .ok()
        .filter(|file| file.elf_header().e_machine.get(LittleEndian) == object::elf::EM_AMDGPU)?;
    let notes = file.section_by_name(".note")?;
    let start =
        notes.file_range()?.0 as usize + notes.data().ok()?.windows(bytes.len()).position(|each| each == bytes)?;
    Some(start..start + bytes.len())
}

//! The offload binaries in which clang wraps device images, and the ELF section that holds them.

use super::error::AbiError;
use crate::library::{IMAGE_SECTIONS, ImageSection};

#[linkme::distributed_slice(IMAGE_SECTIONS)]
static SECTION: ImageSection = ImageSection { name: ".llvm.offloading", images: images_in_section };

const MARK: &[u8] = &[0x10, 0xff, 0x10, 0xad];
const COMPRESSED_BUNDLE_MARK: &[u8] = b"CCOB";

/// The header has the mark, a 32-bit version, and these words. Offsets count from the header.
const BINARY_BYTES: usize = 8;
const ENTRIES_OFFSET: usize = 16;
/// Version 1 has one entry, and its size here.
const ENTRY_COUNT: usize = 24;

/// An entry ends with these words.
const IMAGE_OFFSET: usize = 24;
const IMAGE_BYTES: usize = 32;
const ENTRY_BYTES: usize = 40;

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(usize::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The images in `code`, which is an offload binary or else an image itself. A damaged entry gives none.
pub(super) fn unwrap(code: &[u8]) -> Result<Vec<&[u8]>, AbiError> {
    if code.starts_with(COMPRESSED_BUNDLE_MARK) {
        return Err(AbiError::CompressedBundle);
    }
    let Some(&version) = code.strip_prefix(MARK).and_then(<[u8]>::first_chunk) else { return Ok(vec![code]) };
    let count = match u32::from_le_bytes(version) {
        1 => 1,
        2 => word(code, ENTRY_COUNT).unwrap_or(0),
        version => return Err(AbiError::UnknownBinaryVersion(version)),
    };
    let entries = word(code, ENTRIES_OFFSET).and_then(|offset| code.get(offset..)).unwrap_or_default();
    let image = |entry| code.get(word(entry, IMAGE_OFFSET)?..)?.get(..word(entry, IMAGE_BYTES)?);
    // An entry without an image only describes the others.
    Ok(entries.chunks_exact(ENTRY_BYTES).take(count).filter_map(image).filter(|image| !image.is_empty()).collect())
}

/// What cannot be read is reported when its library registers.
fn images_in_section(mut section: &[u8]) -> Vec<&[u8]> {
    let mut images = Vec::new();
    while let Some(start) = section.windows(MARK.len()).position(|window| window == MARK)
        && let Some(bytes) = word(section, start + BINARY_BYTES)
        && let Some((binary, rest)) = section[start..].split_at_checked(bytes.max(BINARY_BYTES))
    {
        images.extend(unwrap(binary).unwrap_or_default());
        section = rest;
    }
    images
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use proptest::prelude::*;

    fn header(version: u8, words: [usize; 3]) -> Vec<u8> {
        [MARK, &[version, 0, 0, 0], words.map(usize::to_le_bytes).as_flattened()].concat()
    }

    /// Version 1 if it can be.
    fn binary(images: &[Vec<u8>]) -> Vec<u8> {
        let mut offset = 32 + 40 * images.len();
        let mut entries = Vec::new();
        for image in images {
            entries.extend([0x1_0001, 0, 0, offset, image.len()].map(usize::to_le_bytes).concat());
            offset += image.len();
        }
        let (version, last) = if images.len() == 1 { (1, 40) } else { (2, images.len()) };
        [header(version, [offset, 32, last]), entries, images.concat()].concat()
    }

    fn piece() -> impl Strategy<Value = Vec<u8>> {
        let number = || prop_oneof![4 => 0..120usize, 1 => any::<usize>()];
        prop_oneof![
            (0..4u8, [number(), number(), number()]).prop_map(|(version, words)| header(version, words)),
            number().prop_map(|word| word.to_le_bytes().to_vec()),
            prop::collection::vec(any::<u8>(), 1..20),
        ]
    }

    /// An image may itself contain what looks like a header.
    fn images() -> impl Strategy<Value = Vec<Vec<u8>>> {
        prop::collection::vec(prop::collection::vec(piece(), 1..4).prop_map(|pieces| pieces.concat()), 0..4)
    }

    #[test]
    fn what_may_be_compressed_is_refused() {
        assert!(matches!(unwrap(&header(3, [32, 0, 0])), Err(AbiError::UnknownBinaryVersion(3))));
        assert!(matches!(unwrap(b"CCOB\x03\0\x01\0"), Err(AbiError::CompressedBundle)));
    }

    proptest! {
        #[test]
        fn images_come_back_as_they_were_embedded(all in prop::collection::vec((images(), 0..8usize), 0..5)) {
            let section = Vec::from_iter(all.iter().flat_map(|(images, padding)| [vec![0; *padding], binary(images)].concat()));
            assert_eq!(images_in_section(&section), Vec::from_iter(all.iter().flat_map(|(images, _)| images)));
        }

        #[test]
        fn any_section_gives_only_its_own_bytes(pieces in prop::collection::vec(piece(), 0..24)) {
            let section = pieces.concat();
            let is_inside = |image: &&[u8]| section.as_ptr_range().contains(&image.as_ptr());
            assert!(images_in_section(&section).iter().all(is_inside));
        }
    }
}

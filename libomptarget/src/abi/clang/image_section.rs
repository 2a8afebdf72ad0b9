//! The ELF section in which clang embeds a library's device images.

use crate::library::{IMAGE_SECTIONS, ImageSection};

#[linkme::distributed_slice(IMAGE_SECTIONS)]
static SECTION: ImageSection = ImageSection { name: ".llvm.offloading", images: unwrap_images };

/// clang wraps each image in a header that has a mark, a version and the size of the whole.
fn unwrap_images(mut section: &[u8]) -> Vec<&[u8]> {
    const MARK: &[u8] = &[0x10, 0xff, 0x10, 0xad];
    let mut images = Vec::new();
    while let Some(start) = section.windows(MARK.len()).position(|window| window == MARK)
        && let Some(size) = section[start..].get(8..).and_then(<[u8]>::first_chunk)
        && let Some((wrapped, rest)) = section[start..].split_at_checked(usize::from_le_bytes(*size).max(MARK.len()))
    {
        images.extend(wrapped.windows(4).position(|window| window == b"\x7fELF").map(|image| &wrapped[image..]));
        section = rest;
    }
    images
}

#[cfg(test)]
mod fuzz {
    use proptest::prelude::*;

    fn header(size: u64) -> Vec<u8> {
        [&[0x10, 0xff, 0x10, 0xad, 1, 0, 0, 0], &size.to_le_bytes()[..]].concat()
    }

    fn piece() -> impl Strategy<Value = Vec<u8>> {
        let header = prop_oneof![0..80u64, any::<u64>()].prop_map(header);
        prop_oneof![header, Just(b"\x7fELF".to_vec()), prop::collection::vec(any::<u8>(), 0..20)]
    }

    /// An image, the description that comes between it and its header, and the padding before that header.
    fn embedded() -> impl Strategy<Value = (Vec<u8>, String, usize)> {
        // An image may itself contain what looks like a header.
        let image = prop::collection::vec(piece(), 0..4).prop_map(|rest| [b"\x7fELF", &rest.concat()[..]].concat());
        (image, "[a-z_0-9]{0,24}", 0..8usize)
    }

    proptest! {
        #[test]
        fn images_come_back_as_they_were_embedded(all in prop::collection::vec(embedded(), 0..5)) {
            let mut section = Vec::new();
            for (image, description, padding) in &all {
                section.resize(section.len() + padding, 0);
                section.extend(header((16 + description.len() + image.len()) as u64));
                section.extend(description.bytes().chain(image.iter().copied()));
            }
            assert_eq!(super::unwrap_images(&section), Vec::from_iter(all.iter().map(|(image, ..)| &image[..])));
        }

        #[test]
        fn images_are_disjoint_and_start_as_elf_does(pieces in prop::collection::vec(piece(), 0..12)) {
            let section = pieces.concat();
            let images = super::unwrap_images(&section);
            assert!(images.iter().all(|image| image.starts_with(b"\x7fELF")));
            assert!(images.windows(2).all(|pair| pair[0].as_ptr_range().end <= pair[1].as_ptr()));
        }
    }
}

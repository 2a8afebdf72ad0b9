//! Which clang built a library, for what its calls do not say themselves.
//!
//! Each compiler leaves its name and version in the `.comment` section, and the linker keeps all the different ones.

use super::error::AbiError;
use crate::error::Result;
use crate::gpu::Symbols;
use crate::library::LIBRARIES;
use arc_swap::ArcSwapOption;
use frontend::loader;
use frontend::snapshot::Map;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use std::sync::Arc;

const NEWEST_CLANG: u32 = 23;
const COMMENT: &str = ".comment";

/// The versions of clang that encode their calls alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Generation {
    UpTo22,
    Clang23,
}

/// Of the images of the library at `address`. `None` if they were built by both generations, or do not say.
///
/// It fails for a newer clang, whose calls may look the same and mean something else.
pub(super) fn generation_of_images(address: usize, images: &[&[u8]]) -> Result<Option<Generation>, AbiError> {
    // NVIDIA's assembler does not keep clang's name.
    let is_named = images.iter().any(|image| generations_in(comment_of(image)).next().is_some());
    let object = if is_named { None } else { loader::object_at(address) };
    common_generation(images, object.as_ref())
}

/// Of the code at `address`. `None` if its executable or library was built by both generations, or does not say.
pub(super) fn generation_at(address: usize) -> Result<Option<Generation>> {
    /// By address, with a number that changes when another library may have come there.
    static KNOWN: ArcSwapOption<Map<usize, (u64, Option<Generation>)>> = ArcSwapOption::const_empty();
    let unloads = loader::generation(address);
    if let Some(&(then, generation)) = KNOWN.load().as_ref().and_then(|known| known.get(&address))
        && then == unloads
    {
        return Ok(generation);
    }
    let generation = find_generation(address)?;
    KNOWN.rcu(|known| {
        Some(Arc::new(known.as_deref().cloned().unwrap_or_default().insert(address, (unloads, generation)).0))
    });
    Ok(generation)
}

/// Stripping may remove the file's own section but not those in its images. They in turn lack an archive's member that
/// has no device code.
#[cold]
fn find_generation(address: usize) -> Result<Option<Generation>> {
    let Some(object) = loader::object_at(address) else { return Ok(None) };
    let mut images = Vec::new();
    for library in LIBRARIES.within(object.extent()) {
        images.extend(library.contents.as_ref().map_err(Clone::clone)?.images.iter().copied());
    }
    Ok(common_generation(&images, Some(&object))?)
}

/// The one that the images and the object's file all name.
fn common_generation(images: &[&[u8]], object: Option<&loader::Object>) -> Result<Option<Generation>, AbiError> {
    let own = object.and_then(|object| object.section_in_file(COMMENT)).unwrap_or_default();
    let comments = images.iter().map(|image| comment_of(image)).chain([&*own]);
    let mut found = comments.flat_map(generations_in).collect::<Result<Vec<_>, _>>()?;
    if found.is_empty() {
        found.extend(images.iter().flat_map(|image| generations_of_gpu_kernels(image)));
    }
    Ok(found.first().copied().filter(|first| found.iter().all(|other| other == first)).flatten())
}

fn comment_of(image: &[u8]) -> &[u8] {
    let file = ElfFile64::<LittleEndian>::parse(image).ok();
    file.and_then(|file| file.section_by_name(COMMENT)?.data().ok()).unwrap_or_default()
}

/// One for each clang that the section names. `None` is for a snapshot from between the generations.
fn generations_in(comment: &[u8]) -> impl Iterator<Item = Result<Option<Generation>, AbiError>> {
    let version = |text: &[u8]| -> Option<(u32, u32)> {
        let (_, version) = str::from_utf8(text).ok()?.split_once("clang version ")?;
        let mut numbers = version.split(|character: char| !character.is_ascii_digit());
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    };
    comment.split(|&byte| byte == 0).filter_map(version).map(|version| match version {
        (..NEWEST_CLANG, _) => Ok(Some(Generation::UpTo22)),
        (NEWEST_CLANG, 0) => Ok(None),
        (NEWEST_CLANG, _) => Ok(Some(Generation::Clang23)),
        (major, _) => Err(AbiError::NewerCompiler(major)),
    })
}

/// clang 23 has made each kernel's environment a word shorter.
fn generations_of_gpu_kernels(image: &[u8]) -> Vec<Option<Generation>> {
    let generation = |environment: &[u8]| match environment.len() {
        48 => Some(Generation::UpTo22),
        40 => Some(Generation::Clang23),
        _ => None,
    };
    Symbols::read(image).kernel_environments().map(generation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_clangs_versions_count() {
        let comment = b"GCC: (Debian 12.2.0-14) 12.2.0\0Debian clang version 22.1.8 (1~deb12u1)\0Linker: LLD 24.1.0\0\
            clang version 23.1.3 (https://example.org 846d)\0AMD clang version 23.0.0git\0clang version 24.0.0git\0";
        let found = Vec::from_iter(generations_in(comment).map(|found| format!("{found:?}")));
        assert_eq!(found, ["Ok(Some(UpTo22))", "Ok(Some(Clang23))", "Ok(None)", "Err(NewerCompiler(24))"]);
    }
}

//! Finds the files that debug information was moved to, in the places where gdb looks. Each must prove that it belongs
//! to the object.

use super::sections::{self, Elf, Sections};
use crate::settings;
use object::Object;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The variable with more folders to search like `/usr/lib/debug`, separated by colons.
pub const DEBUG_FOLDERS: &str = "OFFLOAD_DEBUG_FOLDERS";

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

fn debug_folders() -> impl Iterator<Item = PathBuf> {
    let chosen = settings::paths(DEBUG_FOLDERS, b":").into_iter().map(|folder| as_path(folder.as_bytes()).to_owned());
    chosen.chain(["/usr/lib/debug".into()])
}

/// What `objcopy --only-keep-debug` took out of `elf`, which is at `path`, and where that is.
pub(super) fn debug_file(elf: &Elf<'_>, path: &Path) -> Option<(Sections, PathBuf)> {
    elf.build_id().ok().flatten().and_then(|id| with_build_id(id, None)).or_else(|| linked_file(elf, path))
}

/// The entries that `dwz` found `elf` to share with other objects.
pub(super) fn shared_file(elf: &Elf<'_>, path: &Path) -> Option<Sections> {
    let (name, id) = elf.gnu_debugaltlink().ok()??;
    // A link in a .build-id folder is not where the name is relative to.
    let named = path.canonicalize().ok().and_then(|path| Some(path.parent()?.join(as_path(name))));
    Some(with_build_id(id, named)?.0)
}

/// The .dwp file of the object at `path`. Its units are looked up by their ids, so those of another build are not found.
pub(super) fn package(path: &Path) -> Option<Sections> {
    Sections::open(&path.with_added_extension("dwp"))
}

/// Where a .dwo file may be: where it was written, or beside the object at `path`, if they were moved together.
pub(super) fn split_paths(path: &Path, build_folder: &Path, name: &Path) -> impl Iterator<Item = PathBuf> {
    let beside = |name: &OsStr| Some(path.parent()?.join(name));
    [Some(build_folder.join(name)), beside(name.as_os_str()), name.file_name().and_then(beside)].into_iter().flatten()
}

fn with_build_id(id: &[u8], likely: Option<PathBuf>) -> Option<(Sections, PathBuf)> {
    let (first, rest) = id.split_first()?;
    let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
    let listed = debug_folders().map(|folder| folder.join(format!(".build-id/{first:02x}/{rest}.debug")));
    likely.into_iter().chain(listed).find_map(|path| {
        let contents = sections::read(&path)?;
        let is_same_build = Elf::parse(&**contents).ok()?.build_id() == Ok(Some(id));
        Some((is_same_build.then(|| Sections::new(contents))??, path))
    })
}

fn linked_file(elf: &Elf<'_>, path: &Path) -> Option<(Sections, PathBuf)> {
    let ((name, checksum), folder) = (elf.gnu_debuglink().ok()??, path.parent()?);
    let mirrored = debug_folders().map(|root| root.join(folder.strip_prefix("/").unwrap_or(folder)));
    [folder.to_owned(), folder.join(".debug")].into_iter().chain(mirrored).find_map(|folder| {
        let path = folder.join(as_path(name));
        let contents = sections::read(&path).filter(|contents| crc32fast::hash(contents) == checksum)?;
        Some((Sections::new(contents)?, path))
    })
}

//! All the files that have one object's debug information.

use super::sections::{self, Contents, Dwarf, DwarfBytes, Elf, Sections};
use super::separate::{self, as_path};
use crate::sync::race_to_fill;
use gimli::DwoId;
use object::Object;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

/// Tells an object's file from all others, and from itself once it has been built again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
    modified: SystemTime,
}

impl FileId {
    pub(super) fn new(file: &Metadata) -> Option<Self> {
        Some(Self { device: file.dev(), inode: file.ino(), modified: file.modified().ok()? })
    }

    /// When the file was last written.
    pub fn modified(self) -> SystemTime {
        self.modified
    }
}

/// A file that is filled in when it is first needed.
type Lazy = OnceLock<Option<Sections>>;

pub(super) struct Files {
    pub(super) id: FileId,
    path: PathBuf,
    object: Sections,
    /// Takes the place of the object's own sections.
    debug_file: Option<Sections>,
    shared: Option<Sections>,
    package: Lazy,
    /// The .dwo file of each skeleton unit.
    split: BTreeMap<u64, Lazy>,
}

/// What a skeleton unit says of its split unit.
pub(super) struct SplitName<'a> {
    pub(super) id: DwoId,
    pub(super) build_folder: Option<DwarfBytes<'a>>,
    pub(super) name: Option<DwarfBytes<'a>>,
}

impl Files {
    pub(super) fn open(path: &Path) -> Option<Self> {
        Self::new(sections::read(path)?, path, FileId::new(&path.metadata().ok()?)?)
    }

    pub(super) fn new(contents: Contents, path: &Path, id: FileId) -> Option<Self> {
        let (object, path) = (Sections::new(contents)?, path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let found = if object.has_dwarf() { None } else { separate::debug_file(&object.elf()?, &path) };
        let (main, main_path) = found.as_ref().map_or((&object, &path), |(sections, path)| (sections, path));
        let shared = separate::shared_file(&main.elf()?, main_path);
        let split = split_ids(&main.dwarf()).map(|id| (id.0, Lazy::new())).collect();
        let debug_file = found.map(|(sections, _)| sections);
        Some(Self { id, path, object, debug_file, shared, package: Lazy::new(), split })
    }

    /// The file with the fullest symbol table.
    pub(super) fn with_symbols(&self) -> Option<Elf<'_>> {
        let kept = self.debug_file.as_ref().and_then(Sections::elf).filter(|elf| elf.symbol_table().is_some());
        kept.or_else(|| self.object.elf())
    }

    pub(super) fn dwarf(&self) -> Dwarf<'_> {
        let mut dwarf = self.debug_file.as_ref().unwrap_or(&self.object).dwarf();
        if let Some(shared) = &self.shared {
            dwarf.set_sup(shared.dwarf());
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        dwarf
    }

    /// Sections whose first unit is the split one.
    pub(super) fn split_dwarf<'a>(&'a self, split: &SplitName<'_>, parent: &Dwarf<'a>) -> Option<Dwarf<'a>> {
        let package = race_to_fill(&self.package, || separate::package(&self.path), |_| {});
        let packaged = package.as_ref().and_then(|file| file.package().ok()?.find_cu(split.id, parent).ok()?);
        packaged.filter(|dwarf| starts_with_unit(dwarf, split.id)).or_else(|| {
            let file = race_to_fill(self.split.get(&split.id.0)?, || self.open_split(split), |_| {});
            Some(file.as_ref()?.split_dwarf(parent))
        })
    }

    fn open_split(&self, split: &SplitName<'_>) -> Option<Sections> {
        let build_folder = as_path(split.build_folder.map_or(&[], |folder| folder.slice()));
        separate::split_paths(&self.path, build_folder, as_path(split.name?.slice()))
            .filter_map(|path| Sections::open(&path))
            .find(|file| starts_with_unit(&file.split_dwarf(&Dwarf::default()), split.id))
    }
}

/// The id is a checksum of the unit, so a file from another build has another.
fn starts_with_unit(dwarf: &Dwarf<'_>, id: DwoId) -> bool {
    let first = dwarf.units().next().ok().flatten().and_then(|header| dwarf.unit(header).ok());
    first.is_some_and(|unit| unit.dwo_id == Some(id))
}

fn split_ids(dwarf: &Dwarf<'_>) -> impl Iterator<Item = DwoId> {
    let mut headers = dwarf.units();
    std::iter::from_fn(move || headers.next().ok()?).filter_map(|header| match header.type_() {
        gimli::UnitType::Skeleton(id) => Some(id),
        // Before DWARF 5, it is an attribute.
        _ if header.version() < 5 => dwarf.unit(header).ok()?.dwo_id,
        _ => None,
    })
}

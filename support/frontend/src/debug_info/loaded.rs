//! The debug information of this process's objects, each opened once.

use super::files::{FileId, Files};
use super::lines::{Lines, SourcePlace};
use super::sections::Elf;
use super::units::Units;
use crate::loader::{self, MappedFile, Object};
use crate::sync::{Mutex, lock};
use object::{Object as _, ObjectSection};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(super) struct Opened {
    pub(super) files: Arc<Files>,
    lines: Mutex<Option<Lines>>,
    units: Mutex<Option<Arc<Units>>>,
}

struct Load {
    /// The loader's, when the object was last seen to be this one.
    generation: u64,
    opened: Option<Arc<Opened>>,
}

/// By the objects' first addresses.
static LOADS: Mutex<BTreeMap<usize, Load>> = Mutex::new(BTreeMap::new());

impl Opened {
    /// `None` if its file is gone, or is by now that of another build.
    pub(super) fn of(object: &Object) -> Option<Arc<Self>> {
        let start = object.extent().start();
        let generation = loader::generation(start);
        if let Some(load) = lock(&LOADS).get(&start).filter(|load| load.generation == generation) {
            return load.opened.clone();
        }
        // These ask the loader, so they come before the lock.
        let file = MappedFile::of(object).filter(|file| has_build_id_of(file, object) || file.is_source_of(object));
        let starts = BTreeSet::from_iter(loader::objects().iter().map(|object| object.extent().start()));

        let mut loads = lock(&LOADS);
        let opened = file.and_then(|file| {
            let id = FileId::new(file.metadata())?;
            let known = loads.values().filter_map(|load| load.opened.as_ref()).find(|known| known.files.id == id);
            known.cloned().or_else(|| Self::open(file, id))
        });
        loads.retain(|start, _| starts.contains(start));
        loads.insert(start, Load { generation, opened: opened.clone() });
        opened
    }

    fn open(file: MappedFile, id: FileId) -> Option<Arc<Self>> {
        let path = file.path().to_owned();
        let files = Arc::new(Files::new(Box::new(file), &path, id)?);
        Some(Arc::new(Self { files, lines: Mutex::new(None), units: Mutex::new(None) }))
    }

    pub(super) fn place(&self, address: u64) -> SourcePlace {
        lock(&self.lines).get_or_insert_with(|| Lines::of(self.files.clone())).place(address)
    }

    pub(super) fn inlined_places(&self, address: u64) -> Vec<SourcePlace> {
        lock(&self.lines).get_or_insert_with(|| Lines::of(self.files.clone())).inlined_places(address)
    }

    pub(super) fn units(&self) -> Arc<Units> {
        lock(&self.units).get_or_insert_with(|| Arc::new(Units::of(self.files.clone()))).clone()
    }
}

fn has_build_id_of(file: &MappedFile, object: &Object) -> bool {
    let note = Elf::parse(&**file).ok().and_then(|elf| {
        let section = elf.section_by_name(".note.gnu.build-id")?;
        Some((object.bias().wrapping_add(section.address() as usize), section.data().ok()?))
    });
    note.is_some_and(|(start, bytes)| {
        let is_loaded = |(offset, word): (usize, &[u8])| {
            loader::read_word(start.wrapping_add(offset)).is_some_and(|loaded| loaded.to_ne_bytes() == word)
        };
        bytes.len() >= size_of::<usize>() && bytes.windows(size_of::<usize>()).enumerate().all(is_loaded)
    })
}

//! An object's compilation units, by address and by the references between them.

use super::entry::Entry;
use super::files::{FileId, Files, SplitName};
use super::sections::{Dwarf, DwarfBytes};
use gimli::{AttributeValue, DebugInfoOffset, UnitOffset, UnitRef, UnitType};
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Deref};
use std::sync::Arc;

type Parsed<'a> = gimli::Unit<DwarfBytes<'a>, usize>;

/// A compilation unit, or its split part if it has one. It dereferences to gimli's.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    unit: UnitRef<'a, DwarfBytes<'a>>,
    id: UnitId,
    index: &'a Index<'a>,
}

/// Tells a unit from all others, in any object. It is the same in each load of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId {
    file: FileId,
    list: List,
    position: usize,
}

/// Where a unit, or its skeleton, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum List {
    Own,
    /// In the file that `dwz` made.
    Shared,
    /// In DWARF 4's section for types.
    Types,
}

impl<'a> Deref for Unit<'a> {
    type Target = UnitRef<'a, DwarfBytes<'a>>;

    fn deref(&self) -> &Self::Target {
        &self.unit
    }
}

impl<'a> Unit<'a> {
    /// A key for what is worked out from it.
    pub fn id(self) -> UnitId {
        self.id
    }

    /// The entry of the unit itself.
    pub fn root(self) -> Option<Entry<'a>> {
        self.entry_at(UnitOffset(self.header.header_size()))
    }

    /// One of its entries.
    pub fn entry_at(self, offset: UnitOffset) -> Option<Entry<'a>> {
        Some(Entry::new(self, offset, self.entries_raw(Some(offset)).ok()?.read_abbreviation().ok()??.tag()))
    }

    /// The entry that an attribute of this unit refers to. With link-time optimisation it is often in another.
    pub fn resolve(self, reference: AttributeValue<DwarfBytes<'_>>) -> Option<Entry<'a>> {
        let is_split = self.dwarf.file_type == gimli::DwarfFileType::Dwo;
        match reference {
            AttributeValue::UnitRef(offset) => self.entry_at(offset),
            // The offset is into the .dwo file, which has no other compilation unit.
            AttributeValue::DebugInfoRef(offset) if is_split => self.entry_at(offset.to_unit_offset(&self.header)?),
            AttributeValue::DebugInfoRef(offset) if self.id.list == List::Shared => {
                self.index.entry_at(List::Shared, offset)
            }
            AttributeValue::DebugInfoRef(offset) => self.index.entry_at(List::Own, offset),
            AttributeValue::DebugInfoRefSup(offset) => self.index.entry_at(List::Shared, offset),
            AttributeValue::DebugTypesRef(signature) => {
                let &(list, position, offset) = self.index.signatures.get(&signature.0)?;
                self.index.unit(list, position)?.entry_at(offset)
            }
            _ => None,
        }
    }
}

struct Index<'a> {
    file: FileId,
    dwarf: Dwarf<'a>,
    /// For each [`List`], in the order of the section.
    lists: [Vec<Parsed<'a>>; 3],
    /// The end and the unit of each range of code, by its start.
    code: BTreeMap<u64, (u64, usize)>,
    /// The types that have units of their own.
    signatures: BTreeMap<u64, (List, usize, UnitOffset)>,
}

impl<'a> Index<'a> {
    fn new(files: &'a Files) -> Self {
        fn parse<'a>(
            dwarf: &Dwarf<'a>,
            mut next: impl FnMut() -> gimli::Result<Option<gimli::UnitHeader<DwarfBytes<'a>>>>,
        ) -> Vec<Parsed<'a>> {
            std::iter::from_fn(|| next().ok()?).filter_map(|header| dwarf.unit(header).ok()).collect()
        }
        let compilation_units = |dwarf: &Dwarf<'a>| {
            let mut headers = dwarf.units();
            parse(dwarf, || headers.next())
        };
        let dwarf = files.dwarf();
        let mut types = dwarf.type_units();
        let shared = dwarf.sup().map(compilation_units).unwrap_or_default();
        let lists = [compilation_units(&dwarf), shared, parse(&dwarf, || types.next())];
        let (mut code, mut signatures) = (BTreeMap::new(), BTreeMap::new());
        for list in [List::Own, List::Types] {
            for (position, unit) in lists[list as usize].iter().enumerate() {
                if let UnitType::Type { type_signature, type_offset } = unit.header.type_() {
                    signatures.insert(type_signature.0, (list, position, type_offset));
                } else if let Ok(mut ranges) = dwarf.unit_ranges(unit) {
                    // Code that the linker dropped is at 0. Of several copies of an inline function, it keeps the first.
                    for range in std::iter::from_fn(|| ranges.next().ok()?).filter(|range| range.begin != 0) {
                        code.entry(range.begin).or_insert((range.end, position));
                    }
                }
            }
        }
        Self { file: files.id, dwarf, lists, code, signatures }
    }

    fn unit(&'a self, list: List, position: usize) -> Option<Unit<'a>> {
        let dwarf = if list == List::Shared { self.dwarf.sup()? } else { &self.dwarf };
        let unit = UnitRef::new(dwarf, self.lists[list as usize].get(position)?);
        Some(Unit { unit, id: UnitId { file: self.file, list, position }, index: self })
    }

    fn entry_at(&'a self, list: List, offset: DebugInfoOffset) -> Option<Entry<'a>> {
        let after = self.lists[list as usize].partition_point(|unit| unit.header.offset() <= offset.into());
        let unit = self.unit(list, after.checked_sub(1)?)?;
        unit.entry_at(offset.to_unit_offset(&unit.header)?)
    }
}

self_cell::self_cell! {
    pub(super) struct Units {
        owner: Arc<Files>,
        #[covariant]
        dependent: Index,
    }
}

impl Units {
    pub(super) fn of(files: Arc<Files>) -> Self {
        Self::new(files, |files| Index::new(files))
    }

    pub(super) fn with_unit_at<T>(&self, pc: u64, read: impl FnOnce(Unit<'_>) -> T) -> Option<T> {
        let (_, &(end, position)) = self.borrow_dependent().code.range(..=pc).next_back()?;
        if pc < end { self.with_unit(position, read) } else { None }
    }

    pub(super) fn for_each<T>(&self, mut visit: impl FnMut(Unit<'_>) -> ControlFlow<T>) -> Option<T> {
        let count = self.borrow_dependent().lists[List::Own as usize].len();
        (0..count).find_map(|position| self.with_unit(position, &mut visit)?.break_value())
    }

    fn with_unit<T>(&self, position: usize, read: impl FnOnce(Unit<'_>) -> T) -> Option<T> {
        let unit = self.borrow_dependent().unit(List::Own, position)?;
        let Some(id) = unit.dwo_id else { return Some(read(unit)) };
        let name = unit.dwo_name().ok()?.and_then(|name| unit.attr_string(name).ok());
        let dwarf =
            self.borrow_owner().split_dwarf(&SplitName { id, build_folder: unit.comp_dir, name }, unit.dwarf)?;
        let mut split = dwarf.unit(dwarf.units().next().ok()??).ok()?;
        split.copy_relocated_attributes(&unit);
        let index = self.borrow_dependent();
        Some(read(Unit { unit: UnitRef::new(&dwarf, &split), id: unit.id, index }))
    }
}

//! An entry of debug information, from which its references can be followed into any unit.
//!
//! What is damaged counts as absent.

use super::sections::DwarfBytes;
use super::units::Unit;
use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

/// Damaged debug information may have a cycle.
const MAX_ORIGINS: usize = 16;

/// A function, variable, type or other entry, with its unit.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    unit: Unit<'a>,
    offset: UnitOffset,
    tag: DwTag,
}

impl<'a> Entry<'a> {
    pub(super) fn new(unit: Unit<'a>, offset: UnitOffset, tag: DwTag) -> Self {
        Self { unit, offset, tag }
    }

    /// The unit that its attributes are to be read with.
    pub fn unit(self) -> Unit<'a> {
        self.unit
    }

    /// Where it is in its unit.
    pub fn offset(self) -> UnitOffset {
        self.offset
    }

    /// What it describes.
    pub fn tag(self) -> DwTag {
        self.tag
    }

    /// An attribute of its own.
    pub fn attribute(self, name: DwAt) -> Option<AttributeValue<DwarfBytes<'a>>> {
        self.unit.unit.entry(self.offset).ok()?.attr_value(name).ok()?
    }

    /// This entry, and then each that it is an instance or the definition of. An inlined function, and with link-time
    /// optimisation any entry, has its name and type there.
    pub fn with_origins(self) -> impl Iterator<Item = Self> {
        let origin = |entry: &Self| {
            let reference = entry.attribute(gimli::DW_AT_abstract_origin);
            entry.unit.resolve(reference.or_else(|| entry.attribute(gimli::DW_AT_specification))?)
        };
        std::iter::successors(Some(self), origin).take(MAX_ORIGINS)
    }

    /// An attribute of its own or of an origin, with the entry that has it.
    pub fn inherited(self, name: DwAt) -> Option<(Self, AttributeValue<DwarfBytes<'a>>)> {
        self.with_origins().find_map(|entry| Some((entry, entry.attribute(name)?)))
    }

    /// The entry that an [inherited](Self::inherited) attribute refers to.
    pub fn follow(self, name: DwAt) -> Option<Self> {
        let (owner, reference) = self.inherited(name)?;
        let target = owner.unit.resolve(reference)?;
        // A declaration may stand for a type that has a unit of its own.
        target.attribute(gimli::DW_AT_signature).map_or(Some(target), |signature| target.unit.resolve(signature))
    }

    /// An [inherited](Self::inherited) attribute that is a string.
    pub fn text(self, name: DwAt) -> Option<&'a [u8]> {
        let (owner, text) = self.inherited(name)?;
        Some(owner.unit.attr_string(text).ok()?.slice())
    }

    /// An [inherited](Self::inherited) attribute that is an unsigned constant.
    pub fn number(self, name: DwAt) -> Option<u64> {
        self.inherited(name)?.1.udata_value()
    }

    /// Its name in the source.
    pub fn name(self) -> Option<&'a str> {
        str::from_utf8(self.text(gimli::DW_AT_name)?).ok()
    }

    /// The addresses of its code in the file. A function with a cold part has two ranges.
    pub fn ranges(self) -> impl Iterator<Item = std::ops::Range<u64>> {
        let mut ranges = self.unit.unit.entry(self.offset).and_then(|entry| self.unit.die_ranges(&entry)).ok();
        std::iter::from_fn(move || ranges.as_mut()?.next().ok()?).map(|range| range.begin..range.end)
    }

    /// The entries directly below it.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.unit.unit.entries_at_offset(self.offset).ok();
        let mut has_started = false;
        std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            let child = if std::mem::replace(&mut has_started, true) {
                cursor.next_sibling().ok()??
            } else {
                cursor.next_dfs().ok()??.1.has_children().then_some(())?;
                cursor.next_entry().ok()??;
                cursor.current()?
            };
            Some(Self::new(self.unit, child.offset(), child.tag()))
        })
        .fuse()
    }

    /// All entries below it in the order of the file, each with its depth, which is 1 for a child.
    pub fn descendants(self) -> impl Iterator<Item = (usize, Self)> {
        let mut entries = self.unit.unit.entries_raw(Some(self.offset)).ok();
        let all = std::iter::from_fn(move || {
            let entries = entries.as_mut()?;
            loop {
                let (depth, offset) = (entries.next_depth(), entries.next_offset());
                if depth <= 0 && offset != self.offset {
                    return None;
                }
                if let Some(abbreviation) = entries.read_abbreviation().ok()? {
                    entries.skip_attributes(abbreviation.attributes()).ok()?;
                    return Some((depth as usize, Self::new(self.unit, offset, abbreviation.tag())));
                }
            }
        });
        all.fuse().skip(1)
    }
}

//! The entries of gcc's arrays that stand for list items. The others are their descriptors and pointers.

use super::frame::Frame;
use super::scope::Language;
use crate::fortran::Descriptor;
use crate::map::{Direction, ListItem, MapArrays, MapEntry, MapKind, Modifier};
use std::ops::Range;

/// What an entry's map kind shows of its clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Data(Direction),
    /// Any clause whose data must be present already.
    Present,
    NoCreate,
    /// `release` or `delete`.
    Removal,
    UseDevice,
    DevicePointer,
    Private,
    /// A section that is empty in this call, whichever its clause.
    Empty,
    /// The compiler has added it.
    Implicit,
    /// The struct whose members follow.
    Struct,
}

pub(super) fn class_of(code: u8) -> Option<Class> {
    Some(match MapKind::decode(code)? {
        MapKind::Data(_, Modifier::Implicit) => Class::Implicit,
        MapKind::Data(direction, _) => Class::Data(direction),
        MapKind::DeviceResident => Class::Data(Direction::None),
        MapKind::Present => Class::Present,
        MapKind::IfPresent => Class::NoCreate,
        MapKind::Release | MapKind::Delete => Class::Removal,
        MapKind::EmptySection | MapKind::DeleteEmptySection => Class::Empty,
        MapKind::UseDevicePointer | MapKind::UseDevicePointerIfPresent => Class::UseDevice,
        MapKind::DevicePointer => Class::DevicePointer,
        MapKind::Firstprivate => Class::Private,
        MapKind::Struct | MapKind::UnorderedStruct => Class::Struct,
        _ => return None,
    })
}

/// How many entries are the same in each call. From 15 on, gfortran adds others for the components that are allocated at
/// the time. Those come last, are attached, and lack an alignment.
pub(super) fn lasting_entries(arrays: MapArrays<'_>) -> usize {
    let count = arrays.entries().len();
    let last = || (0..count).rev().map_while(|index| arrays.get(index).filter(|entry| entry.item.alignment == 1));
    let are_components = last().any(|entry| MapKind::decode(entry.code).is_some_and(MapKind::is_attachment));
    if are_components { count - last().count() } else { count }
}

#[derive(Clone, Debug)]
pub(super) struct Subject {
    /// Its own entry, and then those of its descriptor and pointers.
    pub(super) entries: Range<usize>,
    pub(super) class: Class,
    pub(super) item: ListItem,
    /// The value of the pointer that it is a section of, if an entry shows that.
    pub(super) base: Option<usize>,
}

/// In the order of the entries.
pub(super) fn find(entries: &[MapEntry], language: Language, frame: &Frame) -> Vec<Subject> {
    let is_pointer = |entry: &MapEntry| {
        MapKind::decode(entry.code).is_some_and(|kind| {
            kind.is_attachment()
                || matches!(kind, MapKind::Pointer | MapKind::AlwaysPointer | MapKind::PointerToEmptySection)
        })
    };
    let pointers = rustc_hash::FxHashSet::from_iter(
        entries.iter().filter(|entry| is_pointer(entry)).map(|entry| entry.item.address),
    );
    let may_hold_pointer = |item: ListItem| item.size <= size_of::<usize>() || Descriptor::is_size(item.size);
    let mut subjects = Vec::<Subject>::new();
    for (index, entry @ &MapEntry { code, item }) in entries.iter().enumerate() {
        let class = class_of(code);
        // Newer gfortrans release a descriptor or hidden pointer like any other data.
        let is_released = class == Some(Class::Removal) && language == Language::Fortran && may_hold_pointer(item);
        let is_descriptor = MapKind::decode(code) == Some(MapKind::Descriptor);
        if let Some(last) = subjects.last_mut().filter(|last| last.entries.end == index && last.class != Class::Struct)
            && (is_pointer(entry) || is_descriptor || is_released)
            && let Some(value) = frame.word_at(item.address)
        {
            let bias = if is_pointer(entry) && value != 0 { item.size } else { 0 };
            let leads_to_data = value.wrapping_add(bias) == last.item.address && (value != 0 || !is_released);
            let has_pointer = entries.get(index + 1).is_some_and(|next| next.item.address == item.address);
            let leads_to_descriptor = entries[index - 1].item.address == value && last.entries.len() > 1;
            if leads_to_data || leads_to_descriptor || is_descriptor && has_pointer {
                last.entries.end += 1;
                last.base = last.base.or(leads_to_data.then_some(value));
                continue;
            }
        }
        // gcc lists a member pointer whenever it lists that pointer's section.
        let is_only_for_attaching = matches!(class, Some(Class::Data(Direction::None) | Class::Removal | Class::Empty))
            && item.address != 0
            && may_hold_pointer(item)
            && pointers.contains(&item.address);
        if let Some(class) = class.filter(|_| !is_only_for_attaching && !item.is_iterator()) {
            subjects.push(Subject { entries: index..index + 1, class, item, base: None });
        }
    }
    subjects
}

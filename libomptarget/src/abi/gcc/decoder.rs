//! Turns the entries of gcc's arrays into clauses, and for a region into slots.
//!
//! gfortran lists an array's descriptor and hidden pointers beside its data. They often lie on the stack, and it does not
//! always unmap them. A stale entry for them would later be taken for other variables. So they are never mapped on their
//! own account. If they are present, as a member or a declared variable, they are brought up to date; otherwise each
//! region gets a private copy.

use super::directive::{Answer, Directive};
use super::error::AbiError;
use super::fortran_arrays::{self, Attribute, Gaps};
use super::frame::{Pointee, PointerSlot, Slot};
use crate::clause::{Clause, MapType, PointerVariable};
use crate::invocation::Construct;
use frontend::abi::read_pointer;
use gcc_abi::map::{Direction, ListItem, MapArrays, MapEntry, MapKind, Modifier};
use liboffload::Label;
use smallvec::SmallVec;
use std::cell::Cell;

const WORD: usize = size_of::<usize>();

/// An array's data comes at most this many entries before its pointer, with descriptors in between.
const LOOK_BACK: usize = 3;

/// Fills an empty directive. `labels` are those of the first entries.
///
/// # Safety
/// The arrays must be as gcc makes them for such a construct, and the directive be used only while its data is valid.
#[inline]
pub(super) unsafe fn decode(
    directive: &mut Directive,
    construct: Construct,
    arrays: MapArrays<'_>,
    labels: &[Label],
) -> Result<(), AbiError> {
    let mut decoder =
        Decoder { directive, construct, arrays, parameters: 0, descriptors: SmallVec::new(), parent: None };
    for (index, entry) in arrays.entries().enumerate() {
        let kind = MapKind::decode(entry.code).ok_or(AbiError::UnknownKind(entry.code))?;
        let earlier = decoder.directive.clauses.len();
        // SAFETY: the caller vouches for the entry.
        let slot = unsafe { decoder.add_entry(index, kind, entry) }?;
        if let Some(&label) = labels.get(index) {
            decoder.directive.clauses[earlier..].iter_mut().for_each(|clause| clause.label = label);
        }
        if construct == Construct::Target {
            decoder.directive.slots.push(slot);
        }
    }
    Ok(())
}

struct Decoder<'a> {
    directive: &'a mut Directive,
    construct: Construct,
    arrays: MapArrays<'a>,
    /// How many clauses so far are parameters.
    parameters: usize,
    /// The entries for descriptors so far, with their indices.
    descriptors: SmallVec<[(usize, ListItem); 16]>,
    /// The clause of the last struct, and the entry of its last member.
    parent: Option<(usize, usize)>,
}

impl Decoder<'_> {
    /// # Safety
    /// The entry must be the one at `index`.
    #[inline]
    unsafe fn add_entry(&mut self, index: usize, kind: MapKind, entry: MapEntry) -> Result<Slot, AbiError> {
        if kind == MapKind::FirstprivateValue || entry.item.address == 0 || self.only_names_a_pointer(entry) {
            return Ok(Slot::Value(entry.item.address));
        }
        if !entry.item.is_iterator() {
            // SAFETY: the caller vouches for the entry.
            return unsafe { self.add(index, kind, entry) };
        }
        let mut first = None;
        // SAFETY: as above.
        unsafe {
            if kind.is_attachment() && !self.has_data_with_count(read_pointer(entry.item.address)) {
                // gcc marks the `m` of `m[i][0:n]` as an iterator too, but passes the pointer's own address.
                return self.add(index, kind, MapEntry { item: ListItem { size: 0, ..entry.item }, ..entry });
            }
            for item in entry.item.iterations().filter(|item| item.address != 0) {
                first = first.or(Some(self.add(index, kind, MapEntry { item, ..entry })?));
            }
        }
        Ok(first.unwrap_or(Slot::Value(0)))
    }

    /// With `map(s.p[0:n])`, gcc 14 and later list `s.p` too, as an empty section. It is no list item, so it must not move the
    /// reference count of `s`.
    #[inline]
    fn only_names_a_pointer(&self, entry: MapEntry) -> bool {
        let attaches_it = |other: MapEntry| {
            other.item.address == entry.item.address && MapKind::decode(other.code).is_some_and(MapKind::is_attachment)
        };
        self.construct != Construct::Target
            && MapKind::decode(entry.code) == Some(MapKind::EmptySection)
            && self.arrays.entries().any(attaches_it)
    }

    /// Whether an iterator over sections has that many of them.
    ///
    /// # Safety
    /// The construct must be being met.
    unsafe fn has_data_with_count(&self, count: usize) -> bool {
        let is_data = |entry: &MapEntry| !MapKind::decode(entry.code).is_some_and(MapKind::is_attachment);
        let mut iterators = self.arrays.entries().filter(|entry| entry.item.is_iterator()).filter(is_data);
        // SAFETY: the caller's promise is the one needed.
        iterators.any(|entry| unsafe { entry.item.iterations() }.len() == count)
    }

    /// # Safety
    /// The entry must be the one at `index`, or one of its iterations.
    #[inline]
    unsafe fn add(&mut self, index: usize, kind: MapKind, MapEntry { code, item }: MapEntry) -> Result<Slot, AbiError> {
        let at = ListItem { size: 0, ..item };
        if kind.is_attachment() && self.construct != Construct::Target {
            self.directive.attachments.push(item);
        }
        let (item, map_type) = match kind {
            // `update from` lists a component so if that has components itself. An upload would undo the device's changes.
            MapKind::Data(Direction::Both, modifier) if self.construct == Construct::Update => {
                (item, map_type(Direction::From, modifier))
            }
            MapKind::Data(Direction::To, Modifier::Implicit) if fortran_arrays::may_be_bound(index, item, self.arrays) => {
                self.directive.has_bounds = true;
                let parameter = self.push(clause(item, MapType::TO | MapType::IMPLICIT | MapType::IF_PRESENT));
                return Ok(Slot::Descriptor { item, source: item.address, parameter });
            }
            MapKind::Data(direction, modifier) => (item, map_type(direction, modifier)),
            MapKind::Present => (item, MapType::PRESENT),
            MapKind::Release => (item, MapType::empty()),
            MapKind::Delete => (item, MapType::DELETE),
            MapKind::EmptySection => (at, MapType::empty()),
            MapKind::DeleteEmptySection => (at, MapType::DELETE),
            MapKind::UseDevicePointer | MapKind::UseDevicePointerIfPresent => {
                let (clause, address) = (self.directive.clauses.len(), Cell::new(item.address));
                self.directive.answers.push(Answer { clause, entry: index, address });
                (at, MapType::USE_DEVICE)
            }
            MapKind::Firstprivate | MapKind::DevicePointer => return Ok(Slot::private(item)),
            // SAFETY: the caller vouches for the entries.
            MapKind::Struct | MapKind::UnorderedStruct => return unsafe { self.add_struct(index, item) },
            // SAFETY: as above.
            MapKind::Descriptor => return Ok(unsafe { self.add_descriptor(index, item) }),
            MapKind::Pointer
            | MapKind::AlwaysPointer
            | MapKind::PointerToEmptySection
            | MapKind::Attach
            // SAFETY: as above.
            | MapKind::AttachEmptySection => return unsafe { self.add_pointer(index, kind, item) },
            // An attachment lasts for as long as its pointer is mapped.
            MapKind::Detach | MapKind::DetachAll => return Ok(Slot::Value(item.address)),
            MapKind::FirstprivateValue => return Ok(Slot::Value(item.address)),
            MapKind::IfPresent | MapKind::DeviceResident | MapKind::Link => return Err(AbiError::UnknownKind(code)),
        };
        let parent = self.parent.filter(|&(_, last)| index <= last).map(|(parent, _)| parent);
        Ok(Slot::Mapped { host: item.address, parameter: self.push(Clause { parent, ..clause(item, map_type) }) })
    }

    /// Gives the index of the clause's parameter, which only a region has.
    #[inline]
    fn push(&mut self, mut clause: Clause) -> usize {
        clause.map_type.set(MapType::PARAMETER, self.construct == Construct::Target);
        self.directive.clauses.push(clause);
        self.parameters += 1;
        self.parameters - 1
    }

    fn is_entering(&self) -> bool {
        matches!(self.construct, Construct::Target | Construct::EnterData)
    }

    /// One range spans the members that follow, so that they keep their distances.
    ///
    /// # Safety
    /// As for [`Self::add`].
    unsafe fn add_struct(&mut self, index: usize, header: ListItem) -> Result<Slot, AbiError> {
        let (mut start, mut end) = (usize::MAX, 0);
        let mut include = |member: ListItem| {
            if member.address != 0 {
                (start, end) = (start.min(member.address), end.max(member.address.wrapping_add(member.size)));
            }
        };
        for offset in 1..=header.size {
            let entry = self.arrays.get(index + offset).ok_or(AbiError::BadStruct(header.size))?;
            match entry.item {
                _ if self.only_names_a_pointer(entry) => {}
                // SAFETY: the caller vouches for the entries.
                member if member.is_iterator() => unsafe { member.iterations() }.for_each(&mut include),
                member => include(member),
            }
        }
        if start > end || !self.is_entering() {
            return Ok(Slot::Value(header.address));
        }
        self.parent = Some((self.directive.clauses.len(), index + header.size));
        let span = clause(ListItem { address: start, size: end - start, ..header }, MapType::empty());
        Ok(Slot::Mapped { host: header.address, parameter: self.push(Clause { base: header.address, ..span }) })
    }

    /// # Safety
    /// As for [`Self::add`].
    unsafe fn add_descriptor(&mut self, index: usize, item: ListItem) -> Slot {
        if self.construct == Construct::Update {
            return Slot::Value(item.address);
        }
        self.descriptors.push((index, item));
        // The host's bounds count, unless it has not allocated an array that the device may have.
        // SAFETY: a descriptor starts with a pointer.
        let is_unallocated = item.size >= WORD && unsafe { read_pointer(item.address) } == 0;
        let next = self.arrays.get(index + 1).and_then(|next| MapKind::decode(next.code));
        let is_kept = is_unallocated && next != Some(MapKind::AlwaysPointer);
        let when = if is_kept { MapType::empty() } else { MapType::ALWAYS };
        let parameter = self.push(clause(item, MapType::TO | MapType::IF_PRESENT | when));
        Slot::Descriptor { item, source: item.address, parameter }
    }

    /// The item's address is the pointer's, and its size is how far the section lies after the pointer's value.
    ///
    /// # Safety
    /// As for [`Self::add`].
    unsafe fn add_pointer(&mut self, index: usize, kind: MapKind, item: ListItem) -> Result<Slot, AbiError> {
        let ListItem { address, size: bias, .. } = item;
        if !self.is_entering() {
            return Ok(Slot::Value(address));
        }
        // For a `firstprivate` array, this names the slot of its descriptor, and follows its data.
        if let (Some(descriptor), Some(data)) = (self.arrays.index_of_address(address), index.checked_sub(1)) {
            let pointee = Pointee::Slot { index: data, bias: 0 };
            let holder = Some((descriptor, bias));
            return Ok(Slot::Pointer(PointerSlot { address, holder, pointee, parameter: None, is_private: false }));
        }
        // SAFETY: the caller vouches for the pointer.
        let value = unsafe { read_pointer(address) };
        let section = if value == 0 { 0 } else { value.wrapping_add(bias) };
        let in_descriptor = |&(index, descriptor): &(usize, ListItem)| {
            let offset = address.checked_sub(descriptor.address)?;
            (offset.checked_add(WORD)? <= descriptor.size).then_some((index, offset))
        };
        let holder = self.descriptors.iter().rev().find_map(in_descriptor);
        // SAFETY: as above, and the construct is being met.
        unsafe {
            let descriptor = match holder {
                Some((descriptor, 0)) => self.arrays.get(descriptor).map(|entry| entry.item),
                None if kind == MapKind::AlwaysPointer => {
                    fortran_arrays::refresh_member_descriptor(&mut self.directive.clauses, address)
                }
                _ => None,
            };
            self.correct_section(index, kind, [value, section], descriptor)?;
        }
        self.attach(kind, address, [value, section]);
        let is_read_by_region = !kind.is_attachment();
        if self.construct != Construct::Target || holder.is_none() && !is_read_by_region {
            return Ok(Slot::Value(address));
        }
        let pointee = self.pointee(index, value, section);
        let itself = clause(ListItem { size: WORD, ..item }, MapType::IF_PRESENT);
        let parameter = holder.is_none().then(|| self.push(itself));
        Ok(Slot::Pointer(PointerSlot { address, holder, pointee, parameter, is_private: false }))
    }

    /// Corrects the clause for the section that the pointer of the entry at `index` leads to, if it is just before.
    ///
    /// # Safety
    /// `descriptor` must be the list item that has the pointer at its start, if there is one.
    unsafe fn correct_section(
        &mut self,
        index: usize,
        kind: MapKind,
        [value, section]: [usize; 2],
        descriptor: Option<ListItem>,
    ) -> Result<(), AbiError> {
        let is_its_data = |data: &&mut Clause| data.begin == section && data.base == section;
        let Some(data) = self.directive.clauses.iter_mut().rev().take(LOOK_BACK).find(is_its_data) else {
            return Ok(());
        };
        if self.construct == Construct::EnterData {
            // Later constructs can then find it by the pointer's value.
            data.base = value;
        }
        let attribute = if kind == MapKind::AlwaysPointer { Attribute::Pointer } else { Attribute::Unknown };
        // SAFETY: the caller vouches for the descriptor, and the construct is being met.
        let gaps = unsafe {
            if let Some(descriptor) = descriptor {
                fortran_arrays::correct_by_descriptor(data, descriptor, attribute, self.construct)?
            } else if kind == MapKind::Pointer
                && self.construct == Construct::Target
                && data.map_type & MapType::MOTION == MapType::FROM
                && let Some(before) = self.arrays.get(index.wrapping_sub(1))
            {
                fortran_arrays::guess_at_gaps(data, before.item.alignment, self.arrays)
            } else {
                Gaps::None
            }
        };
        if gaps == Gaps::Possible {
            let upload = fortran_arrays::keep_gaps(data);
            self.directive.clauses.extend(upload);
        }
        Ok(())
    }

    /// Attaches the pointer at `address` if it is present. It is not read again, since the section goes with this value.
    fn attach(&mut self, kind: MapKind, address: usize, [value, section]: [usize; 2]) {
        let is_plain = kind.is_attachment();
        let (size, map_type) = match section {
            // As for the descriptor, the device may have allocated it.
            0 if kind == MapKind::Pointer => return,
            1.. if is_plain => (WORD as i64, MapType::ATTACH | MapType::ALWAYS),
            // This form also sets a pointer whose target is absent, and maps nothing.
            _ => (0, MapType::BASE_POINTER | MapType::USE_DEVICE),
        };
        let base_pointer = Some(PointerVariable::with_value(value));
        let pointer = clause(ListItem { address, size: 0, alignment: 1 }, map_type);
        self.directive.clauses.push(Clause { base_pointer, begin: section, size, ..pointer });
    }

    /// An array's own slot comes first, since only a part of an implicitly mapped array may be present.
    fn pointee(&mut self, index: usize, value: usize, section: usize) -> Pointee {
        let is_section = |&earlier: &usize| match self.directive.slots[earlier] {
            Slot::Mapped { host, .. } => host == section,
            Slot::Descriptor { item, .. } | Slot::Private { item, .. } => item.address == section,
            Slot::Pointer(pointer) => pointer.holder.is_none() && pointer.address == section,
            Slot::Value(_) => false,
        };
        let descriptors = self.descriptors.iter().rev().map(|&(index, _)| index);
        match (index.saturating_sub(LOOK_BACK)..index).rev().chain(descriptors).find(is_section) {
            _ if value == 0 => Pointee::Null,
            Some(index) => Pointee::Slot { index, bias: section.wrapping_sub(value) },
            None => {
                let lookup = clause(ListItem { address: section, size: 0, alignment: 1 }, MapType::USE_DEVICE);
                Pointee::Parameter { index: self.push(Clause { base: value, ..lookup }), host: value }
            }
        }
    }
}

#[inline]
fn clause(item: ListItem, map_type: MapType) -> Clause {
    Clause {
        base: item.address,
        base_pointer: None,
        begin: item.address,
        size: item.size as i64,
        map_type,
        parent: None,
        has_mapper: false,
        is_strided: false,
        is_lambda_capture: false,
        label: Label::NONE,
    }
}

#[inline]
fn map_type(direction: Direction, modifier: Modifier) -> MapType {
    let motion = match direction {
        Direction::None => MapType::empty(),
        Direction::To => MapType::TO,
        Direction::From => MapType::FROM,
        Direction::Both => MapType::MOTION,
    };
    motion
        | match modifier {
            Modifier::None | Modifier::Force => MapType::empty(),
            Modifier::Implicit => MapType::IMPLICIT,
            Modifier::Always => MapType::ALWAYS,
            Modifier::AlwaysPresent => MapType::ALWAYS | MapType::PRESENT,
        }
}

//! Corrects gfortran's list items for arrays that are empty, have gaps or run backwards, and for their bounds.
//!
//! It passes the first element's address, and the last stride times the last extent as the size. That is right only for
//! a contiguous array with elements.

use super::error::AbiError;
use crate::clause::{Clause, MapType};
use crate::invocation::Construct;
use frontend::abi::read_pointer;
use gcc_abi::fortran::{self, Descriptor, Strides};
use gcc_abi::map::{ListItem, MapArrays, MapKind};

const WORD: usize = size_of::<usize>();

/// Which Fortran attribute an array has, as far as the map kind of its pointer tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attribute {
    Pointer,
    /// It may be allocatable, and then its descriptor's span may have any value.
    Unknown,
}

/// Whether other data may lie between an array's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gaps {
    None,
    Possible,
}

fn item_of(clause: &Clause, alignment: usize) -> ListItem {
    ListItem { address: clause.begin, size: clause.size as usize, alignment }
}

/// Makes `data` span all the elements that it stands for. A data construct's later counterpart comes without a
/// descriptor, so there the range must stay as it is.
///
/// # Safety
/// `descriptor` must be a list item of a construct that is being met.
#[inline]
pub(super) unsafe fn correct_by_descriptor(
    data: &mut Clause,
    descriptor: ListItem,
    attribute: Attribute,
    construct: Construct,
) -> Result<Gaps, AbiError> {
    let item = item_of(data, 1);
    // SAFETY: the caller vouches for the item.
    let Some(array) = unsafe { Descriptor::within(descriptor, 0) }.and_then(|array| array.describing(item)) else {
        return Ok(Gaps::None);
    };
    let span = array.component_span(1).filter(|_| attribute == Attribute::Pointer || array.is_component());
    if data.size == 0 || data.size > 0 && span.is_none() && array.is_contiguous() {
        return Ok(Gaps::None);
    }
    let step = span.unwrap_or(array.element_bytes());
    if array.hull(step).is_some_and(|all| all.is_empty()) || data.size < 0 && array.is_contiguous() && span.is_none() {
        data.size = 0;
        return Ok(Gaps::None);
    }
    if construct == Construct::Target {
        let hull = array.section_hull(item, step).ok_or(AbiError::NotContiguous)?;
        (data.begin, data.size) = (hull.start(), hull.len() as i64);
    } else if data.size < 0 || span.is_some() {
        return Err(AbiError::NotContiguous);
    }
    Ok(Gaps::Possible)
}

/// For a region's dummy array, which has no descriptor. A wrong guess that it has gaps costs only an upload.
///
/// # Safety
/// The arrays must be those of a construct that is being met.
#[cold]
pub(super) unsafe fn guess_at_gaps(data: &Clause, alignment: usize, arrays: MapArrays<'_>) -> Gaps {
    let scalars = arrays.entries().filter_map(|entry| match (MapKind::decode(entry.code)?, entry.item) {
        (MapKind::FirstprivateValue, item) => Some(item.address),
        (MapKind::Data(..), ListItem { address: address @ 1.., size: WORD, .. }) => {
            // SAFETY: the item has a word's bytes.
            Some(unsafe { read_pointer(address) })
        }
        _ => None,
    });
    if Strides::new(item_of(data, alignment), scalars).may_have_gaps() { Gaps::Possible } else { Gaps::None }
}

/// What lies between the elements must come back to the host as it was, so a new copy of `data` is filled. Gives a
/// further clause for that, if `always` would make the same one overwrite a copy that is present.
pub(super) fn keep_gaps(data: &mut Clause) -> Option<Clause> {
    if data.map_type & MapType::MOTION != MapType::FROM {
        return None;
    }
    if data.map_type.contains(MapType::ALWAYS) {
        return Some(Clause { map_type: MapType::TO, ..*data });
    }
    data.map_type |= MapType::TO;
    None
}

/// gfortran 12 lists a member's descriptor as plain data. Its bounds must follow the pointer at `address` all the same.
///
/// # Safety
/// The clauses must be those of a construct that is being met.
pub(super) unsafe fn refresh_member_descriptor(clauses: &mut [Clause], address: usize) -> Option<ListItem> {
    let is_descriptor = |member: &&mut Clause| {
        member.begin == address
            && member.map_type & (MapType::MOTION | MapType::IMPLICIT) == MapType::TO
            // SAFETY: the caller vouches for the item.
            && unsafe { Descriptor::within(item_of(member, WORD), 0) }.is_some()
    };
    let descriptor = clauses.iter_mut().rev().find(is_descriptor)?;
    descriptor.map_type |= MapType::ALWAYS;
    Some(item_of(descriptor, WORD))
}

/// Whether the entry at `index`, which is mapped `to` implicitly, may be a bound, stride or offset of a dummy array.
///
/// Those are locals, which a deferred region may outlive, and which are not worth an allocation each.
#[inline(never)]
pub(super) fn may_be_bound(index: usize, item: ListItem, arrays: MapArrays<'_>) -> bool {
    let kinds = || arrays.codes().filter_map(MapKind::decode);
    // It must be neither what a pointer leads to, nor hold one.
    let next = arrays.get(index + 1).and_then(|next| MapKind::decode(next.code));
    let is_listed_again = || arrays.entries().filter(|other| other.item.address == item.address).count() > 1;
    (item.size, item.alignment) == (WORD, WORD)
        && matches!(
            next,
            None | Some(MapKind::Data(..) | MapKind::Firstprivate | MapKind::FirstprivateValue | MapKind::Struct)
        )
        && kinds().any(|kind| kind == MapKind::Pointer)
        && !(kinds().any(MapKind::is_attachment) && is_listed_again())
}

/// Without a descriptor, a negative size is that of an empty array or of a reversed one. Gives the first such size.
///
/// As an empty section, a reversed array is still found if it is part of one that is present.
#[inline]
pub(super) fn empty_negative_sizes(clauses: &mut [Clause]) -> Option<i64> {
    let first = clauses.iter().map(|clause| clause.size).find(|&size| size < 0).filter(|_| fortran::is_loaded())?;
    clauses.iter_mut().for_each(|clause| clause.size = clause.size.max(0));
    Some(first)
}

//! The parameters that flang passes wrongly to a kernel.

use super::items::descriptor_at;
use super::names::{FlangName, may_be_flangs};
use crate::abi::clang::clauses::Clauses;
use crate::abi::clang::map_bits::RawItem;
use crate::clause::{ClauseList, MapType};
use crate::site::Site;
use crate::warning;

/// `parameters` has a value for each item that is one.
///
/// # Safety
/// The items must be flang's, for a `target` construct that is running.
pub(in crate::abi::clang) unsafe fn amend_parameters(clauses: Clauses<'_>, parameters: &mut [usize], site: Site) {
    let items = (0..clauses.len()).map(|index| (index, clauses.raw(index).0));
    for ((index, item), value) in items.filter(|(_, item)| item.bits.has(MapType::PARAMETER)).zip(parameters) {
        // No number or logical has such a size.
        if item.bits.has(MapType::BY_VALUE) && matches!(item.size, 3 | 5..=7) {
            let problem =
                "flang 22 may pass only the first character of a short string that is in no map clause; map it";
            warning::once(site, "target", problem);
        }
        // SAFETY: the caller vouches for the items.
        if unsafe { is_absent_array(clauses, index, &item) } {
            *value = 0;
        }
    }
}

/// For an absent optional array, flang passes a descriptor that it has not filled in, and no data. The kernel takes any
/// descriptor to mean that the array is present. An array that is there and has no data has a descriptor that says so.
unsafe fn is_absent_array(clauses: Clauses<'_>, index: usize, descriptor: &RawItem) -> bool {
    /// The descriptor's own parts come between.
    const TO_DATA: usize = 4;
    if index + TO_DATA >= clauses.len() {
        return false;
    }
    let data = clauses.raw(index + TO_DATA).0;
    let is_its_data = data.bits.has(MapType::BASE_POINTER) && data.bits.parent() == Some(index);
    if !(data.size == 0 && is_its_data && data.base == descriptor.begin && descriptor.base == descriptor.begin) {
        return false;
    }
    // A derived type that starts with an array has other members, and may leave a pointer's descriptor undefined.
    let [first, rest] = [1, 2].map(|distance| clauses.raw(index + distance).0);
    let is_only_descriptor = first.size == 0 && rest.begin.wrapping_add(rest.size as usize) == end_of(descriptor);
    // SAFETY: the caller vouches for the names, and the bytes are a list item's.
    unsafe {
        if !(is_only_descriptor && may_be_flangs(descriptor.name)) {
            return false;
        }
        let Some(words) = descriptor_at(descriptor.begin, descriptor.size.max(0) as usize) else { return true };
        // An earlier call may have left its descriptor there. Only a section can be empty if the array is not.
        let is_whole = |item: &RawItem| FlangName::new(item.name).is_some_and(FlangName::is_whole_variable);
        (data.bits.has(MapType::IMPLICIT) || [descriptor, &first, &rest].into_iter().any(is_whole)) && has_data(words)
    }
}

fn end_of(item: &RawItem) -> usize {
    item.begin.wrapping_add(item.size as usize)
}

/// A descriptor has an address, an element's size, a word with the rank, and each dimension's start, extent and stride.
fn has_data(descriptor: &[usize]) -> bool {
    let &[address, element, properties, ref dimensions @ ..] = descriptor else { return false };
    let rank = usize::from((properties >> 32) as u8);
    let mut extents = dimensions.as_chunks().0.iter().take(rank).map(|&[_, extent, _]| extent.cast_signed());
    address != 0 && element != 0 && extents.all(|extent| extent > 0)
}

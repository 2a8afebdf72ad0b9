//! An allocatable, a pointer or an assumed shape comes as up to three items for its descriptor, and then one for its data.

use super::names::{FlangName, may_be_flangs};
use crate::abi::clang::clauses::Clauses;
use crate::abi::clang::map_bits::RawItem;
use crate::clause::{MapType, Pointee};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ptr::with_exposed_provenance as at;

const WORD: usize = size_of::<usize>();

/// Whether [`amend`] could change the item.
///
/// # Safety
/// The item must be as a compiler makes them, for a construct that is running. So it must for all of this module.
#[inline]
pub(in crate::abi::clang) unsafe fn may_need_amending(item: &RawItem) -> bool {
    // SAFETY: the caller vouches for the name.
    (item.bits.has(MapType::BASE_POINTER) || item.base == 0) && unsafe { may_be_flangs(item.name) }
}

/// Gives the item at `index` as clang would have passed it.
#[cold]
#[inline(never)]
pub(in crate::abi::clang) unsafe fn amend(clauses: Clauses<'_>, index: usize) -> RawItem {
    let (mut item, _) = clauses.raw(index);
    // SAFETY: the caller vouches for the items and their names.
    unsafe {
        // An absent optional argument, which a clause is to ignore.
        if item.base == 0 && !item.bits.has(MapType::BY_VALUE) && FlangName::new(item.name).is_some() {
            return RawItem { begin: 0, size: 0, ..item };
        }
        // Only the descriptor has the variable's name.
        let mut names = descriptor_items(clauses, index, item.base).filter_map(|(_, part)| FlangName::new(part.name));
        if let Some(name) = names.find(|name| name.is_known()) {
            name.warn_if_misplaced();
            item.name = name.as_ptr();
        }
        // With `map` beside it, `use_device_addr` asks only for the descriptor's address. An empty item would lose its count.
        if item.size > 0 && wanted_descriptor(clauses, index, item.base).is_some() {
            item.bits = item.bits.with(MapType::USE_DEVICE);
        }
    }
    item
}

/// The descriptor starts with the data's address, which an item for it may leave out.
fn descriptor_items(clauses: Clauses<'_>, data: usize, descriptor: usize) -> impl Iterator<Item = (usize, RawItem)> {
    let before = (data.saturating_sub(3)..data).rev().map(move |index| (index, clauses.raw(index).0));
    before.filter(move |(_, item)| item.begin.wrapping_sub(descriptor) <= WORD)
}

/// The descriptor's words, if the item at `data` is an array's that `use_device_addr` names.
unsafe fn wanted_descriptor<'a>(clauses: Clauses<'_>, data: usize, descriptor: usize) -> Option<&'a [usize]> {
    let wanted = descriptor_items(clauses, data, descriptor).filter(|(_, item)| item.bits.has(MapType::USE_DEVICE));
    let bytes = wanted.map(|(_, item)| item.begin - descriptor + item.size.max(0) as usize).max()?;
    // SAFETY: they are the bytes of a pointer and of a list item.
    unsafe { descriptor_at(descriptor, bytes) }
}

/// For an assumed shape in `use_device_addr` and no other clause, flang passes only the descriptor.
unsafe fn lone_descriptor<'a>(item: &RawItem) -> Option<&'a [usize]> {
    let is_alone =
        item.bits.has(MapType::ALWAYS | MapType::TO) && item.bits.parent().is_none() && item.begin == item.base;
    // SAFETY: the caller vouches for the name, and the bytes are a list item that is copied.
    unsafe { (is_alone && may_be_flangs(item.name)).then(|| descriptor_at(item.base, item.size.max(0) as usize))? }
}

/// The words at `address`, which must be readable, if they are a descriptor's.
pub(super) unsafe fn descriptor_at<'a>(address: usize, bytes: usize) -> Option<&'a [usize]> {
    /// `CFI_VERSION`, in the low half of the third word.
    const VERSION: u32 = 20_240_719;
    let words = if address.is_multiple_of(WORD) { bytes / WORD } else { 0 };
    // SAFETY: the caller vouches for the bytes.
    let words = unsafe { frontend::abi::slice(at::<usize>(address), words) };
    (*words.get(2)? as u32 == VERSION).then_some(words)
}

/// If the item at `index` stands for an array with a descriptor, hands the program a descriptor that has `address` for it.
///
/// The host reads the descriptor, so the device's copy would not do: it may be on a GPU, or never have been filled in.
/// Which item's base the program takes it from varies.
#[cold]
pub(in crate::abi::clang) unsafe fn return_descriptor(clauses: Clauses<'_>, index: usize, address: usize) -> bool {
    thread_local! {
        /// By the address of the item's base. That is on the stack, and is not used again before its region has ended.
        static COPIES: RefCell<FxHashMap<usize, Box<[usize]>>> = RefCell::default();
    }
    let item = clauses.raw(index).0;
    // SAFETY: the caller vouches for the items.
    let (original, others) = unsafe {
        match lone_descriptor(&item) {
            None if may_need_amending(&item) => (wanted_descriptor(clauses, index, item.base), usize::MAX),
            lone => (lone, 0),
        }
    };
    let Some(original) = original else { return false };
    let mut copy = Box::<[usize]>::from(original);
    copy[0] = address;
    let descriptor = copy.as_mut_ptr().expose_provenance();
    let mut copy = Some(copy);
    _ = COPIES.try_with(|copies| copies.borrow_mut().extend(copy.take().map(|copy| (clauses.base_slot(index), copy))));
    // A thread that is ending has no table.
    std::mem::forget(copy);
    for index in descriptor_items(clauses, index, item.base).take(others).map(|(index, _)| index).chain([index]) {
        clauses.set_base(index, descriptor);
    }
    true
}

/// For `use_device_ptr(p)` with a `c_ptr`, flang passes the address of `p`, and takes the answer for its value. The item
/// looks the same as one for `use_device_addr` of a variable without a descriptor.
pub(in crate::abi::clang) unsafe fn pointee(clauses: Clauses<'_>, index: usize) -> Option<Pointee> {
    let item = clauses.raw(index).0;
    let is_plain = item.bits.parent().is_none() && item.size == 0 && item.begin == item.base;
    // SAFETY: the caller vouches for the item, and an aligned word that starts in a variable lies in one page.
    unsafe {
        if let Some(descriptor) = lone_descriptor(&item) {
            return Some(Pointee::Certain(descriptor[0]));
        }
        (is_plain && item.base != 0 && item.base.is_multiple_of(WORD) && FlangName::new(item.name).is_some())
            .then(|| Pointee::IfAbsent(frontend::abi::read_pointer(item.base)))
    }
}
